/* What a search's modules come to when they are linked, and the best of that so far. It goes by the
 * workload's real link if there is one. */
#pragma once

#include "base/plot.h"
#include "tuner/engine/guarding.h"
#include "tuner/objective/size.h"
#include "tuner/search/search.h"
#include "tuner/trial/pool.h"

struct tally {
    const struct workload *workload;
    struct search *search;
    const struct pool *pool;
    const struct budget *budget;
    struct guarding *guarding;
    struct size_objective *size; /* the search's, which learns from each link */

    /* For a target, each is all code. It differs from plain when untuned if others' advice bears on
     * it. */
    struct weight plain, untuned, best;
    struct saving {
        const char *lever;
        size_t rules;
        int64_t bytes;
    } savings[JOB_MOST_PAIRS];
    size_t saving_count;
    struct snapshot **plains, **bests; /* for each module, or NULL if it does not compile */
    struct point *curve;               /* seconds, and the share of code saved */
    size_t curve_count;
    uint64_t link_ms;  /* that a real link takes */
    uint64_t next_ms;  /* before which an update would take too much of the time */
    struct buf linked; /* what the last real link wrote */
};

/* Needs the first six fields set, and each module's plain trial done. Free it either way. */
bool tally_open(struct tally *tally, struct err *err);
/* Links what the search has confirmed, tells it the new prices, and keeps that if it is the best.
 * The last, with a real link, also tries one module after another taken back to plain. */
bool tally_update(struct tally *tally, bool is_last, struct err *err);
/* What snapshots of each module come to. It also tells the search the prices that follow. */
bool tally_weigh(struct tally *tally, struct snapshot *const *snapshots, struct weight *size,
                 struct err *err);
/* Links them, and runs the guards on the target. Free the faults whether or not this succeeds. */
bool tally_check(const struct tally *tally, struct snapshot *const *snapshots,
                 struct faults *faults, struct err *err);
/* Makes them the best, whatever their size. */
void tally_impose(struct tally *tally, struct snapshot *const *snapshots, struct weight size);
/* The workload's target, as they make it. */
bool tally_link(const struct tally *tally, struct snapshot *const *snapshots, struct buf *linked,
                struct err *err);
/* How long the last update may take. */
uint64_t tally_reserve(const struct tally *tally);
void tally_free(struct tally *tally);
