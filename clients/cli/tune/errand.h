/* A trial that the search has started, with what it needs to judge the result. Only the search
 * includes this. */
#pragma once

#include "clients/cli/tune/search.h"

struct errand {
    struct trial trial;
    enum purpose purpose;
    struct snapshot *base; /* the module's, when it started */
    struct batch batch;
    uint64_t planning_ms;
};

/* Adds `change` to the count of running trials that have each of its functions in focus. */
void errand_mark_busy(const struct errand *errand, struct module *module, int change);
/* The module's next confirmation will have to build from that phase on. */
void module_note_change(struct module *module, enum phase phase);
