/* Tuning with the user's --run: for the smallest target within a bound on time, or for the fastest.
 */
#pragma once

#include "tuner/speed/descent.h"

struct speed {
    struct aims aims;
    struct runs runs;
    struct builds builds;
    struct places places; /* of the plain build */
    const char *profile;  /* where to keep the one that it collects, or NULL for none */
    struct build *result; /* whose time has been taken apart from any search */
    bool has_lost_old;    /* the file had rules, and the result is not known to be as good */

    /* Private. */
    struct descent descent;
    struct build *start; /* with no rules: the given one, unless it has another target's advice */
    struct build *chosen, *old;
    struct snapshot **resumed; /* of the old rules */
    struct map hot;
};

/* Whether it may change levels. Otherwise --run only checks and times the result. */
bool speed_has_aims(const struct speed *speed);
/* Needs `aims`, and `runs` and the tuner open. Finds where the time goes. Free it either way. */
bool speed_open(struct speed *speed, struct tuner *tuner, const char *dir, struct err *err);
/* In place of tuner_resume. It collects the profile, and tries `old`, which has the file's rules
 * for each module. The target is the workload's. */
bool speed_resume(struct speed *speed, const struct map *old, struct target *target,
                  struct err *err);
/* In place of tuner_run. `about` is the workload's. */
bool speed_search(struct speed *speed, struct workload_target *about, struct err *err);

/* How long speed_confirm is likely to take. */
uint64_t speed_reserve_ms(const struct speed *speed);
/* For speed_open. Fails if another target's advice is too slow for this one. */
bool speed_check_start(struct speed *speed, struct err *err);
/* Leaves as the tally's best the best build that the timer confirms, which may have no rules. */
bool speed_confirm(struct speed *speed, struct err *err);
/* After the proof, which may have dropped rules: times the tally's best unless that has been done.
 * If the timer does not confirm it, all rules are taken back. */
bool speed_measure(struct speed *speed, bool *is_taken_back, struct err *err);
void speed_free(struct speed *speed);
