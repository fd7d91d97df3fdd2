/* Floating point. Results stay the same, bit for bit.
 *
 * They can change where a compiler is free to fuse or reorder operations, and where it works one
 * out itself, which it may round more closely than the program's library would. */
#include "base/text.h"
#include "kinds/risk.h"
#include "tuner/guard/comparison.h"

#include <fnmatch.h>

static bool is_soft_arithmetic(const char *name)
{
    return text_starts(name, "__") &&
           !fnmatch("__@(aeabi_[df]@(add|?(r)sub|mul|div)|@(add|sub|mul|div)[sdt]f3)", name,
                    FNM_EXTMATCH);
}

static bool has_fused(const struct comparison *comparison, const struct routine *routine)
{
    (void)comparison;
    return routine->tallies[FUSED];
}

static void check_pair(struct comparison *comparison, const struct pair *pair)
{
    const struct reach *plain = &pair->plain, *tuned = &pair->tuned;
    int32_t soft[SIDES], operations[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        soft[side] = comparison_count_named(comparison, pair, side, is_soft_arithmetic);
        operations[side] = soft[side] + (side ? tuned : plain)->tallies[FLOATS];
    }
    bool is_loose = comparison->terms->has_loose_floats;
    bool is_changed = plain->own->code_hash != tuned->own->code_hash || pair_is_reshaped(pair);
    if (!is_changed)
        return;
    if ((plain->tallies[FUSED] || tuned->tallies[FUSED] || (is_loose && operations[PLAIN_SIDE])) &&
        (plain->float_hash != tuned->float_hash || soft[PLAIN_SIDE]))
        PAIR_FAULT(comparison, pair, "has other floating-point instructions, which %s",
                   is_loose ? "may be in another order" : "may fuse other operations");
    else if (comparison_count_named(comparison, pair, PLAIN_SIDE, risk_is_in_rounding) !=
                 comparison_count_named(comparison, pair, TUNED_SIDE, risk_is_in_rounding) ||
             (pair_is_reshaped(pair) && operations[PLAIN_SIDE] != operations[TUNED_SIDE]) ||
             comparison_find_inlined(comparison, pair, has_fused))
        PAIR_FAULT(comparison, pair, "leaves other floating-point operations to the compiler");
}

const struct guard guard_floats = {"floating point", check_pair};
