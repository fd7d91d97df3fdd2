#include "clients/cli/tune/prices.h"

/* More than any gain, so that no frame goes over its limit, and no warning is added. */
static const double price_of_overgrowth = 1e9;

static bool is_dead(const struct prices *prices, const struct function *function)
{
    const uint64_t *folded = map_find(&prices->dead, function->hash);
    return folded && (!*folded || *folded == (uint64_t)function->weight.code);
}

static bool is_overgrown(const struct prices *prices, size_t module,
                         const struct function *function)
{
    return function->is_noisy ||
           (stacks_is_over(&prices->stacks, module, function) &&
            (!map_find(&prices->dead, function->hash) || map_get(&prices->dead, function->hash)));
}

bool snapshot_breaks_limit(const struct prices *prices, size_t module,
                           const struct snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->function_count; i++)
        if (is_overgrown(prices, module, &snapshot->functions[i]))
            return true;
    return false;
}

/* What the function adds to the link. */
static double share_of(const struct prices *prices, size_t module, const struct function *function)
{
    struct group group = {function->group, function->weight};
    const struct object alone = {.groups = &group, .group_count = 1};
    return objective_cost(prices->objective, function->group
                                                 ? linkage_share(&prices->linkage, module, &alone)
                                                 : function->weight);
}

bool function_counts(const struct prices *prices, size_t module, const struct function *function)
{
    return function->is_emitted && !is_dead(prices, function) &&
           share_of(prices, module, function) > 0;
}

double function_price(const struct prices *prices, size_t module, const struct function *function)
{
    if (!function || !function->is_emitted)
        return 0;
    return price_of_overgrowth * is_overgrown(prices, module, function) +
           (is_dead(prices, function) ? 0 : share_of(prices, module, function)) +
           prices->copy * objective_cost(prices->objective, function->weight);
}

double snapshot_price(const struct prices *prices, size_t module, const struct snapshot *snapshot)
{
    const struct object *object = &snapshot->object;
    double price =
        objective_cost(prices->objective, linkage_share(&prices->linkage, module, object)) +
        prices->copy *
            objective_cost(prices->objective, linkage_share(&(struct linkage){0}, module, object));
    for (size_t i = 0; prices->dead.count && i < snapshot->function_count; i++) {
        const struct function *function = &snapshot->functions[i];
        if (function->is_emitted && is_dead(prices, function))
            price -= share_of(prices, module, function);
    }
    return price + price_of_overgrowth * snapshot_breaks_limit(prices, module, snapshot);
}
