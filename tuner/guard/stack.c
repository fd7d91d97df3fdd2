/* The stack. Under each entry, the deepest chain of frames stays within the bound. Recursion has no
 * deepest chain, so each call that may be part of it keeps its own depth, and tail calls stay.
 *
 * A call through a pointer may reach any function whose address is taken. That makes chains seem
 * deeper than they are and could hide growth, so they are also compared without such calls. */
#include "base/text.h"
#include "tuner/guard/chains.h"
#include "tuner/guard/comparison.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define NO_LIMIT ((int64_t)1 << 40)

const char guard_stack_name[] = "stack";

bool stack_bound_parse(struct stack_bound *bound, const char *text, struct err *err)
{
    char *number = mem_copy(text, strlen(text) - text_ends(text, "%"));
    uint64_t bytes = 0;
    double percent = 0;
    bool is_none = !strcmp(text, "none");
    bool ok = is_none || (text_ends(text, "%")
                              ? text_to_number(number, &percent) && percent >= 0 && percent <= 1e6
                              : text_to_bytes(text, &bytes));
    free(number);
    *bound = STACK_BOUND_DEFAULT;
    if (is_none)
        *bound = (struct stack_bound){NO_LIMIT, 1e6};
    else if (text_ends(text, "%"))
        *bound =
            (struct stack_bound){percent / 100 < bound->share ? 0 : bound->bytes, percent / 100};
    else
        *bound = (struct stack_bound){bytes < NO_LIMIT ? (int64_t)bytes : NO_LIMIT,
                                      bytes < (uint64_t)bound->bytes ? 0 : bound->share};
    return ok || FAIL(err,
                      "--max-stack-growth takes a number of bytes, a share such as 10%%, or none, "
                      "and not \"%s\"",
                      text);
}

static int64_t limit_for(struct stack_bound bound, int64_t plain)
{
    return plain + (int64_t)fmax((double)bound.bytes, bound.share * (double)plain);
}

static int64_t *unlimited_room(const struct chains *chains)
{
    int64_t *room = mem_alloc((chains->component_count + 1) * sizeof *room);
    for (uint32_t i = 0; i <= chains->component_count; i++)
        room[i] = 4 * NO_LIMIT;
    return room;
}

static void lower(int64_t *slot, int64_t value)
{
    *slot = value < *slot ? value : *slot;
}

static bool is_library(const struct binary *binary)
{
    for (uint32_t i = 0; i < binary->label_count; i++)
        if (!strcmp(binary->labels[i].name, "main"))
            return false;
    return true;
}

/* Several functions of one chain may grow at once, so each gets only half of what is spare. */
struct stack_outline stack_outline_of(const struct binary *plain, struct stack_bound bound)
{
    struct chains direct = chains_of(plain, false), all = chains_of(plain, true);
    struct stack_outline outline = {.pointer_cycle = chains_component(&all, ROUTINE_BY_POINTER),
                                    .is_library = is_library(plain)};
    int64_t *room = unlimited_room(&direct);
    for (uint32_t i = 0; i < plain->routine_count; i++)
        if (chains_is_entry(&direct, i))
            lower(&room[direct.components[i]], limit_for(bound, chains_depth(&direct, i)));
    chains_pass_down(&direct, room);
    for (uint32_t i = 0; i < plain->label_count; i++) {
        const struct label *label = &plain->labels[i];
        int64_t depth = chains_depth(&direct, label->routine);
        if (!plain->routines[label->routine].section_name)
            continue;
        *map_at(&outline.depths, label->lasting) = (uint64_t)depth;
        *map_at(&outline.allowances, label->lasting) =
            (uint64_t)(room[direct.components[label->routine]] - depth) / 2;
        if (all.is_cycle[all.components[label->routine]])
            *map_at(&outline.cycles, label->lasting) = all.components[label->routine];
    }
    free(room);
    chains_free(&direct);
    chains_free(&all);
    return outline;
}

void stack_outline_free(struct stack_outline *outline)
{
    map_free(&outline->depths);
    map_free(&outline->allowances);
    map_free(&outline->cycles);
}

/* All of one function's calls to another. */
struct calling {
    int32_t deepest;
    uint32_t calls, tail_calls;
};

static struct calling calling_of(const struct comparison *comparison, enum side side,
                                 const struct reach *reach, uint32_t identity)
{
    struct calling calling = {0};
    for (uint32_t i = 0; i < reach->call_count; i++) {
        const struct call *call = &reach->calls[i];
        if (comparison_identity(comparison, side, call->callee) != identity)
            continue;
        calling.deepest = call->depth > calling.deepest ? call->depth : calling.deepest;
        ++*(call->is_tail ? &calling.tail_calls : &calling.calls);
    }
    return calling;
}

static bool may_recurse(const struct comparison *comparison, const struct chains *tuned,
                        const struct pair *pair, const struct call *call)
{
    const struct stack_outline *outline = comparison->outline;
    if (chains_component(tuned, call->callee) ==
        chains_component(tuned, pair->labels[TUNED_SIDE]->routine))
        return true;
    uint64_t cycle = outline ? map_get(&outline->cycles, pair->labels[TUNED_SIDE]->lasting) : 0;
    return cycle &&
           cycle == (call->callee == ROUTINE_BY_POINTER
                         ? outline->pointer_cycle
                         : map_get(&outline->cycles,
                                   lasting_hash(comparison_callee(comparison, TUNED_SIDE, call))));
}

/* A library's user may answer a call to a function that the library lacks with a call back. */
static bool may_call_back(const struct comparison *comparison, const struct call *call)
{
    const struct routine *callee = call->callee == ROUTINE_BY_POINTER
                                       ? NULL
                                       : &comparison->sides[TUNED_SIDE]->routines[call->callee];
    return !callee || (!callee->section_name &&
                       !(comparison->outline &&
                         map_find(&comparison->outline->depths, lasting_hash(callee->name))));
}

static void check_recursion(struct comparison *comparison, const struct chains *chains,
                            const struct pair *pair, bool is_in_library)
{
    for (uint32_t i = 0; i < pair->tuned.call_count; i++) {
        const struct call *call = &pair->tuned.calls[i];
        bool recurses = may_recurse(comparison, chains, pair, call);
        if (!recurses && !(is_in_library && may_call_back(comparison, call)))
            continue;
        uint32_t identity = comparison_identity(comparison, TUNED_SIDE, call->callee);
        struct calling plain = calling_of(comparison, PLAIN_SIDE, &pair->plain, identity);
        struct calling tuned = calling_of(comparison, TUNED_SIDE, &pair->tuned, identity);
        const char *callee = comparison_callee(comparison, TUNED_SIDE, call);
        if (plain.tail_calls && (!tuned.tail_calls || tuned.calls > plain.calls))
            comparison_fault_with(comparison, pair,
                                  *callee ? "has lost a tail call to "
                                          : "has lost a tail call through a pointer",
                                  callee, ", and may recurse");
        else if (recurses && tuned.calls && !plain.calls)
            comparison_fault_with(comparison, pair,
                                  *callee ? "may recurse by a new call to "
                                          : "may recurse by a new call through a pointer",
                                  callee, "");
        else if (recurses && tuned.deepest > plain.deepest * (1 + comparison->terms->stack.share))
            PAIR_FAULT(comparison, pair,
                       "may recurse, and each level takes %" PRId32 " bytes where it took %" PRId32,
                       tuned.deepest, plain.deepest);
        else
            continue;
        return;
    }
}

static int64_t depth_by_outline(const struct comparison *comparison, enum side side,
                                const struct reach *reach)
{
    int64_t deepest = reach->frame;
    for (uint32_t i = 0; i < reach->call_count; i++) {
        const struct call *call = &reach->calls[i];
        int64_t depth =
            call->depth + (int64_t)map_get(&comparison->outline->depths,
                                           lasting_hash(comparison_callee(comparison, side, call)));
        deepest = depth > deepest ? depth : deepest;
    }
    return deepest;
}

static void report_depth(struct comparison *comparison, const struct pair *pair, int64_t plain,
                         int64_t tuned)
{
    PAIR_FAULT(comparison, pair,
               "and its callees take %" PRId64 " bytes of stack where they took %" PRId64, tuned,
               plain);
}

static void check_allowance(struct comparison *comparison, const struct pair *pair)
{
    const uint64_t *allowance =
        map_find(&comparison->outline->allowances, pair->labels[TUNED_SIDE]->lasting);
    int64_t plain = depth_by_outline(comparison, PLAIN_SIDE, &pair->plain);
    int64_t tuned = depth_by_outline(comparison, TUNED_SIDE, &pair->tuned);
    if (allowance && tuned > plain + (int64_t)*allowance)
        report_depth(comparison, pair, plain, tuned);
}

static bool has_grown(const struct comparison *comparison, const struct pair *pair)
{
    for (uint32_t i = 0; i < pair->tuned.call_count; i++) {
        const struct call *call = &pair->tuned.calls[i];
        uint32_t identity = comparison_identity(comparison, TUNED_SIDE, call->callee);
        if (call->depth > calling_of(comparison, PLAIN_SIDE, &pair->plain, identity).deepest)
            return true;
    }
    return pair->tuned.frame > pair->plain.frame;
}

/* Only those that have grown are to blame, on any chain that is too deep. */
static void blame(struct comparison *comparison, const struct chains *tuned, const int64_t *room)
{
    size_t before = comparison->faults.count;
    for (int is_last_resort = 0; is_last_resort < 2 && comparison->faults.count == before;
         is_last_resort++) {
        for (size_t i = 0; i < comparison->pair_count; i++) {
            const struct pair *pair = &comparison->pairs[i];
            uint32_t component = tuned->components[pair->labels[TUNED_SIDE]->routine];
            if (tuned->depths[component] > room[component] &&
                (is_last_resort ? pair->plain.own->code_hash != pair->tuned.own->code_hash
                                : has_grown(comparison, pair)))
                comparison_fault(comparison, pair->labels[TUNED_SIDE]->name, NULL);
        }
    }
}

/* `is_reported` is for each pair. */
static void check_depths(struct comparison *comparison, bool follows_pointers, bool *is_reported)
{
    struct chains chains[] = {chains_of(comparison->sides[PLAIN_SIDE], follows_pointers),
                              chains_of(comparison->sides[TUNED_SIDE], follows_pointers)};
    int64_t *room = unlimited_room(&chains[TUNED_SIDE]), *deepest = comparison->faults.depths;
    bool is_too_deep = false;
    for (size_t i = 0; i < comparison->pair_count; i++) {
        const struct pair *pair = &comparison->pairs[i];
        int64_t depths[SIDES];
        bool is_entry = true;
        for (int side = 0; side < SIDES; side++) {
            depths[side] = chains_depth(&chains[side], pair->labels[side]->routine);
            deepest[side] = depths[side] > deepest[side] ? depths[side] : deepest[side];
            is_entry &= chains_is_entry(&chains[side], pair->labels[side]->routine);
        }
        int64_t limit = limit_for(comparison->terms->stack, depths[PLAIN_SIDE]);
        if (is_entry)
            lower(&room[chains[TUNED_SIDE].components[pair->labels[TUNED_SIDE]->routine]], limit);
        if (!is_entry || depths[TUNED_SIDE] <= limit || is_reported[i])
            continue;
        report_depth(comparison, pair, depths[PLAIN_SIDE], depths[TUNED_SIDE]);
        comparison->faults.items[comparison->faults.count - 1].is_blameless = true;
        is_reported[i] = is_too_deep = true;
    }
    chains_pass_down(&chains[TUNED_SIDE], room);
    if (is_too_deep)
        blame(comparison, &chains[TUNED_SIDE], room);
    free(room);
    chains_free(&chains[PLAIN_SIDE]);
    chains_free(&chains[TUNED_SIDE]);
}

static void check_whole(struct comparison *comparison)
{
    const struct stack_outline *outline = comparison->outline;
    struct chains tuned = chains_of(comparison->sides[TUNED_SIDE], true);
    bool *is_reported = mem_alloc(comparison->pair_count * sizeof *is_reported);
    bool is_in_library = outline ? outline->is_library : is_library(comparison->sides[PLAIN_SIDE]);
    for (size_t i = 0; i < comparison->pair_count; i++) {
        check_recursion(comparison, &tuned, &comparison->pairs[i], is_in_library);
        if (outline)
            check_allowance(comparison, &comparison->pairs[i]);
    }
    for (int follows_pointers = 0; !outline && follows_pointers < 2; follows_pointers++)
        check_depths(comparison, follows_pointers, is_reported);
    free(is_reported);
    chains_free(&tuned);
}

const struct guard guard_stack = {guard_stack_name, .check_whole = check_whole};
