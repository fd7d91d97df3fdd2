/* How good a size is. Everything that compares sizes goes through here. */
#pragma once

#include "base/err.h"

#include <stdint.h>

struct weight {
    int64_t code, data; /* the data is read-only, and includes unwind tables */
};

struct objective {
    double data_weight; /* what a byte of data counts, where a byte of code counts 1 */
};

/* What the `text` column of `size` shows. Rewards go by it. */
#define OBJECTIVE_TEXT ((struct objective){1})

/* From the value of --data-weight. */
bool objective_parse(struct objective *objective, const char *text, struct err *err);

static inline double objective_cost(struct objective objective, struct weight weight)
{
    return (double)weight.code + objective.data_weight * (double)weight.data;
}

static inline int64_t weight_total(struct weight weight)
{
    return (int64_t)objective_cost(OBJECTIVE_TEXT, weight);
}
