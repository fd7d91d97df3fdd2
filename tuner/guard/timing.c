/* Timing. Code that takes the same time whatever its data must not start to branch on it. And
 * AVR's ports are still written in one step, or in the few cycles that the hardware allows. */
#include "tuner/guard/comparison.h"

static bool is_branch_free(const struct comparison *comparison, const struct routine *routine)
{
    (void)comparison;
    return routine->section_name && !routine->call_count && !routine->tallies[BRANCHES];
}

static void check_pair(struct comparison *comparison, const struct pair *pair)
{
    const int32_t *plain = pair->plain.tallies, *tuned = pair->tuned.tallies;
    if (!pair->plain.own->tallies[BRANCHES] &&
        (pair->tuned.own->tallies[BRANCHES] || tuned[BRANCHES] > plain[BRANCHES]))
        PAIR_FAULT(comparison, pair, "had no conditional branch, and now has one");
    else if (tuned[BRANCHES] > plain[BRANCHES] && tuned[SELECTS] < plain[SELECTS])
        PAIR_FAULT(comparison, pair, "has a conditional branch in place of a select");
    else if (tuned[BRANCHES] > plain[BRANCHES] && pair->plain.taken_count &&
             comparison_find_inlined(comparison, pair, is_branch_free))
        PAIR_FAULT(comparison, pair, "inlines code that had no conditional branch, and gains one");
    else if (tuned[PORT_WRITES] < plain[PORT_WRITES])
        PAIR_FAULT(comparison, pair, "takes more steps to write a port");
}

const struct guard guard_timing = {"timing", check_pair};
