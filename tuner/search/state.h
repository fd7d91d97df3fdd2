/* What the search knows of each module. */
#pragma once

#include "tuner/objective/constraint.h"
#include "tuner/search/batch.h"
#include "tuner/search/budget.h"

enum { MOST_CONSTRAINTS = 3 };

struct module {
    /* `confirmed` is its cheapest real compile. All are NULL if it does not compile. */
    struct snapshot *plain, *base, *confirmed;
    uint64_t trials, spent_ms;
    double price; /* by which it gets time */

    /* Private. */
    struct moves *moves;
    struct history history;
    struct pace pace;
    uint64_t run_ms; /* spent since its compiler last had to start */
    double promise;
    double unconfirmed; /* trials since its last confirmation, by the share of its code in each */
    enum phase changed; /* the earliest that those have had moves in */
    unsigned running, confirming, failed_confirmations;
    unsigned seeded; /* which of the models it has tried, as a trial's `obeys` */
    bool is_seeding, is_past_wholesale;
};

struct search {
    struct module *modules;
    size_t module_count;
    const struct models *models;    /* whose decisions each module tries first, or NULL */
    const struct strv *other_kinds; /* whose resumed rules stay in force, or NULL */
    struct constraint *constraints[MOST_CONSTRAINTS + 1]; /* then NULL */
    bool is_for_target;
    bool asks_about_speed;    /* its trials also have those kinds, and that of calls */
    const struct map *spared; /* as moves_for takes it */
    double price;             /* of all modules */
    struct experience experience;
    bool has_news; /* some module's `confirmed` has changed */

    /* Private. */
    struct module *paused; /* whose trial has just left its compiler waiting, or NULL */
    unsigned seeds;        /* which of the models have a lever */
    const struct lever *levers[JOB_MOST_PAIRS + 1];
    const struct kind *kinds[JOB_MOST_PAIRS + 1];
};

enum purpose { PLAIN, RESUME, SEED, EXPLORE, CONFIRM };
