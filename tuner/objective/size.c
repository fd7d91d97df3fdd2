#include "tuner/objective/size.h"

#include "base/list.h"

static bool is_dead(const struct size_objective *size, const struct function *function)
{
    const uint64_t *folded = map_find(&size->dead, function->hash);
    return folded && (!*folded || *folded == (uint64_t)function->weight.code);
}

/* What the function adds to a link that drops only copies. */
static double share_of(const struct size_objective *size, size_t module,
                       const struct function *function)
{
    struct group group = {function->group, function->weight};
    const struct object alone = {.groups = &group, .group_count = 1};
    return weighting_cost(size->weighting, function->group
                                               ? linkage_share(&size->linkage, module, &alone)
                                               : function->weight);
}

static struct cost of_function(const struct objective *objective, size_t module,
                               const struct function *function)
{
    const struct size_objective *size = OWNER(objective, struct size_objective, objective);
    return (struct cost){is_dead(size, function) ? 0 : share_of(size, module, function),
                         weighting_cost(size->weighting, function->weight),
                         (double)function->own_bytes};
}

static struct cost of_module(const struct objective *objective, size_t module,
                             const struct snapshot *snapshot)
{
    const struct size_objective *size = OWNER(objective, struct size_objective, objective);
    const struct object *object = &snapshot->object;
    struct cost cost = {
        weighting_cost(size->weighting, linkage_share(&size->linkage, module, object)),
        weighting_cost(size->weighting, linkage_share(&(struct linkage){0}, module, object))};
    for (size_t i = 0; size->dead.count && i < snapshot->function_count; i++) {
        const struct function *function = &snapshot->functions[i];
        if (function->is_emitted && is_dead(size, function))
            cost.in_target -= share_of(size, module, function);
    }
    return cost;
}

static double of_rest(const struct snapshot *snapshot)
{
    return (double)snapshot->other_bytes;
}

struct size_objective size_objective(struct weighting weighting)
{
    return (struct size_objective){{of_function, of_module, of_rest, size_priors}, weighting};
}

void size_objective_forget(struct size_objective *size)
{
    linkage_free(&size->linkage);
    map_free(&size->dead);
}
