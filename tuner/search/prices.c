#include "tuner/search/prices.h"

static bool is_dead(const struct prices *prices, const struct function *function)
{
    const uint64_t *folded = map_find(&prices->dead, function->hash);
    return folded && (!*folded || *folded == (uint64_t)function->weight.code);
}

/* What the function adds to the link. */
static double share_of(const struct prices *prices, size_t module, const struct function *function)
{
    struct group group = {function->group, function->weight};
    const struct object alone = {.groups = &group, .group_count = 1};
    return weighting_cost(prices->weighting, function->group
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
    return PRICE_OF_BLAME * (function->blame >= BLAME_SHARED) +
           (is_dead(prices, function) ? 0 : share_of(prices, module, function)) +
           prices->copy * weighting_cost(prices->weighting, function->weight);
}

double snapshot_price(const struct prices *prices, size_t module, const struct snapshot *snapshot)
{
    const struct object *object = &snapshot->object;
    double price =
        weighting_cost(prices->weighting, linkage_share(&prices->linkage, module, object)) +
        prices->copy *
            weighting_cost(prices->weighting, linkage_share(&(struct linkage){0}, module, object));
    for (size_t i = 0; prices->dead.count && i < snapshot->function_count; i++) {
        const struct function *function = &snapshot->functions[i];
        if (function->is_emitted && is_dead(prices, function))
            price -= share_of(prices, module, function);
    }
    return price + PRICE_OF_BLAME * snapshot_is_refused(snapshot);
}
