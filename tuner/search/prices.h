/* What a function is worth to the search, given the rest of the link. No I/O. */
#pragma once

#include "tuner/trial/snapshot.h"

struct prices {
    struct weighting weighting;
    struct linkage linkage;
    /* Functions that the real link drops. For one that it folds into another, and so drops only as
     * it is, the value is its code. */
    struct map dead;
    double copy; /* the share of its size that any copy costs, even one that the link drops */
};

/* More than any gain. */
#define PRICE_OF_BLAME 1e9

/* Whether the link keeps this copy of the function, as a function of its own. */
bool function_counts(const struct prices *prices, size_t module, const struct function *function);
/* `function` may be NULL. */
double function_price(const struct prices *prices, size_t module, const struct function *function);
/* Of a real snapshot, with what belongs to no function. */
double snapshot_price(const struct prices *prices, size_t module, const struct snapshot *snapshot);
