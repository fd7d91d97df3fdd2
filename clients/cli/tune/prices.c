#include "clients/cli/tune/prices.h"

/* What the function adds to the link. */
static double share_of(const struct prices *prices, size_t module, const struct function *function)
{
    struct group group = {function->group, function->weight};
    const struct object alone = {.groups = &group, .group_count = 1};
    return objective_cost(prices->objective, function->group
                                                 ? linkage_share(&prices->linkage, module, &alone)
                                                 : function->weight);
}

double function_price(const struct prices *prices, size_t module, const struct function *function)
{
    if (!function || !function->is_emitted)
        return 0;
    return (map_find(&prices->dead, function->hash) ? 0 : share_of(prices, module, function)) +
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
        if (function->is_emitted && map_find(&prices->dead, function->hash))
            price -= share_of(prices, module, function);
    }
    return price;
}
