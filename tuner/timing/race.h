/* One build's time over another's, from runs that take turns. */
#pragma once

#include "base/ratio.h"
#include "tuner/timing/runs.h"

struct race {
    const struct buf *challenger, *holder;
    double seconds; /* that it may take, though a few rounds are always run */
    /* If not 0, it ends once the ratio is clearly on one side of this. Its interval is then too
     * narrow to print. Otherwise it ends once more rounds would tell little. */
    double threshold;
};

bool race_run(struct runs *runs, struct race race, struct ratio *ratio, struct err *err);
/* The value, moved by that many standard errors. */
double ratio_at(struct ratio ratio, double errors);
/* The likeliest ratio, given that of the instructions and that of the timer. Each has a say by how
 * far it can be trusted. The first may be 0, and the second may have no rounds. */
struct ratio ratio_likely(double counted, struct ratio timed);

/* Either side of the value, for an interval that holds the truth 19 times in 20. */
#define INTERVAL_ERRORS 2.1
