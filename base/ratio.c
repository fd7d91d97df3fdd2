#include "base/ratio.h"

#include <math.h>
#include <stdlib.h>

static const double rounds_of_usual_noise = 4; /* what it counts for, against the rounds at hand */
static const double least_promise = 0.01;
/* In standard errors. A race is looked at after every round, so it ends early only on more. */
static const double enough_for_gain = 1.3, enough_to_end = 2.3;

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *values, size_t count)
{
    if (!count)
        return INFINITY;
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

struct ratio ratio_of_rounds(double *ratios, size_t count, double noise)
{
    if (!count)
        return (struct ratio){0, INFINITY, noise};
    double rounds = (double)count, mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        ratios[i] = log(fmax(ratios[i], 1e-9));
    /* One run can be held up for any time, so its say is limited. */
    const double middle = median(ratios, count), reach = 3 * fmax(noise, least_promise);
    for (size_t i = 0; i < count; i++)
        mean += (ratios[i] = fmin(fmax(ratios[i], middle - reach), middle + reach)) / rounds;
    for (size_t i = 0; i < count; i++)
        squares += (ratios[i] - mean) * (ratios[i] - mean);
    return (struct ratio){count, exp(mean),
                          sqrt((rounds_of_usual_noise * noise * noise + squares) /
                               (rounds_of_usual_noise + rounds - 1) / rounds),
                          count > 1 ? squares / (rounds - 1) : 0};
}

bool ratio_is_gain(struct ratio ratio)
{
    return log(ratio.value) + enough_for_gain * ratio.error < 0;
}

/* A loss is believed sooner than a gain, as most changes lose and a false gain stays. The longer a
 * race has gone on, the more it has to promise. */
bool ratio_is_in_doubt(struct ratio ratio)
{
    const double allowance =
        1 - (1 + enough_to_end) * (double)ratio.rounds / (double)RATIO_MOST_ROUNDS;
    return ratio.rounds < RATIO_MOST_ROUNDS &&
           log(ratio.value) < allowance * ratio.error - least_promise &&
           (ratio.rounds < 3 || log(ratio.value) + enough_to_end * ratio.error > 0);
}
