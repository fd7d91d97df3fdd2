/* The search: which module gets the next trial, and what comes of it. No I/O.
 *
 * Each trial tries a batch of moves against the module's base, and wherever the result is better
 * it becomes part of the base at once. So the base is a forecast, pieced together from several
 * compiles. Every few trials it is compiled as it stands, to confirm and correct it. */
#pragma once

#include "clients/cli/trial/trial.h"
#include "clients/cli/tune/batch.h"
#include "clients/cli/tune/budget.h"

struct module {
    /* `confirmed` is its cheapest real compile. All are NULL if it does not compile. */
    struct snapshot *plain, *base, *confirmed;
    uint64_t trials, spent_ms;
    double bytes; /* its price, by which it gets time */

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
    bool is_for_target, reads_code;
    double bytes; /* of all modules */
    struct experience experience;
    bool has_news; /* some module's `confirmed` has changed */

    /* Private. */
    struct module *paused; /* whose trial has just left its compiler waiting, or NULL */
    unsigned seeds;        /* which of the models have a lever */
    const struct lever *levers[JOB_MOST_PAIRS + 1];
    const struct kind *kinds[JOB_MOST_PAIRS + 1];
};

enum purpose { PLAIN, RESUME, SEED, EXPLORE, CONFIRM };

/* Needs `models` and `experience` set. `chosen` ends with NULL. */
void search_open(struct search *search, size_t module_count, const struct lever *const *chosen);
/* Each module needs a trial with no rules first. It may then have one with rules to resume from. */
struct trial *search_start(struct search *search, size_t module, const struct map *rules);
/* The models' trial of a module whose plain one is running, or NULL. Take it back after that one.
 */
struct trial *search_start_seed(struct search *search, size_t module);
/* NULL if nothing is worth starting now. */
struct trial *search_next(struct search *search, const struct budget *budget);
enum purpose search_purpose(const struct trial *trial);
/* Takes back a trial that has ended, in any way, and frees it. */
void search_take(struct search *search, struct trial *trial);
/* After functions have been blamed in confirmed snapshots: takes them back to plain. */
void search_drop_refused(struct search *search);
void search_free(struct search *search);
