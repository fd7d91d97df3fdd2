#include "tuner/search/prices.h"

#include <math.h>

static double price_of(const struct prices *prices, struct cost cost, bool is_to_blame)
{
    return PRICE_OF_BLAME * is_to_blame + cost.in_target + prices->copy * cost.alone;
}

struct cost function_cost(const struct prices *prices, size_t module,
                          const struct function *function)
{
    return function->is_emitted
               ? prices->objective->of_function(prices->objective, module, function)
               : (struct cost){0};
}

double function_price(const struct prices *prices, size_t module, const struct function *function)
{
    return price_of(prices, function_cost(prices, module, function),
                    function->is_emitted && function->blame >= BLAME_SHARED);
}

double snapshot_price(const struct prices *prices, size_t module, const struct snapshot *snapshot)
{
    return price_of(prices, prices->objective->of_module(prices->objective, module, snapshot),
                    snapshot_is_refused(snapshot));
}

enum cost_verdict prices_judge(const struct prices *prices, size_t module,
                               const struct snapshot *one, const struct snapshot *other)
{
    const struct objective *objective = prices->objective;
    struct cost ours = objective->of_module(objective, module, one),
                theirs = objective->of_module(objective, module, other);
    double gain = price_of(prices, theirs, snapshot_is_refused(other)) -
                  price_of(prices, ours, snapshot_is_refused(one));
    return fabs(gain) <= fmax(ours.error, theirs.error) ? COST_UNSURE
           : gain > 0                                   ? COST_BETTER
                                                        : COST_WORSE;
}
