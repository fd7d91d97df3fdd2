/* What a function is worth to the search: its cost, and what steers the search besides. No I/O. */
#pragma once

#include "tuner/objective/objective.h"

struct prices {
    const struct objective *objective;
    double copy; /* the share of its cost that any copy has, even one that the link drops */
};

enum cost_verdict { COST_BETTER, COST_WORSE, COST_UNSURE };

/* For breaking a constraint. It is more than any gain. */
#define PRICE_OF_BLAME 1e9

/* Zeroed if the function is not emitted. */
struct cost function_cost(const struct prices *prices, size_t module,
                          const struct function *function);
double function_price(const struct prices *prices, size_t module, const struct function *function);
/* Of a real snapshot, with what belongs to no function. */
double snapshot_price(const struct prices *prices, size_t module, const struct snapshot *snapshot);
/* Of one real snapshot against another. */
enum cost_verdict prices_judge(const struct prices *prices, size_t module,
                               const struct snapshot *one, const struct snapshot *other);
