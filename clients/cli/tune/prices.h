/* What a function is worth to the search, given the rest of the link. No I/O. */
#pragma once

#include "clients/cli/trial/snapshot.h"

struct prices {
    struct objective objective;
    struct linkage linkage;
    struct map dead; /* functions that the real link drops */
    double copy;     /* the share of its size that any copy costs, even one that the link drops */
};

/* `function` may be NULL. */
double function_price(const struct prices *prices, size_t module, const struct function *function);
/* Of a real snapshot, with what belongs to no function. */
double snapshot_price(const struct prices *prices, size_t module, const struct snapshot *snapshot);
