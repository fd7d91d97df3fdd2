/* Races against a made-up clock. */
#include "base/ratio.h"
#include "base/hash.h"
#include "tests/unit/unit.h"
#include "tuner/timing/race.h"

#include <math.h>

static double luck(uint64_t *dice, double noise)
{
    double sum = -6; /* and twelve even draws make about a normal one */
    for (int i = 0; i < 12; i++)
        sum += (double)(random_next(dice) >> 11) * 0x1p-53;
    uint64_t mishap = random_next(dice) % 40;
    return exp(noise * sum) * (mishap == 0 ? 5 : mishap == 1 ? 0.2 : 1);
}

/* The share of races that end in a gain. One round in twenty is held up. */
static double gains(double truth, double noise)
{
    enum { RACES = 2000 };
    uint64_t dice = 1;
    int count = 0;
    for (int race = 0; race < RACES; race++) {
        double rounds[RATIO_MOST_ROUNDS], copy[RATIO_MOST_ROUNDS];
        struct ratio ratio = {0};
        do {
            rounds[ratio.rounds] = truth * luck(&dice, noise);
            memcpy(copy, rounds, (ratio.rounds + 1) * sizeof *copy);
            ratio = ratio_of_rounds(copy, ratio.rounds + 1, noise);
        } while (ratio_is_in_doubt(ratio));
        count += ratio_is_gain(ratio);
    }
    return (double)count / RACES;
}

TEST(a_race_tells_gains_from_luck_on_a_noisy_clock)
{
    ck_assert_double_le(gains(1.1, 0.25), 0.05);
    ck_assert_double_ge(gains(0.75, 0.25), 0.85);
    ck_assert_double_le(gains(1.03, 0.03), 0.05);
    ck_assert_double_ge(gains(0.95, 0.03), 0.85);
}

TEST(a_quiet_clock_overrules_a_count_and_a_noisy_one_does_not)
{
    ck_assert_double_lt(ratio_likely(1.08, (struct ratio){20, 1, 0.005}).value, 1.005);
    ck_assert_double_gt(ratio_likely(1.08, (struct ratio){20, 1, 0.1}).value, 1.06);
    ck_assert_double_gt(ratio_likely(1, (struct ratio){20, 1.1, 0.005}).value, 1.08);
    ck_assert_double_lt(ratio_likely(1, (struct ratio){20, 1.1, 0.1}).value, 1.005);
    ck_assert_double_eq(ratio_likely(0, (struct ratio){20, 1.1, 0.1}).value, 1.1);
    ck_assert_double_eq(ratio_likely(1.08, (struct ratio){0}).value, 1.08);
}
