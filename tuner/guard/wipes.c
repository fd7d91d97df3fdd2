/* Wipes. C lets a compiler drop stores to memory that is about to die, and it does once it sees
 * both the stores and the death. So memory that the plain build overwrites is still overwritten.
 */
#include "base/text.h"
#include "tuner/guard/comparison.h"

enum { SHORTEST_KEY = 4 };

static bool sets_memory(const char *name)
{
    return text_among(name, NAMES("memset", "bzero", "explicit_bzero", "memset_s",
                                  "memset_explicit", "__memset_chk", "__explicit_bzero_chk")) ||
           text_starts(name, "__aeabi_memclr") || text_starts(name, "__aeabi_memset");
}

static int32_t filled_by(const struct binary *binary, const struct routine *routine)
{
    int32_t bytes = routine->tallies[FILLED];
    for (uint32_t i = 0; i < routine->call_count; i++)
        if (routine->calls[i].callee != ROUTINE_BY_POINTER &&
            sets_memory(binary->routines[routine->calls[i].callee].name))
            bytes += FILLED_BY_LOOP;
    return bytes;
}

static bool may_wipe(const struct comparison *comparison, const struct routine *routine)
{
    return filled_by(comparison->sides[PLAIN_SIDE], routine) >= SHORTEST_KEY;
}

static int32_t filled_in(const struct comparison *comparison, const struct pair *pair,
                         enum side side)
{
    const struct reach *reach = side ? &pair->tuned : &pair->plain;
    return reach->tallies[FILLED] + reach->tallies[FILLED_STACK] +
           FILLED_BY_LOOP * comparison_count_named(comparison, pair, side, sets_memory);
}

static bool is_taken(const struct comparison *comparison, const struct reach *plain,
                     const struct routine *routine)
{
    for (uint32_t i = 0; i < plain->taken_count; i++)
        if (&comparison->sides[PLAIN_SIDE]->routines[plain->taken[i]] == routine)
            return true;
    return false;
}

static void check_pair(struct comparison *comparison, const struct pair *pair)
{
    const struct binary *binary = comparison->sides[PLAIN_SIDE];
    const struct routine *inlined = comparison_find_inlined(comparison, pair, may_wipe);
    if (!inlined && !may_wipe(comparison, pair->plain.own))
        return;
    int32_t plain = filled_in(comparison, pair, PLAIN_SIDE);
    int32_t tuned = filled_in(comparison, pair, TUNED_SIDE);
    /* If some calls to it remain, the plain side does not count it. */
    plain +=
        inlined && !is_taken(comparison, &pair->plain, inlined) ? filled_by(binary, inlined) : 0;
    if (inlined && tuned < plain)
        comparison_fault_with(comparison, pair, "inlines ", inlined->name,
                              ", and overwrites less memory");
    else if (!tuned && comparison_count_named(comparison, pair, PLAIN_SIDE, sets_memory))
        PAIR_FAULT(comparison, pair, "no longer overwrites memory");
}

const struct guard guard_wipes = {"wipes", check_pair};
