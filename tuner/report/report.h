/* What a search has to show. For a target, every figure is one of the linked file. */
#pragma once

#include "tuner/speed/speed.h"
#include "tuner/trial/hints.h"

struct report {
    struct hints hints; /* to be set first */
    struct err summary;
    struct buf table, page;
};

/* It links the plain and the best result, to compare their functions. `speed` is NULL without
 * --run. */
void report_make(struct report *report, const struct tally *tally, const struct speed *speed);
