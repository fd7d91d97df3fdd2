/* Where two snapshots of a module differ, and which of them is better there. No I/O.
 *
 * Functions whose differences have to do with each other form a cluster, so the clusters' gains are
 * independent. That is what lets one compile judge many moves, and the better half of each of two
 * compiles be put together without a third. */
#pragma once

#include "tuner/search/prices.h"

#define CLUSTERS_LEAST_GAIN 0.01

/* A node is a function of the base, or else one that only the result has. */
struct clusters {
    struct snapshot *base, *result;
    uint32_t *node_of_result; /* for each of the result's functions */
    uint32_t count;

    /* For each node. */
    uint32_t *cluster; /* one of its nodes, or NONE if it was decided alike on both sides */
    bool *is_better;   /* in the result */
    /* For each cluster: what all of it saves, and what those nodes of it save. */
    double *whole_gain, *gain;
};

/* Both snapshots are settled, and must outlive the result. */
struct clusters clusters_between(const struct prices *prices, size_t module, struct snapshot *base,
                                 struct snapshot *result);
/* For another maker of clusters: allocates for `count` nodes. */
void clusters_reserve(struct clusters *clusters);
/* A function has saved nothing if the difference is within the error, or is in a measure of the
 * same code, or is not its own. It is then the better for fewer rules. */
double clusters_discount(const struct prices *prices, size_t module, double saved,
                         const struct function *before, const struct function *after);
/* No cluster that has a function with one of these hashes is better. */
void clusters_spare(struct clusters *clusters, const struct map *functions);
/* The base, with the result's side of each node that `is_better`. It has a new user. */
struct snapshot *clusters_merge(const struct clusters *clusters);
void clusters_free(struct clusters *clusters);
