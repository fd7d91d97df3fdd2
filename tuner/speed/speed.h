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
    bool has_beaten_old;  /* or there were no old rules */

    /* Private. */
    struct descent descent;
    struct build *chosen, *old;
    struct map hot;
};

/* Whether it may change levels. Otherwise --run only checks and times the result. */
bool speed_has_aims(const struct speed *speed);
/* Needs `aims`, and `runs` and the tuner open. Finds where the time goes. Free it either way. */
bool speed_open(struct speed *speed, struct tuner *tuner, const char *dir, struct err *err);
/* How long speed_confirm is likely to take. */
uint64_t speed_reserve_ms(const struct speed *speed);
/* In place of tuner_resume and tuner_run. `old` has the file's rules for each module. The target
 * and `about` are the workload's. */
bool speed_search(struct speed *speed, const struct map *old, struct target *target,
                  struct workload_target *about, struct err *err);
/* Leaves as the tally's best the best build that the timer confirms, which may be the plain one. */
bool speed_confirm(struct speed *speed, struct err *err);
/* Times the tally's best unless that has been done. Fails if it breaks the bound. */
bool speed_measure(struct speed *speed, struct err *err);
void speed_free(struct speed *speed);
