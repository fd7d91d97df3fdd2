/* How one time compares with another, from runs that took turns on a machine that may be noisy. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { RATIO_MOST_ROUNDS = 36 };

struct ratio {
    size_t rounds;
    double value;
    double error;    /* the standard error of the value's logarithm */
    double variance; /* of the logarithms in these rounds alone */
};

/* It sorts them. Infinite if there are none. */
double median(double *values, size_t count);
/* `ratios` has one for each round, and is overwritten. `noise` is how much their logarithms usually
 * vary. */
struct ratio ratio_of_rounds(double *ratios, size_t count, double noise);
/* Whether it is below 1 by more than chance would explain. */
bool ratio_is_gain(struct ratio ratio);
/* Whether more rounds are worth their time. */
bool ratio_is_in_doubt(struct ratio ratio);
