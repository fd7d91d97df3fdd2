#include "tuner/guard/comparison.h"

#include "base/hash.h"
#include "base/text.h"
#include "tuner/binary/demangle.h"

#include <string.h>

enum { MOST_TAKEN = 48, DEEPEST_INLINING = 3 };

static uint32_t node_of(const struct comparison *comparison, enum side side, uint32_t routine)
{
    return routine + (side ? comparison->sides[PLAIN_SIDE]->routine_count : 0);
}

uint32_t comparison_identity(const struct comparison *comparison, enum side side, uint32_t routine)
{
    if (routine == ROUTINE_BY_POINTER)
        return routine;
    uint32_t *parents = comparison->kinship, node = node_of(comparison, side, routine);
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

bool comparison_has_twin(const struct comparison *comparison, enum side side, uint32_t routine)
{
    return comparison->has_twin[node_of(comparison, side, routine)];
}

static const struct routine *routine_of(const struct comparison *comparison, enum side side,
                                        const struct label *label)
{
    return &comparison->sides[side]->routines[label->routine];
}

static void join(struct comparison *comparison, const struct label *plain,
                 const struct label *tuned)
{
    const struct routine *ours = routine_of(comparison, PLAIN_SIDE, plain);
    const struct routine *theirs = routine_of(comparison, TUNED_SIDE, tuned);
    uint32_t root = comparison_identity(comparison, PLAIN_SIDE, plain->routine);
    comparison->kinship[comparison_identity(comparison, TUNED_SIDE, tuned->routine)] = root;
    comparison->has_twin[node_of(comparison, PLAIN_SIDE, plain->routine)] = true;
    comparison->has_twin[node_of(comparison, TUNED_SIDE, tuned->routine)] = true;
    if (!ours->section_name || !theirs->section_name)
        return;
    MEM_PUSH(comparison->pairs, comparison->pair_count) =
        (struct pair){{plain, tuned}, {ours}, {theirs}};
}

/* Private functions of several sources may share a name. Less is more alike. */
static double distance(const struct comparison *comparison, const struct label *plain,
                       const struct label *tuned)
{
    const struct routine *ours = routine_of(comparison, PLAIN_SIDE, plain);
    const struct routine *theirs = routine_of(comparison, TUNED_SIDE, tuned);
    double sizes = (double)llabs((int64_t)ours->size - (int64_t)theirs->size) /
                   (double)(ours->size + theirs->size + 1);
    return 2 * (plain->file != tuned->file) + sizes + (ours->code_hash != theirs->code_hash) +
           0.05 * (strcmp(plain->name, tuned->name) != 0);
}

static int by_lasting_name(const void *a, const void *b)
{
    uint64_t one = (*(const struct label *const *)a)->lasting;
    uint64_t other = (*(const struct label *const *)b)->lasting;
    return (one > other) - (one < other);
}

/* Joins the likest first. Those that it has joined become NULL. */
static void join_namesakes(struct comparison *comparison, const struct label **plain,
                           size_t plain_count, const struct label **tuned, size_t tuned_count)
{
    for (size_t left = plain_count < tuned_count ? plain_count : tuned_count; left; left--) {
        const struct label **ours = NULL, **theirs = NULL;
        double least = 0;
        for (size_t i = 0; i < plain_count && (!ours || least > 0); i++) {
            for (size_t k = 0; plain[i] && k < tuned_count; k++) {
                double apart = tuned[k] ? distance(comparison, plain[i], tuned[k]) : 0;
                if (!tuned[k] || (ours && apart >= least))
                    continue;
                least = apart;
                ours = &plain[i];
                theirs = &tuned[k];
            }
        }
        if (!ours)
            break;
        join(comparison, *ours, *theirs);
        *ours = *theirs = NULL;
    }
}

static void find_pairs(struct comparison *comparison)
{
    const struct label **sorted[SIDES];
    size_t counts[SIDES], at[SIDES] = {0}, ends[SIDES] = {0};
    for (int side = 0; side < SIDES; side++) {
        counts[side] = comparison->sides[side]->label_count;
        sorted[side] = mem_alloc(counts[side] * sizeof(struct label *));
        for (size_t i = 0; i < counts[side]; i++)
            sorted[side][i] = &comparison->sides[side]->labels[i];
        qsort(sorted[side], counts[side], sizeof(struct label *), by_lasting_name);
    }
    for (; at[0] < counts[0] && at[1] < counts[1]; memcpy(at, ends, sizeof at)) {
        uint64_t ours = sorted[0][at[0]]->lasting, theirs = sorted[1][at[1]]->lasting;
        for (int side = 0; side < SIDES; side++)
            while (ends[side] < counts[side] &&
                   sorted[side][ends[side]]->lasting == (ours < theirs ? ours : theirs))
                ends[side]++;
        join_namesakes(comparison, sorted[0] + at[0], ends[0] - at[0], sorted[1] + at[1],
                       ends[1] - at[1]);
    }
    free(sorted[0]);
    free(sorted[1]);
}

uint32_t comparison_count_calls(const struct comparison *comparison, enum side side,
                                const struct call *calls, uint32_t count, uint32_t identity)
{
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++)
        found += comparison_identity(comparison, side, calls[i].callee) == identity;
    return found;
}

static struct reach *reach_of(const struct pair *pair, enum side side)
{
    return (struct reach *)(side ? &pair->tuned : &pair->plain);
}

static void add_body(struct reach *reach, const struct routine *routine, struct call way)
{
    for (size_t i = 0; i < TALLIES; i++)
        reach->tallies[i] += routine->tallies[i];
    if (way.depth + routine->frame > reach->frame)
        reach->frame = way.depth + routine->frame;
    reach->float_hash += routine->float_hash;
    reach->calls =
        mem_resize(reach->calls, reach->call_count + routine->call_count + 1, sizeof *reach->calls);
    for (uint32_t i = 0; i < routine->call_count; i++) {
        struct call *call = &reach->calls[reach->call_count++];
        *call = routine->calls[i];
        call->depth += way.depth;
        call->is_tail &= way.is_tail;
    }
}

/* A compiler adds and drops calls to its runtime by itself, and inlines none. */
static bool is_runtime(const char *name)
{
    return (text_starts(name, "__") && !strchr(name, '.')) ||
           text_among(name, NAMES("memset", "memcpy", "memmove", "memcmp", "bcmp", "strlen",
                                  "malloc", "calloc"));
}

/* Whether the other side may have inlined the callee. */
static bool is_unmatched(const struct comparison *comparison, const struct pair *pair,
                         enum side side, uint32_t callee)
{
    const struct reach *own = reach_of(pair, side), *other = reach_of(pair, !side);
    if (callee == ROUTINE_BY_POINTER)
        return false;
    const struct routine *routine = &comparison->sides[side]->routines[callee];
    return routine->section_name && routine != own->own &&
           !comparison_count_calls(comparison, !side, other->calls, other->call_count,
                                   comparison_identity(comparison, side, callee)) &&
           (!is_runtime(routine->name) || !comparison_has_twin(comparison, side, callee));
}

static bool leads_to(const struct comparison *comparison, enum side side, uint32_t from,
                     uint32_t identity, int levels)
{
    if (from == ROUTINE_BY_POINTER || !levels)
        return false;
    const struct routine *routine = &comparison->sides[side]->routines[from];
    for (const struct call *call = routine->calls;
         call && call < routine->calls + routine->call_count; call++)
        if (comparison_identity(comparison, side, call->callee) == identity ||
            leads_to(comparison, side, call->callee, identity, levels - 1))
            return true;
    return false;
}

/* The other side may call it from a function that this side has inlined. */
static bool may_yet_match(const struct comparison *comparison, const struct pair *pair,
                          enum side side, uint32_t callee)
{
    const struct reach *other = reach_of(pair, !side);
    uint32_t identity = comparison_identity(comparison, side, callee);
    struct map seen = {0};
    bool may = false;
    for (uint32_t i = 0;
         !may && comparison_has_twin(comparison, side, callee) && i < other->call_count; i++) {
        uint32_t from = other->calls[i].callee;
        may = !(*map_at(&seen, hash_bytes(from, NULL, 0)))++ &&
              leads_to(comparison, !side, from, identity,
                       is_unmatched(comparison, pair, !side, from) ? DEEPEST_INLINING : 1);
    }
    map_free(&seen);
    return may;
}

static void take_callee(struct reach *reach, const struct binary *binary, uint32_t callee,
                        uint32_t most)
{
    MEM_PUSH(reach->taken, reach->taken_count) = callee;
    for (uint32_t i = reach->call_count; most && i-- > 0;) {
        const struct call way = reach->calls[i];
        if (way.callee != callee)
            continue;
        most--;
        reach->calls[i] = reach->calls[--reach->call_count];
        add_body(reach, &binary->routines[callee], way);
    }
}

/* How many of the calls to it the other side has inlined, though it still makes some. It must then
 * call something for which the callee accounts. */
static uint32_t count_inlined(const struct comparison *comparison, const struct pair *pair,
                              enum side side, uint32_t callee)
{
    const struct reach *own = reach_of(pair, side), *other = reach_of(pair, !side);
    uint32_t identity = comparison_identity(comparison, side, callee);
    uint32_t ours = comparison_count_calls(comparison, side, own->calls, own->call_count, identity);
    uint32_t theirs =
        comparison_count_calls(comparison, !side, other->calls, other->call_count, identity);
    for (uint32_t i = 0; theirs && ours > theirs && i < other->call_count; i++)
        if (leads_to(comparison, side, callee,
                     comparison_identity(comparison, !side, other->calls[i].callee), 1) &&
            is_unmatched(comparison, pair, !side, other->calls[i].callee))
            return ours - theirs;
    return 0;
}

static bool take_next(const struct comparison *comparison, struct pair *pair, bool is_patient)
{
    enum { MOST_CALLS = 4096 };
    for (enum side side = 0; side < SIDES; side++) {
        struct reach *reach = reach_of(pair, side);
        struct map seen = {0};
        for (uint32_t i = 0; reach->taken_count < MOST_TAKEN && reach->call_count < MOST_CALLS &&
                             i < reach->call_count;
             i++) {
            uint32_t callee = reach->calls[i].callee, times = 0;
            for (uint32_t k = 0; k < reach->taken_count; k++)
                times += reach->taken[k] == callee;
            if (times > 1 || (*map_at(&seen, hash_bytes(callee, NULL, 0)))++)
                continue;
            uint32_t count = !is_unmatched(comparison, pair, side, callee)
                                 ? count_inlined(comparison, pair, side, callee)
                             : is_patient && may_yet_match(comparison, pair, side, callee)
                                 ? 0
                                 : UINT32_MAX;
            if (count) {
                take_callee(reach, comparison->sides[side], callee, count);
                map_free(&seen);
                return true;
            }
        }
        map_free(&seen);
    }
    return false;
}

/* Most functions do, which spares them the search. */
static bool has_same_calls(const struct comparison *comparison, const struct pair *pair)
{
    uint64_t sums[SIDES] = {0};
    for (enum side side = 0; side < SIDES; side++)
        for (uint32_t i = 0; i < reach_of(pair, side)->call_count; i++)
            sums[side] += hash_bytes(
                comparison_identity(comparison, side, reach_of(pair, side)->calls[i].callee), NULL,
                0);
    return sums[PLAIN_SIDE] == sums[TUNED_SIDE];
}

void comparison_open(struct comparison *comparison)
{
    uint32_t nodes = node_of(comparison, TUNED_SIDE, comparison->sides[TUNED_SIDE]->routine_count);
    comparison->kinship = mem_alloc(nodes * sizeof *comparison->kinship);
    comparison->has_twin = mem_alloc(nodes * sizeof *comparison->has_twin);
    for (uint32_t i = 0; i < nodes; i++)
        comparison->kinship[i] = i;
    find_pairs(comparison);
    for (size_t i = 0; i < comparison->pair_count; i++) {
        struct pair *pair = &comparison->pairs[i];
        add_body(&pair->plain, pair->plain.own, (struct call){.is_tail = true});
        add_body(&pair->tuned, pair->tuned.own, (struct call){.is_tail = true});
        while (!has_same_calls(comparison, pair) &&
               (take_next(comparison, pair, true) || take_next(comparison, pair, false)))
            continue;
    }
}

void comparison_close(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->pair_count * SIDES; i++) {
        const struct reach *reach = reach_of(&comparison->pairs[i / SIDES], i % SIDES);
        free(reach->calls);
        free(reach->taken);
    }
    free(comparison->pairs);
    free(comparison->kinship);
    free(comparison->has_twin);
}

bool comparison_is_like_for_like(const struct comparison *comparison)
{
    return comparison->sides[PLAIN_SIDE]->is_linked == comparison->sides[TUNED_SIDE]->is_linked;
}

const char *comparison_callee(const struct comparison *comparison, enum side side,
                              const struct call *call)
{
    return call->callee == ROUTINE_BY_POINTER
               ? ""
               : comparison->sides[side]->routines[call->callee].name;
}

int32_t comparison_count_named(const struct comparison *comparison, const struct pair *pair,
                               enum side side, bool (*suits)(const char *name))
{
    const struct reach *reach = reach_of(pair, side);
    int32_t count = 0;
    for (uint32_t i = 0; i < reach->call_count; i++)
        count += suits(comparison_callee(comparison, side, &reach->calls[i]));
    return count;
}

const struct routine *
comparison_find_inlined(const struct comparison *comparison, const struct pair *pair,
                        bool (*suits)(const struct comparison *, const struct routine *))
{
    const struct routine *routines = comparison->sides[PLAIN_SIDE]->routines;
    const struct reach *plain = &pair->plain, *tuned = &pair->tuned;
    for (uint32_t i = 0; i < plain->taken_count; i++)
        if (suits(comparison, &routines[plain->taken[i]]))
            return &routines[plain->taken[i]];
    for (uint32_t i = 0; i < plain->call_count; i++) {
        uint32_t callee = plain->calls[i].callee;
        uint32_t identity = comparison_identity(comparison, PLAIN_SIDE, callee);
        if (callee != ROUTINE_BY_POINTER && suits(comparison, &routines[callee]) &&
            !is_runtime(routines[callee].name) &&
            comparison_count_calls(comparison, TUNED_SIDE, tuned->calls, tuned->call_count,
                                   identity) < comparison_count_calls(comparison, PLAIN_SIDE,
                                                                      plain->calls,
                                                                      plain->call_count, identity))
            return &routines[callee];
    }
    return NULL;
}

bool pair_is_reshaped(const struct pair *pair)
{
    return pair->plain.taken_count || pair->tuned.taken_count;
}

void comparison_fault(struct comparison *comparison, const char *function, char *text)
{
    struct faults *faults = &comparison->faults;
    MEM_PUSH(faults->items, faults->count) =
        (struct fault){comparison->guard, mem_string(function), text};
}

void comparison_fault_with(struct comparison *comparison, const struct pair *pair,
                           const char *before, const char *other, const char *after)
{
    char *name = demangle(other);
    PAIR_FAULT(comparison, pair, "%s%s%s", before, name, after);
    free(name);
}
