/* llvm-profile: whether a function is optimised by the profile that tune has collected, or counts
 * its branches for one. The safe advice is neither. */
#include "kinds/kind.h"
#include "kinds/level_menu.h"

static const char *choice_name(const char *subject, size_t choice)
{
    static const char *const names[PROFILE_CHOICES] = {"leave", "use", "count"};
    return choice < PROFILE_CHOICES && !strcmp(subject, PROFILE_SUBJECT_NAME) ? names[choice]
                                                                              : NULL;
}

/* A profile in one function also changes which calls seem cold in the others. */
static enum risk risk_of(const struct choice *choice, const struct strv *words)
{
    return !choice->value                                                  ? RISK_NONE
           : kind_is_ruled_out("-f?(cs-|auto-)profile*|--coverage", words) ? RISK_FLAG
           : kind_is_ruled_out(KNOWING_CHECKS, words)                      ? RISK_HARDENING
                                                                           : RISK_SWEEPING;
}

const struct kind kind_profile = {.name = "llvm-profile",
                                  .advice_name = "function_profile",
                                  .advice_type = CCGYM_INT64,
                                  .safe_is_default = true,
                                  .asker = ASKER_PLUGIN,
                                  .enable = kind_enable_plugin,
                                  .bind = kind_bind_masked,
                                  .observe = kind_observe_masked,
                                  .risk_of = risk_of,
                                  .choice_name = choice_name,
                                  .is_for_speed = true};
