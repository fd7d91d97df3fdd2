/* Which of a compile's changes did what. No I/O.
 *
 * Two snapshots differ by some causes, each a set of rules. Causes and functions that had to do
 * with each other form a cluster, so the clusters' gains are independent and add up to the whole.
 */
#pragma once

#include "clients/cli/tune/snapshot.h"

struct blame {
    uint32_t *of_cause, *of_function; /* their clusters; the functions are the base's */
    uint32_t *of_result;              /* the same for the result's functions */
    double *gains;                    /* for each cluster */
    uint32_t *cause_counts;           /* likewise */
    double *saved;                    /* for each function of the base */
};

/* Both snapshots are named. `causes` leads from a rule's key to its cause plus 1. */
struct blame blame_for(const struct prices *prices, size_t module, const struct snapshot *base,
                       const struct snapshot *result, const struct map *causes, size_t cause_count);
void blame_free(struct blame *blame);
