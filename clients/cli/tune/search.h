/* The search: which module gets the next compile, and for what.
 *
 * A module's base is its best compile so far. Batches of moves are tried against it. Every few
 * trials what won is compiled together, and becomes the base if the module is then cheaper. */
#pragma once

#include "base/plot.h"
#include "clients/cli/tune/batch.h"
#include "clients/cli/tune/trials.h"

struct module {
    /* `best` is its part in the smallest whole link so far. All are NULL if it does not compile. */
    struct snapshot *plain, *base, *best;
    struct snapshot *resumed;            /* under the advice that the search started from */
    const struct advice_module *earlier; /* its part of that advice, which it replaces, or NULL */
    char *source;
    struct module
        *leader; /* one that an advice file cannot tell from it, and whose rules it gets */
    uint64_t trials, spent_ms;

    /* Private. */
    struct moves *moves;
    struct notes notes;
    double promise, bytes; /* the bytes are its price */
    unsigned unconfirmed, running;

    bool is_confirming, is_seeding, has_started;
    bool obeys_model; /* where its rules are silent */
};

struct search {
    const struct corpus *corpus;
    struct module *modules;
    const struct model *model; /* whose decisions each module tries first, or NULL */
    struct experience experience;
    struct trials trials;
    uint64_t started_ms, deadline_ms;
    uint64_t most_trials;      /* before the last confirmations, or 0 for any number */
    struct weight plain, best; /* of the whole link */
    struct point *curve;       /* seconds, and the share of code saved */
    size_t curve_count;

    struct err breakdown; /* why compiles fail whatever their advice, or empty */

    /* Private. */
    unsigned failures_in_a_row;
    bool has_explored;
    struct err last_failure;
    bool is_outdated;
    uint64_t next_link_ms, next_progress_ms;
};

/* Compiles every module plain. Free it whether or not this succeeds. */
bool search_open(struct search *search, const struct corpus *corpus, unsigned width,
                 uint64_t budget_ms, struct err *err);
/* Starts from a file's rules. Says how many of them match. */
bool search_resume(struct search *search, const struct advice_file *file, struct err *err);
/* Until the deadline or a request to stop. Each `best` is of use even if this fails. */
bool search_run(struct search *search, struct err *err);
void search_free(struct search *search);
