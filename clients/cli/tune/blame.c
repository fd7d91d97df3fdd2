#include "clients/cli/tune/blame.h"

#include "base/hash.h"

#include <stdlib.h>

/* The nodes are the base's functions, then the result's that are new, then the causes. */
struct inquiry {
    const struct snapshot *sides[2];
    uint32_t *nodes; /* of the result's functions */
    uint32_t *parents;
    uint64_t *decisions; /* for each node, a sum over its calls that is 0 if both sides agree */
    int *emitted;        /* likewise */
    struct map pairs;    /* likewise, for each caller and callee */
};

static uint32_t root_of(const struct inquiry *inquiry, uint32_t node)
{
    while (inquiry->parents[node] != node)
        node = inquiry->parents[node] = inquiry->parents[inquiry->parents[node]];
    return node;
}

static void join(const struct inquiry *inquiry, uint32_t one, uint32_t other)
{
    inquiry->parents[root_of(inquiry, one)] = root_of(inquiry, other);
}

static uint32_t node_of(const struct inquiry *inquiry, int side, uint32_t function)
{
    return side ? inquiry->nodes[function] : function;
}

static uint64_t pair_of(const struct inquiry *inquiry, int side, const struct call *call)
{
    return ((uint64_t)node_of(inquiry, side, call->caller) << 32 |
            node_of(inquiry, side, call->callee)) +
           1;
}

static void find_differences(struct inquiry *inquiry)
{
    for (int side = 0; side < 2; side++) {
        const struct snapshot *snapshot = inquiry->sides[side];
        for (uint32_t i = 0; i < snapshot->function_count; i++)
            inquiry->emitted[node_of(inquiry, side, i)] +=
                (side ? 1 : -1) * snapshot->functions[i].is_emitted;
        for (const struct call *call = snapshot->calls;
             call && call < snapshot->calls + snapshot->call_count; call++) {
            uint64_t state = snapshot->functions[call->callee].hash + call->is_inlined,
                     term = random_next(&state);
            inquiry->decisions[node_of(inquiry, side, call->caller)] += side ? term : -term;
            *map_at(&inquiry->pairs, pair_of(inquiry, side, call)) += side ? term : -term;
        }
    }
}

/* A changed function changes all that it is inlined into. One that comes or goes does so because of
 * callers that treat it differently, or that come or go themselves. */
static bool follow_calls(struct inquiry *inquiry, int side)
{
    const struct snapshot *snapshot = inquiry->sides[side];
    bool has_spread = false;
    for (const struct call *call = snapshot->calls;
         call && call < snapshot->calls + snapshot->call_count; call++) {
        uint32_t caller = node_of(inquiry, side, call->caller),
                 callee = node_of(inquiry, side, call->callee);
        if (call->is_inlined && inquiry->decisions[callee]) {
            join(inquiry, caller, callee);
            has_spread |= !inquiry->decisions[caller];
            inquiry->decisions[caller] |= 1;
        } else if (inquiry->emitted[callee] &&
                   (map_get(&inquiry->pairs, pair_of(inquiry, side, call)) ||
                    (inquiry->emitted[caller] && !inquiry->decisions[caller]))) {
            join(inquiry, caller, callee);
        }
    }
    return has_spread;
}

static struct inquiry open_inquiry(const struct snapshot *base, const struct snapshot *result,
                                   uint32_t count)
{
    struct inquiry inquiry = {{base, result},
                              mem_alloc(result->function_count * sizeof(uint32_t)),
                              mem_alloc(count * sizeof(uint32_t)),
                              mem_alloc(count * sizeof(uint64_t)),
                              mem_alloc(count * sizeof(int))};
    for (uint32_t i = 0; i < count; i++)
        inquiry.parents[i] = i;
    for (uint32_t i = 0; i < result->function_count; i++) {
        const struct function *known = snapshot_find(base, result->functions[i].hash);
        inquiry.nodes[i] = known ? (uint32_t)(known - base->functions) : base->function_count + i;
    }
    find_differences(&inquiry);
    for (bool has_spread = true; has_spread;) {
        has_spread = follow_calls(&inquiry, 0);
        has_spread |= follow_calls(&inquiry, 1);
    }
    return inquiry;
}

struct blame blame_for(const struct prices *prices, size_t module, const struct snapshot *base,
                       const struct snapshot *result, const struct map *causes, size_t cause_count)
{
    uint32_t first_cause = base->function_count + result->function_count,
             count = first_cause + (uint32_t)cause_count;
    struct inquiry inquiry = open_inquiry(base, result, count);
    for (const struct call *call = result->calls; call && call < result->calls + result->call_count;
         call++) {
        uint64_t cause = call->level < 0 ? 0 : map_get(causes, call->keys[call->level]);
        if (cause && map_get(&inquiry.pairs, pair_of(&inquiry, 1, call)))
            join(&inquiry, first_cause + (uint32_t)cause - 1, inquiry.nodes[call->caller]);
    }

    struct blame blame = {mem_alloc(cause_count * sizeof(uint32_t)),
                          mem_alloc(base->function_count * sizeof(uint32_t)),
                          mem_alloc(result->function_count * sizeof(uint32_t)),
                          mem_alloc(count * sizeof(double)),
                          mem_alloc(count * sizeof(uint32_t)),
                          mem_alloc(first_cause * sizeof(double))};
    for (uint32_t i = 0; i < base->function_count; i++) {
        blame.saved[i] = function_price(prices, module, &base->functions[i]);
        blame.of_function[i] = root_of(&inquiry, i);
    }
    for (uint32_t i = 0; i < result->function_count; i++) {
        blame.saved[inquiry.nodes[i]] -= function_price(prices, module, &result->functions[i]);
        blame.of_result[i] = root_of(&inquiry, inquiry.nodes[i]);
    }
    for (uint32_t i = 0; i < first_cause; i++)
        blame.gains[root_of(&inquiry, i)] += blame.saved[i];
    for (uint32_t i = 0; i < cause_count; i++)
        blame.cause_counts[blame.of_cause[i] = root_of(&inquiry, first_cause + i)]++;
    /* Then nothing is in doubt, even without the remarks' names. */
    if (cause_count && blame.cause_counts[blame.of_cause[0]] == cause_count)
        blame.gains[blame.of_cause[0]] =
            snapshot_price(prices, module, base) - snapshot_price(prices, module, result);
    free(inquiry.nodes);
    free(inquiry.parents);
    free(inquiry.decisions);
    free(inquiry.emitted);
    map_free(&inquiry.pairs);
    return blame;
}

void blame_free(struct blame *blame)
{
    free(blame->of_cause);
    free(blame->of_function);
    free(blame->of_result);
    free(blame->gains);
    free(blame->cause_counts);
    free(blame->saved);
}
