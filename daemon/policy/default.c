/* default: the safe advice, every time. */
#include "daemon/policy/builtin.h"

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)state;
    (void)error;
    *advice = decision->safe_advice;
    return CCGYM_OK;
}

const struct ccgym_policy policy_default = {POLICY_HEAD, .options = (const char *const[]){NULL},
                                            .decide = decide};
