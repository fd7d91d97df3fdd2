#include "clients/cli/tune/tally.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

struct linkage tally_linkage(const struct search *search, enum side side, struct weight *total)
{
    size_t count = search->corpus->modules.count;
    struct object *objects = mem_alloc(count * sizeof *objects);
    for (size_t i = 0; i < count; i++) {
        const struct module *module = &search->modules[i];
        const struct snapshot *sides[] = {module->plain, module->base, module->best};
        if (sides[side])
            objects[i] = sides[side]->object;
    }
    struct linkage linkage = linkage_of(objects, count);
    if (total)
        *total = linkage_weigh(&linkage, objects, count);
    free(objects);
    return linkage;
}

struct weight tally_total(const struct search *search, enum side side)
{
    struct weight total;
    struct linkage linkage = tally_linkage(search, side, &total);
    linkage_free(&linkage);
    return total;
}

void tally_mark(struct search *search)
{
    search->curve = mem_grow(search->curve, search->curve_count, sizeof *search->curve);
    search->curve[search->curve_count++] =
        (struct point){(double)(clock_millis() - search->started_ms) / 1000,
                       100 * (double)(search->plain.code - search->best.code) /
                           fmax((double)search->plain.code, 1)};
}

/* A large corpus does this less often, so that it stays a small part of the time. */
void tally_bases(struct search *search)
{
    struct prices *prices = &search->experience.prices;
    size_t count = search->corpus->modules.count;
    uint64_t start = clock_millis();
    struct weight total;
    linkage_free(&prices->linkage);
    prices->linkage = tally_linkage(search, SIDE_BASE, &total);
    for (size_t i = 0; i < count; i++)
        if (search->modules[i].base)
            search->modules[i].bytes = fmax(0, snapshot_price(prices, i, search->modules[i].base));
    /* What the user's link drops is not known here, and that link has the last word. */
    if (prices->dead.count ||
        (weight_price(prices, total) < weight_price(prices, search->best) &&
         total.code <= search->plain.code && weight_total(total) <= weight_total(search->plain))) {
        search->best = total;
        for (struct module *module = search->modules; module < search->modules + count; module++)
            if (module->base)
                snapshot_replace(&module->best, module->base);
        tally_mark(search);
    }
    search->is_outdated = false;
    search->next_link_ms = clock_millis() + 30 * (clock_millis() - start);
}
