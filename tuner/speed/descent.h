/* The search for levels, a profile and options for speed. Each try builds the whole target, checks
 * it by the guards, and runs it. */
#pragma once

#include "tuner/speed/builds.h"

struct aims {
    bool is_for_speed;
    double most_time, most_size; /* over the plain build's */
};

struct descent {
    struct builds *builds;
    const struct places *places;
    struct aims aims;
    const struct setting *profile; /* that uses the one which has been collected, or NULL */
    uint64_t deadline_ms;
};

/* Starts from a build that is kept, and keeps each that improves on it. Returns the best. */
struct build *descent_run(const struct descent *descent, struct build *start,
                          struct snapshot *const *snapshots);
/* The share of the time that is left to spend, once that build has been chosen. */
double descent_slack(const struct descent *descent, const struct build *build);
/* How long one race of the search may take. */
double descent_race_seconds(const struct descent *descent);
