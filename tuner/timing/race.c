#include "tuner/timing/race.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

enum { FEWEST_ROUNDS = 6, MOST_ROUNDS = 400 };

double ratio_at(struct ratio ratio, double errors)
{
    return ratio.value * exp(errors * ratio.error);
}

/* Time can move where instructions do not, and may follow them only in part. */
struct ratio ratio_likely(double counted, struct ratio timed)
{
    const double least_doubt = 0.015, part_in_doubt = 0.3;
    if (counted == 0)
        return timed;
    const double doubt = least_doubt + part_in_doubt * fabs(log(counted));
    if (!timed.rounds)
        return (struct ratio){0, counted, doubt};
    const double say = doubt * doubt / (doubt * doubt + timed.error * timed.error);
    return (struct ratio){timed.rounds, counted * pow(timed.value / counted, say),
                          timed.error * sqrt(say)};
}

/* The noise is taken from the rounds themselves, in a way that a few slow ones do not move. */
static struct ratio ratio_of(const double *ratios, size_t count)
{
    const double deviations_per_median = 1.48, least_noise = 0.003;
    double copy[MOST_ROUNDS];
    const double middle = median(memcpy(copy, ratios, count * sizeof *copy), count);
    for (size_t i = 0; i < count; i++)
        copy[i] = fabs(log(ratios[i] / middle));
    const double noise = fmax(deviations_per_median * median(copy, count), least_noise);
    return ratio_of_rounds(memcpy(copy, ratios, count * sizeof *copy), count, noise);
}

static bool is_over(const struct race *race, struct ratio ratio, uint64_t started_ms)
{
    const double errors_to_end = race->threshold > 0 ? 3 : 15, least_error = 0.002;
    const double apart = log(ratio.value / (race->threshold > 0 ? race->threshold : 1));
    return ratio.rounds >= FEWEST_ROUNDS && ratio.rounds % 2 == 0 &&
           ((double)(clock_millis() - started_ms) > 1000 * race->seconds ||
            fabs(apart) > errors_to_end * ratio.error || ratio.error < least_error);
}

bool race_run(struct runs *runs, struct race race, struct ratio *ratio, struct err *err)
{
    const uint64_t started_ms = clock_millis();
    const struct buf *const sides[] = {race.challenger, race.holder};
    double ratios[MOST_ROUNDS];
    *ratio = (struct ratio){0};
    while (ratio->rounds < MOST_ROUNDS && !is_over(&race, *ratio, started_ms)) {
        const size_t first = ratio->rounds % 2;
        double times[2];
        if (!runs_time(runs, sides[first], &times[first], err) ||
            !runs_time(runs, sides[!first], &times[!first], err))
            return false;
        ratios[ratio->rounds] = times[0] / times[1];
        if (runs->is_exact) {
            *ratio = (struct ratio){1, ratios[0]};
            break;
        }
        *ratio = ratio_of(ratios, ratio->rounds + 1);
    }
    return true;
}
