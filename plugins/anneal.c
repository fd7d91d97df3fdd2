/* anneal: a search policy for the halide kind. docs/environments.md has the actions and features.
 *
 * It draws a move, with the odds on heavy stages, on moves that tend to pay, and on those not yet
 * tried. It keeps one that helps, and undoes one that does not unless the temperature allows it. */
#include "ccgym_policy.h"
#include "proto/halide_actions.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { SHARE = 1, LOCATION, HOST, MOST_WANDERING = 12 };

#define PRIORS(directive, name, ...) {__VA_ARGS__},
static const double priors[][HALIDE_VERBS] = {HALIDE_DIRECTIVES(PRIORS)};

struct settings {
    uint64_t seed;
    double temperature;
};

struct search {
    struct settings settings;
    const struct ccgym_episode *episode;
    const struct ccgym_tensor *stages, *time, *best, *verdict, *progress;
    double *odds, *penalty, *load; /* penalty is how much each action has let it down of late */
    size_t last;
    double last_time;
    unsigned wandering; /* moves since it was last at the best */
};

static double uniform(struct search *search)
{
    search->settings.seed = search->settings.seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(search->settings.seed >> 11) * 0x1p-53;
}

static enum ccgym_status create(const struct ccgym_host *host, const struct ccgym_settings *given,
                                void **instance, struct ccgym_error *error)
{
    (void)host;
    const char *text = ccgym_option(given, "temperature");
    char *end = NULL;
    struct settings settings = {given->seed, text ? strtod(text, &end) : 0.02};
    if (text && (end == text || *end || !(settings.temperature >= 0)))
        return ccgym_bad_option(error, "temperature", "must be a number from 0 up");
    if (!(*instance = malloc(sizeof settings)))
        return ccgym_fail(error, "out of memory");
    memcpy(*instance, &settings, sizeof settings);
    return CCGYM_OK;
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    struct search search = {*(struct settings *)instance,
                            episode,
                            ccgym_feature(episode, "stages"),
                            ccgym_feature(episode, "milliseconds"),
                            ccgym_feature(episode, "best_milliseconds"),
                            ccgym_feature(episode, "verdict"),
                            ccgym_feature(episode, "progress")};
    const struct ccgym_tensor *needed[] = {search.stages, search.time, search.best, search.verdict,
                                           search.progress};
    for (size_t i = 0; i < sizeof needed / sizeof needed[0]; i++)
        if (!needed[i] || !needed[i]->count)
            return ccgym_fail(error, "it is for the halide kind");
    size_t rows = search.stages->rank == 2 ? (size_t)search.stages->shape[0] : 0;
    if (!rows || search.stages->shape[1] <= HOST ||
        (episode->choices != halide_action_count(rows, HALIDE_BASIC_MOVES) &&
         episode->choices != halide_action_count(rows, HALIDE_ALL_MOVES)))
        return ccgym_fail(error, "it does not know this autoscheduler's actions");
    struct search *kept = *state = calloc(1, sizeof search + 3 * episode->choices * sizeof(double));
    if (!kept)
        return ccgym_fail(error, "out of memory");
    *kept = search;
    kept->settings.seed += episode->index * 0x9e3779b97f4a7c15U;
    kept->odds = (double *)(kept + 1);
    kept->penalty = kept->odds + episode->choices;
    kept->load = kept->penalty + episode->choices;
    return CCGYM_OK;
}

static double fact(const struct search *search, const void *observation, size_t stage,
                   size_t column)
{
    return ccgym_value(search->stages, observation,
                       stage * (size_t)search->stages->shape[1] + column);
}

static struct halide_move move_of(const struct search *search, size_t action)
{
    return halide_move_of(action, (size_t)search->stages->shape[0]);
}

/* A root stage answers for all that is computed inside it. */
static void weigh_stages(struct search *search, const void *observation)
{
    size_t count = (size_t)search->stages->shape[0];
    memset(search->load, 0, count * sizeof *search->load);
    for (size_t stage = 0; stage < count; stage++) {
        double share = fact(search, observation, stage, SHARE),
               host = fact(search, observation, stage, HOST);
        search->load[stage] += share + (fact(search, observation, stage, LOCATION) ? 0.01 : 0.05);
        if (host >= 0 && host < (double)count)
            search->load[(size_t)host] += share;
    }
}

static size_t draw(struct search *search, const struct ccgym_decision *decision)
{
    double total = 0;
    weigh_stages(search, decision->observation);
    for (size_t action = HALIDE_FIRST_MOVE; action < search->episode->choices; action++) {
        struct halide_move move = move_of(search, action);
        double odds = priors[move.directive][move.verb] * pow(search->load[move.stage], 0.75);
        search->odds[action] = total +=
            decision->legal[action] * odds * odds * exp(-search->penalty[action]);
    }
    double roll = uniform(search) * total;
    for (size_t action = HALIDE_FIRST_MOVE; action < search->episode->choices; action++)
        if (search->odds[action] > roll)
            return action;
    return HALIDE_STOP;
}

/* A change for the better gives every move a new chance, and most of all the same stage's. */
static void learn(struct search *search, double reward)
{
    size_t stage = move_of(search, search->last).stage, verb = move_of(search, search->last).verb;
    for (size_t action = HALIDE_FIRST_MOVE; reward > 0 && action < search->episode->choices;
         action++) {
        bool is_near = move_of(search, action).stage == stage;
        search->penalty[action] *= exp(-reward * (is_near ? 6 : 3));
    }
    if (reward > 0.02)
        search->penalty[search->last - verb + (verb ^ 1)] += 3; /* the way back */
    else
        search->penalty[search->last] =
            fmin(search->penalty[search->last] + 4 + fmin(-4 * reward, 3), 200);
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)error;
    struct search *search = state;
    const void *seen = decision->observation;
    /* From the times and not the reward, which may be paid only at the end. */
    double time = ccgym_value(search->time, seen, 0), best = ccgym_value(search->best, seen, 0);
    bool has_failed = ccgym_value(search->verdict, seen, 0) != 0,
         has_moved = search->last >= HALIDE_FIRST_MOVE;
    double gain = has_failed ? -1 : log2(search->last_time / time);
    double temperature =
        search->settings.temperature * (1 - ccgym_value(search->progress, seen, 0));
    search->last_time = time;
    search->wandering = time > best ? search->wandering + has_moved : 0;
    if (has_moved)
        learn(search, gain);

    bool is_step = has_moved && move_of(search, search->last).verb >= HALIDE_INCREASE;
    if (has_moved && !has_failed && gain <= temperature * log(1 - uniform(search)))
        search->last = HALIDE_UNDO;
    else if (search->wandering > MOST_WANDERING && decision->legal[HALIDE_BACK_TO_BEST])
        search->last = HALIDE_BACK_TO_BEST;
    else if (!is_step || gain < 0.02 || !decision->legal[search->last])
        search->last = draw(search, decision);
    *advice = (double)search->last;
    return CCGYM_OK;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    (void)outcome;
    free(state);
}

const struct ccgym_policy ccgym_policy = {CCGYM_ABI_VERSION,
                                          sizeof ccgym_policy,
                                          (const char *const[]){"temperature", NULL},
                                          create,
                                          free,
                                          begin,
                                          decide,
                                          end};
