/* llvm-level: a function's optimisation level, with the inlining that goes with it. The safe advice
 * leaves the command's. */
#include "kinds/kind.h"
#include "kinds/level_menu.h"

static const char *choice_name(const char *subject, size_t choice)
{
    static const char *const names[LEVEL_CHOICES] = {"leave", "O2", "Os", "Oz"};
    return choice < LEVEL_CHOICES && !strcmp(subject, LEVEL_SUBJECT_NAME) ? names[choice] : NULL;
}

static enum risk risk_of(const struct choice *choice, const struct strv *words)
{
    return choice->value && kind_is_ruled_out(KNOWING_CHECKS, words) ? RISK_HARDENING : RISK_NONE;
}

const struct kind kind_level = {.name = "llvm-level",
                                .advice_name = "function_level",
                                .advice_type = CCGYM_INT64,
                                .safe_is_default = true,
                                .asker = ASKER_PLUGIN,
                                .enable = kind_enable_plugin,
                                .bind = kind_bind_masked,
                                .observe = kind_observe_masked,
                                .risk_of = risk_of,
                                .choice_name = choice_name,
                                .is_for_speed = true};
