/* random: uniform over the legal advice.
 *
 * An episode's numbers come from the seed and its first observation. Modules then differ from one
 * another, and nothing depends on a path or on the order in which jobs arrive. */
#include "base/hash.h"
#include "base/mem.h"
#include "daemon/policy/builtin.h"

struct dice {
    const struct ccgym_episode *episode;
    uint64_t state;
};

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    (void)host;
    (void)error;
    *instance = mem_copy(&settings->seed, sizeof settings->seed);
    return CCGYM_OK;
}

static enum ccgym_status begin(void *seed, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    (void)error;
    *state = mem_copy(&(struct dice){episode, *(uint64_t *)seed}, sizeof(struct dice));
    return CCGYM_OK;
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)error;
    struct dice *dice = state;
    const struct ccgym_episode *episode = dice->episode;
    if (decision->index == 0)
        dice->state = hash_bytes(dice->state, decision->observation, episode->observation_size);
    uint64_t roll = random_next(&dice->state);

    if (!episode->choices) {
        *advice = episode->low + (double)(roll % (uint64_t)(episode->high - episode->low + 1));
        return CCGYM_OK;
    }
    size_t legal = 0;
    for (size_t i = 0; i < episode->choices; i++)
        legal += decision->legal[i];
    size_t pick = legal ? roll % legal : 0;
    for (size_t i = 0; i < episode->choices; i++) {
        if (decision->legal[i] && pick-- == 0) {
            *advice = (double)i;
            break;
        }
    }
    return CCGYM_OK;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    (void)outcome;
    free(state);
}

const struct ccgym_policy policy_random = {POLICY_HEAD,      .options = (const char *const[]){NULL},
                                           .create = create, .destroy = free,
                                           .begin = begin,   .decide = decide,
                                           .end = end};
