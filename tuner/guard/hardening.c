/* Hardening. A function keeps each check that it has in the plain build, and all that it does on
 * entry and on return. */
#include "base/text.h"
#include "tuner/guard/comparison.h"

#include <string.h>

static bool is_fortified(const char *name)
{
    return text_starts(name, "__") &&
           (text_ends(name, "_chk") || !strcmp(name, "__chk_fail") ||
            text_ends(name, "_chk_warn") || (text_starts(name, "__open") && text_ends(name, "_2")));
}

static bool is_sanitizer(const char *name)
{
    for (const char *const *start = NAMES("__ubsan_", "__asan_", "__hwasan_", "__msan_", "__tsan_",
                                          "__cfi_", "__safestack_");
         *name == '_' && *start; start++)
        if (text_starts(name, *start))
            return true;
    return false;
}

static bool has_canary(const struct binary *binary, const struct routine *routine)
{
    for (uint32_t i = 0; i < routine->call_count; i++)
        if (routine->calls[i].callee != ROUTINE_BY_POINTER &&
            text_starts(binary->routines[routine->calls[i].callee].name, "__stack_chk_fail"))
            return true;
    return false;
}

/* Its caller would do that later, or never. */
static bool protects_its_return(const struct comparison *comparison, const struct routine *routine)
{
    return routine->clears_registers || has_canary(comparison->sides[PLAIN_SIDE], routine);
}

/* Only a function that calls another keeps its return address where it could be overwritten. */
static bool saves_return_address(const struct routine *routine)
{
    for (uint32_t i = 0; i < routine->call_count; i++)
        if (!routine->calls[i].is_tail)
            return true;
    return false;
}

static bool has_fewer(const struct comparison *comparison, const struct pair *pair,
                      bool (*suits)(const char *name))
{
    return comparison_count_named(comparison, pair, TUNED_SIDE, suits) <
           comparison_count_named(comparison, pair, PLAIN_SIDE, suits);
}

static const char *loss_of(const struct comparison *comparison, const struct pair *pair)
{
    const struct routine *plain = pair->plain.own, *tuned = pair->tuned.own;
    if (pair->tuned.tallies[TRAPS] < pair->plain.tallies[TRAPS])
        return "a check that traps";
    if (has_fewer(comparison, pair, is_fortified))
        return "a check of _FORTIFY_SOURCE";
    if (has_fewer(comparison, pair, is_sanitizer))
        return "a sanitizer's check";
    if (has_canary(comparison->sides[PLAIN_SIDE], plain) &&
        !has_canary(comparison->sides[TUNED_SIDE], tuned))
        return "its stack protector";
    if (plain->clears_registers && (!tuned->clears_registers || pair->tuned.taken_count))
        return "the zeroing of its registers";
    if (plain->signs_return && !tuned->signs_return && saves_return_address(tuned))
        return "the signing of its return address";
    if (plain->has_landing && !tuned->has_landing && (tuned->is_pointed_at || tuned->is_exported) &&
        comparison_is_like_for_like(comparison))
        return "its landing pad for BTI or CET";
    return NULL;
}

static void check_pair(struct comparison *comparison, const struct pair *pair)
{
    const char *loss = loss_of(comparison, pair);
    const struct routine *inlined = comparison_find_inlined(comparison, pair, protects_its_return);
    if (loss)
        PAIR_FAULT(comparison, pair, "has lost %s", loss);
    else if (inlined)
        comparison_fault_with(comparison, pair, "inlines ", inlined->name,
                              inlined->clears_registers ? ", which zeroes registers as it returns"
                                                        : ", which checks its stack as it returns");
}

static void check_whole(struct comparison *comparison)
{
    if (comparison_is_like_for_like(comparison) &&
        comparison->sides[PLAIN_SIDE]->protections & ~comparison->sides[TUNED_SIDE]->protections)
        comparison_fault(comparison, "",
                         mem_string("the file has lost its mark for BTI, PAC or CET"));
}

const struct guard guard_hardening = {"hardening", check_pair, check_whole};
