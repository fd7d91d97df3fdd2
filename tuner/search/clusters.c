#include "tuner/search/clusters.h"

#include "base/hash.h"

#include <math.h>

enum { DEEPEST_INLINING = 8 };
static const double least_gain = CLUSTERS_LEAST_GAIN;

/* A function that changes does so along with all that it is inlined into: those are a group. One
 * that comes or goes does so because of its callers' groups, which make a cluster with it. */
struct comparison {
    struct clusters *out;
    uint32_t *groups, *clusters; /* forests, by each node's parent */
    bool *differs;
    bool *spreads;    /* it differs before the code generator, and so wherever it is inlined */
    int *comes;       /* 1 if only the result emits it, and -1 if only the base does */
    double *saved;    /* for each node */
    struct map pairs; /* for each caller and callee, a sum that is 0 if both sides agree */
};

static uint32_t root_of(uint32_t *parents, uint32_t node)
{
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

static void join(uint32_t *parents, uint32_t one, uint32_t other)
{
    uint32_t root = root_of(parents, other);
    parents[root_of(parents, one)] = root;
}

static const struct snapshot *side_of(const struct clusters *clusters, int side)
{
    return side ? clusters->result : clusters->base;
}

static uint32_t node_of(const struct clusters *clusters, int side, uint32_t function)
{
    return side ? clusters->node_of_result[function] : function;
}

struct edge {
    uint32_t caller, callee;
    bool is_inlined;
};

static bool call_at(const struct clusters *clusters, int side, uint32_t index, struct edge *call)
{
    const struct step *step = &side_of(clusters, side)->steps[index];
    if (step->callee != NONE)
        *call = (struct edge){node_of(clusters, side, step->function),
                              node_of(clusters, side, step->callee), step->advice};
    return step->callee != NONE;
}

#define EACH_CALL(clusters, side, call)                                                            \
    for (uint32_t index = 0; index < side_of(clusters, side)->step_count; index++)                 \
        for (struct edge call,                                                                     \
             *is_call = call_at(clusters, side, index, &(call)) ? &(call) : NULL;                  \
             is_call; is_call = NULL)

static uint64_t pair_of(struct edge call)
{
    return hash_bytes((uint64_t)call.caller << 32 | call.callee, NULL, 0);
}

double clusters_discount(const struct prices *prices, size_t module, double saved,
                         const struct function *before, const struct function *after)
{
    struct cost cost = function_cost(prices, module, before);
    bool is_noise = cost.error > 0 &&
                    (fabs(saved) <= cost.error || (before->code && before->code == after->code &&
                                                   before->blame == after->blame));
    /* More than this is no drift in what functions share, but the link's folding or dropping it. */
    bool is_drift = cost.own > 0 && cost.own == function_cost(prices, module, after).own &&
                    fabs(saved) < cost.alone / 2;
    return is_noise || is_drift
               ? 2 * least_gain * ((double)before->departures - (double)after->departures)
               : saved;
}

static void find_differences(struct comparison *comparison, const struct prices *prices,
                             size_t module)
{
    const struct clusters *out = comparison->out;
    uint64_t (*signatures)[2] = mem_alloc(out->count * sizeof *signatures);
    for (int side = 0, sign = -1; side < 2; side++, sign = 1) {
        const struct snapshot *snapshot = side_of(out, side);
        for (uint32_t i = 0; i < snapshot->function_count; i++) {
            uint32_t node = node_of(out, side, i);
            signatures[node][0] ^= snapshot->functions[i].signature;
            signatures[node][1] ^=
                snapshot->functions[i].signature - snapshot->functions[i].late_signature;
            comparison->comes[node] += sign * snapshot->functions[i].is_emitted;
            comparison->saved[node] -=
                sign * function_price(prices, module, &snapshot->functions[i]);
        }
        EACH_CALL (out, side, call)
            *map_at(&comparison->pairs, pair_of(call)) +=
                (uint64_t)(sign * (call.is_inlined ? 1LL << 32 : 1));
    }
    for (uint32_t i = 0; i < out->count; i++) {
        comparison->differs[i] = signatures[i][0];
        comparison->spreads[i] = signatures[i][1];
    }
    for (uint32_t i = 0; i < out->result->function_count; i++)
        if (out->node_of_result[i] < out->base->function_count)
            comparison->saved[out->node_of_result[i]] = clusters_discount(
                prices, module, comparison->saved[out->node_of_result[i]],
                &out->base->functions[out->node_of_result[i]], &out->result->functions[i]);
    free(signatures);
}

static bool follow_calls(struct comparison *comparison, int side)
{
    bool *differs = comparison->differs, has_spread = false;
    EACH_CALL (comparison->out, side, call) {
        if (call.is_inlined && comparison->spreads[call.callee]) {
            join(comparison->groups, call.caller, call.callee);
            join(comparison->clusters, call.caller, call.callee);
            has_spread |= !comparison->spreads[call.caller];
            differs[call.caller] = comparison->spreads[call.caller] = true;
        } else if (comparison->comes[call.callee] &&
                   (map_get(&comparison->pairs, pair_of(call)) ||
                    (comparison->comes[call.caller] && !differs[call.caller]))) {
            join(comparison->clusters, call.caller, call.callee);
        }
    }
    return has_spread;
}

/* A function that only one side has is part of its caller on the other. */
static uint32_t origin_of(const struct comparison *comparison, int side, uint32_t index)
{
    const struct snapshot *snapshot = side_of(comparison->out, side);
    for (int depth = 0;
         depth < DEEPEST_INLINING && comparison->comes[node_of(comparison->out, side, index)];
         depth++) {
        const struct function *caller = snapshot_find(snapshot, snapshot->functions[index].caller);
        index = caller ? (uint32_t)(caller - snapshot->functions) : index;
    }
    return snapshot->functions[index].origin;
}

/* A unit's own decisions bear on all of its functions. */
static void join_units(struct comparison *comparison)
{
    const struct clusters *out = comparison->out;
    struct map changed = {0}; /* from an origin to its unit's node, plus 1 */
    for (uint32_t i = 0; i < out->base->function_count; i++)
        if (out->base->functions[i].is_unit && comparison->differs[i])
            *map_at(&changed, out->base->functions[i].origin + 1ULL) = i + 1;
    for (int side = 0; changed.count && side < 2; side++) {
        for (uint32_t i = 0; i < side_of(out, side)->function_count; i++) {
            uint64_t unit = map_get(&changed, origin_of(comparison, side, i) + 1ULL);
            if (!unit)
                continue;
            join(comparison->groups, node_of(out, side, i), (uint32_t)unit - 1);
            join(comparison->clusters, node_of(out, side, i), (uint32_t)unit - 1);
        }
    }
    map_free(&changed);
}

/* Decisions that name no function bear on them all. */
static bool join_all_if_unnamed(struct comparison *comparison)
{
    const struct clusters *out = comparison->out;
    const struct function *unnamed = snapshot_find(out->result, hash_text(0, ""));
    if (!unnamed || !comparison->differs[out->node_of_result[unnamed - out->result->functions]])
        return false;
    for (uint32_t i = 0; i < out->count; i++)
        comparison->groups[i] = comparison->clusters[i] = 0;
    return true;
}

/* A function may fail a guard though it was decided alike. Its callees that differ are then taken
 * for the cause, or failing those all that differs. `differs` is for each cluster. */
static void pass_on_blame(struct comparison *comparison, const bool *differs, int side)
{
    const struct snapshot *own = side_of(comparison->out, side),
                          *other = side_of(comparison->out, !side);
    bool is_unexplained = false, has_suspects = false;
    for (uint32_t i = 0; i < own->function_count; i++) {
        const struct function *function = &own->functions[i];
        if (!function->blame)
            continue;
        const struct function *twin = snapshot_find(other, function->hash);
        bool is_explained =
            differs[root_of(comparison->clusters, node_of(comparison->out, side, i))];
        is_unexplained |= function->blame == BLAME_WHOLE && !is_explained &&
                          !(twin && twin->blame == BLAME_WHOLE);
        has_suspects |= function->blame == BLAME_SUSPECT && is_explained;
    }
    for (uint32_t i = 0; is_unexplained && i < own->function_count; i++)
        if (!has_suspects || own->functions[i].blame == BLAME_SUSPECT)
            comparison->saved[node_of(comparison->out, side, i)] +=
                side ? -PRICE_OF_BLAME : PRICE_OF_BLAME;
}

static void number_clusters(struct comparison *comparison)
{
    struct clusters *out = comparison->out;
    bool *differs = mem_alloc(out->count * sizeof *differs);
    for (uint32_t i = 0; i < out->count; i++)
        differs[root_of(comparison->clusters, i)] |= comparison->differs[i];
    pass_on_blame(comparison, differs, 0);
    pass_on_blame(comparison, differs, 1);
    for (uint32_t i = 0; i < out->count; i++) {
        uint32_t root = root_of(comparison->clusters, i);
        out->cluster[i] = differs[root] ? root : NONE;
        out->whole_gain[root] += differs[root] ? comparison->saved[i] : 0;
    }
    free(differs);
}

/* Inlining every call to a function may lose while inlining some of them wins. So this takes the
 * groups that gain by themselves, keeps every function that went, and pays for those that they
 * need. */
static void choose_groups(struct comparison *comparison)
{
    struct clusters *out = comparison->out;
    double *gains = mem_alloc(out->count * sizeof *gains);
    bool *loses_function = mem_alloc(out->count * sizeof *loses_function);
    bool *takes = mem_alloc(out->count * sizeof *takes);
    for (uint32_t i = 0; i < out->count; i++) {
        gains[root_of(comparison->groups, i)] += comparison->saved[i];
        loses_function[root_of(comparison->groups, i)] |= comparison->comes[i] < 0;
    }
    for (uint32_t i = 0; i < out->count; i++)
        takes[i] = out->cluster[i] != NONE && gains[i] > least_gain && !loses_function[i];
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        EACH_CALL (out, 1, call) {
            bool *callee = &takes[root_of(comparison->groups, call.callee)];
            if (!call.is_inlined && comparison->comes[call.callee] > 0 && !*callee &&
                out->cluster[call.callee] != NONE &&
                takes[root_of(comparison->groups, call.caller)])
                has_spread = *callee = true;
        }
    }
    for (uint32_t i = 0; i < out->count; i++)
        if ((out->is_better[i] = takes[root_of(comparison->groups, i)]))
            out->gain[out->cluster[i]] += comparison->saved[i];
    free(gains);
    free(loses_function);
    free(takes);
}

/* A cluster that rids the base of a fault is taken whole. The rest of it could bring the fault
 * back: once a function's other callers have inlined it, the compiler inlines its last call too. */
static void choose(struct clusters *out)
{
    for (uint32_t i = 0; i < out->count; i++)
        if (out->whole_gain[i] > PRICE_OF_BLAME / 2)
            out->gain[i] = 0;
    for (uint32_t i = 0; i < out->count; i++) {
        uint32_t cluster = out->cluster[i];
        if (cluster != NONE && out->whole_gain[cluster] >= out->gain[cluster])
            out->is_better[i] = out->whole_gain[cluster] > least_gain;
        else if (cluster != NONE)
            out->is_better[i] &= out->gain[cluster] > least_gain;
    }
    for (uint32_t i = 0; i < out->count; i++) {
        double gain = out->whole_gain[i] > out->gain[i] ? out->whole_gain[i] : out->gain[i];
        out->gain[i] = gain > least_gain ? gain : 0;
    }
}

void clusters_reserve(struct clusters *clusters)
{
    size_t count = clusters->count;
    clusters->cluster = mem_alloc(count * sizeof *clusters->cluster);
    clusters->is_better = mem_alloc(count * sizeof *clusters->is_better);
    clusters->whole_gain = mem_alloc(count * sizeof *clusters->whole_gain);
    clusters->gain = mem_alloc(count * sizeof *clusters->gain);
}

struct clusters clusters_between(const struct prices *prices, size_t module, struct snapshot *base,
                                 struct snapshot *result)
{
    struct clusters out = {base, result, mem_alloc(result->function_count * sizeof(uint32_t)),
                           base->function_count};
    for (uint32_t i = 0; i < result->function_count; i++) {
        const struct function *known = snapshot_find(base, result->functions[i].hash);
        out.node_of_result[i] = known ? (uint32_t)(known - base->functions) : out.count++;
    }
    size_t count = out.count;
    clusters_reserve(&out);
    struct comparison comparison = {&out,
                                    mem_alloc(count * sizeof(uint32_t)),
                                    mem_alloc(count * sizeof(uint32_t)),
                                    mem_alloc(count * sizeof(bool)),
                                    mem_alloc(count * sizeof(bool)),
                                    mem_alloc(count * sizeof(int)),
                                    mem_alloc(count * sizeof(double))};
    for (uint32_t i = 0; i < count; i++)
        comparison.groups[i] = comparison.clusters[i] = i;
    find_differences(&comparison, prices, module);
    for (bool has_spread = true; has_spread;) {
        has_spread = follow_calls(&comparison, 0);
        has_spread |= follow_calls(&comparison, 1);
    }
    join_units(&comparison);
    bool is_one = join_all_if_unnamed(&comparison);
    number_clusters(&comparison);
    if (is_one && base->is_real && result->is_real)
        out.whole_gain[0] =
            snapshot_price(prices, module, base) - snapshot_price(prices, module, result);
    else if (is_one && prices->objective->of_rest)
        out.whole_gain[0] += prices->objective->of_rest(base) - prices->objective->of_rest(result);
    if (!is_one)
        choose_groups(&comparison);
    choose(&out);
    free(comparison.groups);
    free(comparison.clusters);
    free(comparison.differs);
    free(comparison.spreads);
    free(comparison.comes);
    free(comparison.saved);
    map_free(&comparison.pairs);
    return out;
}

void clusters_spare(struct clusters *clusters, const struct map *functions)
{
    bool *is_spared = mem_alloc(clusters->count * sizeof *is_spared);
    for (uint32_t i = 0; i < clusters->base->function_count; i++)
        if (clusters->cluster[i] != NONE && map_find(functions, clusters->base->functions[i].hash))
            is_spared[clusters->cluster[i]] = true;
    for (uint32_t i = 0; i < clusters->count; i++)
        clusters->is_better[i] &= clusters->cluster[i] == NONE || !is_spared[clusters->cluster[i]];
    free(is_spared);
}

struct snapshot *clusters_merge(const struct clusters *clusters)
{
    bool takes_any = false, takes_all = true;
    for (uint32_t i = 0; i < clusters->count; i++) {
        takes_any |= clusters->is_better[i];
        takes_all &= clusters->is_better[i] || clusters->cluster[i] == NONE;
    }
    if (!takes_any || takes_all)
        return snapshot_hold(takes_any ? clusters->result : clusters->base);
    struct snapshot *merged = snapshot_new_like(clusters->base);
    for (int side = 0; side < 2; side++) {
        const struct snapshot *snapshot = side_of(clusters, side);
        for (uint32_t i = 0; i < snapshot->function_count; i++) {
            const struct function *function = &snapshot->functions[i];
            if (function->is_emitted && clusters->is_better[node_of(clusters, side, i)] == side)
                snapshot_copy_function(merged, function);
        }
        for (uint32_t i = 0; i < snapshot->step_count; i++)
            if (clusters->is_better[node_of(clusters, side, snapshot->steps[i].function)] == side)
                snapshot_add_step(merged, &snapshot->steps[i]);
    }
    snapshot_settle(merged);
    return merged;
}

void clusters_free(struct clusters *clusters)
{
    free(clusters->node_of_result);
    free(clusters->cluster);
    free(clusters->is_better);
    free(clusters->whole_gain);
    free(clusters->gain);
}
