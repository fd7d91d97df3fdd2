/* A policy to copy: it inlines the calls that LLVM estimates to cost at most a limit.
 *
 *     cc -shared -fPIC -O2 -I proto plugins/example.c -o cheap.so
 *     ccgym run --policy ./cheap.so -- clang-22 -Oz -c main.c
 *
 * Once ccgym is installed, $(pkg-config --cflags ccgym) finds the header. In a config:
 *
 *     policy: {name: cheap, limit: 25} */
#include <ccgym_policy.h>
#include <stdlib.h>

struct cheap {
    double limit;
    const struct ccgym_tensor *cost; /* differs from one episode to the next */
};

static enum ccgym_status copy(struct cheap cheap, void **out, struct ccgym_error *error)
{
    if (!(*out = malloc(sizeof cheap)))
        return ccgym_fail(error, "out of memory");
    memcpy(*out, &cheap, sizeof cheap);
    return CCGYM_OK;
}

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    const char *text = ccgym_option(settings, "limit");
    char *end = NULL;
    double limit = text ? strtod(text, &end) : 0;
    if (text && (end == text || *end))
        return ccgym_bad_option(error, "limit", "must be a number");
    return copy((struct cheap){limit, NULL}, instance, error);
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    const struct ccgym_tensor *cost = ccgym_feature(episode, "cost_estimate");
    if (!cost || !cost->count)
        return ccgym_fail(error, "it needs the feature \"cost_estimate\"");
    return copy((struct cheap){((struct cheap *)instance)->limit, cost}, state, error);
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    const struct cheap *cheap = state;
    *advice = ccgym_value(cheap->cost, decision->observation, 0) <= cheap->limit;
    return CCGYM_OK;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    free(state);
}

const struct ccgym_policy ccgym_policy = {CCGYM_ABI_VERSION,
                                          sizeof ccgym_policy,
                                          (const char *const[]){"limit", NULL},
                                          create,
                                          free,
                                          begin,
                                          decide,
                                          end};
