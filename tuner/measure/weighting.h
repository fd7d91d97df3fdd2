/* What code and data count for in a size. Everything that compares sizes goes through here. */
#pragma once

#include "base/err.h"

#include <stdint.h>

struct weight {
    int64_t code, data; /* the data is read-only, and includes unwind tables */
};

struct weighting {
    double data_weight; /* what a byte of data counts, where a byte of code counts 1 */
};

/* What the `text` column of `size` shows. Rewards go by it. */
#define WEIGHTING_TEXT ((struct weighting){1})

/* From the value of --data-weight. */
bool weighting_parse(struct weighting *weighting, const char *text, struct err *err);

static inline double weighting_cost(struct weighting weighting, struct weight weight)
{
    return (double)weight.code + weighting.data_weight * (double)weight.data;
}

static inline int64_t weight_total(struct weight weight)
{
    return (int64_t)weighting_cost(WEIGHTING_TEXT, weight);
}
