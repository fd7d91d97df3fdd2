/* llvm-profile and gcc-profile: whether a function, or for gcc a command's sources, are optimised
 * by the profile that tune has collected, or count their branches for one. The safe advice is
 * neither. */
#include "base/text.h"
#include "kinds/kind.h"
#include "kinds/level_menu.h"

static const char *choice_name(const char *subject, size_t choice)
{
    static const char *const names[PROFILE_CHOICES] = {"leave", "use", "count"};
    return choice < PROFILE_CHOICES && !strcmp(subject, PROFILE_SUBJECT_NAME) ? names[choice]
                                                                              : NULL;
}

/* A profile also changes the inlining, and so the functions that this one calls. */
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

static bool ask_for_gcc(struct hookup *hookup, struct additions *additions, struct err *err)
{
    struct site *site = hookup->site;
    int64_t advice;
    if (!(site->stages & STAGE_GCC) || !site->takes_gcc_profile)
        return true;
    hookup->is_for_link = site->links;
    if (!kind_ask(hookup, "", PROFILE_SUBJECT_NAME, NAMES("values"), (int64_t[]){PROFILE_CHOICES},
                  &advice, err))
        return false;
    additions->gcc_profile = advice > 0 && advice < PROFILE_CHOICES ? (int)advice : PROFILE_LEAVE;
    return true;
}

static bool bind_for_gcc(struct binding *binding, const struct log_header *header, struct err *err)
{
    return kind_bind_values(binding, header, PROFILE_CHOICES, err);
}

const struct kind kind_gcc_profile = {.name = "gcc-profile",
                                      .advice_name = "unit_profile",
                                      .advice_type = CCGYM_INT64,
                                      .safe_is_default = true,
                                      .asker = ASKER_LAUNCHER | ASKER_LINK,
                                      .enable = ask_for_gcc,
                                      .bind = bind_for_gcc,
                                      .observe = kind_observe_values,
                                      .risk_of = risk_of,
                                      .choice_name = choice_name,
                                      .is_for_speed = true};
