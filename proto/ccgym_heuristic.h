/* A policy as one function. A file that includes this header and defines `decide` is a plugin:
 *
 *     #include <ccgym_heuristic.h>
 *
 *     double decide(const struct ccgym_decision *decision)
 *     {
 *         return feature("cost_estimate") < 25;
 *     }
 *
 * It returns the advice. Where that is not legal, the compiler gets `decision->safe_advice`. */
#ifndef CCGYM_HEURISTIC_H
#define CCGYM_HEURISTIC_H

#include "ccgym_policy.h"

double decide(const struct ccgym_decision *decision);

static struct {
    const struct ccgym_host *host;
    const struct ccgym_episode *episode;
    const struct ccgym_decision *decision;
    struct ccgym_error *error;
} ccgym_now;

/* One element of a feature that is a list. */
static inline double feature_at(const char *name, size_t index)
{
    const struct ccgym_tensor *found = ccgym_feature(ccgym_now.episode, name);
    if (found && index < found->count)
        return ccgym_value(found, ccgym_now.decision->observation, index);
    ccgym_fail(ccgym_now.error, "%s has no feature \"%.100s\"%s", ccgym_now.episode->kind, name,
               found ? " of that length" : "");
    return 0;
}

static inline double feature(const char *name)
{
    return feature_at(name, 0);
}

/* The advice that has this name, such as "sroa" or "skip". */
static inline double advice_named(const char *name)
{
    const char *kind = ccgym_now.episode->kind;
    const double advice = ccgym_now.host->advice_named(kind, ccgym_now.decision->subject, name);
    if (advice < 0)
        ccgym_fail(ccgym_now.error, "\"%.100s\" is no choice of %s", name, kind);
    return advice;
}

static enum ccgym_status ccgym_create(const struct ccgym_host *host,
                                      const struct ccgym_settings *settings, void **instance,
                                      struct ccgym_error *error)
{
    (void)settings, (void)instance;
    ccgym_now.host = host;
    return host->size >= sizeof *host ? CCGYM_OK : ccgym_fail(error, "it needs a later ccgym");
}

static enum ccgym_status ccgym_begin(void *instance, const struct ccgym_episode *episode,
                                     void **state, struct ccgym_error *error)
{
    (void)instance, (void)error;
    *state = (void *)episode;
    return CCGYM_OK;
}

static enum ccgym_status ccgym_decide(void *state, const struct ccgym_decision *decision,
                                      double *advice, struct ccgym_error *error)
{
    ccgym_now.episode = state;
    ccgym_now.decision = decision;
    ccgym_now.error = error;
    *advice = decide(decision);
    return *error->message ? CCGYM_FAILED : CCGYM_OK;
}

const struct ccgym_policy ccgym_policy = {.abi_version = CCGYM_ABI_VERSION,
                                          .size = sizeof ccgym_policy,
                                          .create = ccgym_create,
                                          .begin = ccgym_begin,
                                          .decide = ccgym_decide,
                                          .flags = CCGYM_IGNORES_REWARDS};

#endif
