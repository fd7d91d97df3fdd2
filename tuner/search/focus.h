/* A late trial need generate only the functions that it has moves for. This chooses those that
 * promise most for their time, and puts what became of them into the base. No I/O. */
#pragma once

#include "tuner/search/clusters.h"
#include "tuner/search/pace.h"

struct focus {
    bool *has;    /* for each function of the base, or NULL if all are generated */
    double share; /* of the time that generating all of them takes */
    double gain;
};

/* `gains` has what the moves for each function promise. */
struct focus focus_choose(const struct snapshot *base, const double *gains,
                          const struct durations *durations);
/* As a trial takes them. */
void focus_list_names(const struct focus *focus, const struct snapshot *base, struct buf *names);
/* Each function in focus is a cluster of its own. `part` is the trial's snapshot. */
struct clusters focus_compare(const struct focus *focus, const struct prices *prices, size_t module,
                              struct snapshot *base, struct snapshot *part);
/* `now` with the part's side of each function that is better, unless that function has changed
 * since the clusters' base. It has a new user. */
struct snapshot *focus_merge(const struct clusters *clusters, struct snapshot *now);
