/* Answers from something in each struct of the header beside it, so a field that moves shows. */
#include "ccgym_policy.h"

#include <stdlib.h>

static const struct ccgym_host *host;
static double base;

static enum ccgym_status create(const struct ccgym_host *given,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    (void)instance;
    const char *text = ccgym_option(settings, "base");
    if (!text)
        return ccgym_bad_option(error, "base", "is needed");
    host = given;
    base = strtod(text, NULL) + (double)settings->seed;
    return CCGYM_OK;
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    (void)instance;
    host->log(CCGYM_LOG_WARNING, episode->source);
    host->log(CCGYM_LOG_WARNING, episode->compiler);
    *state = (void *)ccgym_feature(episode, "cost_estimate");
    return *state ? CCGYM_OK : ccgym_fail(error, "it needs cost_estimate");
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)advice;
    (void)error;
    host->answer(decision->ticket, base + 10 * (double)decision->index +
                                       ccgym_value(state, decision->observation, 0));
    return CCGYM_LATER;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    (void)state;
    char line[64];
    snprintf(line, sizeof line, "ending %d after %d", (int)outcome->ending,
             (int)outcome->decisions);
    host->log(CCGYM_LOG_WARNING, line);
}

const struct ccgym_policy ccgym_policy = {CCGYM_ABI_VERSION, sizeof ccgym_policy, .create = create,
                                          .begin = begin,    .decide = decide,    .end = end};
