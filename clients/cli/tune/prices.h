/* What a function is worth to the search, given the rest of the link. No I/O. */
#pragma once

#include "clients/cli/tune/stacks.h"

struct prices {
    struct objective objective;
    struct linkage linkage;
    /* Functions that the real link drops. For one that it folds into another, and so drops only as
     * it is, the value is its code. */
    struct map dead;
    struct stacks stacks;
    double copy; /* the share of its size that any copy costs, even one that the link drops */
};

/* Whether any frame that the link keeps has grown by more than it may. */
bool snapshot_breaks_limit(const struct prices *prices, size_t module,
                           const struct snapshot *snapshot);
/* Whether the link keeps this copy of the function, as a function of its own. */
bool function_counts(const struct prices *prices, size_t module, const struct function *function);
/* `function` may be NULL. */
double function_price(const struct prices *prices, size_t module, const struct function *function);
/* Of a real snapshot, with what belongs to no function. */
double snapshot_price(const struct prices *prices, size_t module, const struct snapshot *snapshot);
