/* A trial that the search has started, with what it needs to judge the result. */
#pragma once

#include "tuner/search/state.h"

struct pending {
    struct trial trial;
    enum purpose purpose;
    struct snapshot *base; /* the module's, when it started */
    struct batch batch;
    uint64_t planning_ms;
};

/* Takes back a trial that has ended, in any way, and frees it. */
void search_take(struct search *search, struct trial *trial);
/* Whether a snapshot of each module keeps the constraints, and so does their link unless that is
 * NULL. What fails in the link is blamed. */
bool search_allows(struct search *search, struct snapshot *const *snapshots,
                   const struct buf *linked);
/* After functions have been blamed in confirmed snapshots: takes them back to plain. */
void search_drop_refused(struct search *search);

/* For the search alone: adds `change` to the count of running trials that have each of its
 * functions in focus. */
void pending_mark_busy(const struct pending *pending, struct module *module, int change);
/* The module's next confirmation will have to build from that phase on. */
void module_note_change(struct module *module, enum phase phase);
