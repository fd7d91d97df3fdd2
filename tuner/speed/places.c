#include "tuner/speed/places.h"

#include "base/hash.h"

#include <math.h>

static uint64_t unit_key(size_t module, uint32_t unit)
{
    return hash_bytes(module, &unit, sizeof unit);
}

uint64_t places_key(size_t module, const struct step *step)
{
    return *step->context ? stem_hash(step->context) : unit_key(module, step->unit);
}

/* Returns whether any value rose. */
static bool spread_once(struct map *values, struct snapshot *const *snapshots, size_t count,
                        bool to_all)
{
    struct map before = map_copy(values);
    bool has_risen = false;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t k = 0; snapshots[i] && k < snapshots[i]->step_count; k++) {
            const struct step *step = &snapshots[i]->steps[k];
            uint64_t value = step->kind->is_about_calls && (to_all || step->advice)
                                 ? map_get(&before, stem_hash(step->context))
                                 : 0;
            if (value && value > map_get(values, stem_hash(step->subject))) {
                *map_at(values, stem_hash(step->subject)) = value;
                has_risen = true;
            }
        }
    }
    map_free(&before);
    return has_risen;
}

void spread_to_callees(struct map *values, struct snapshot *const *snapshots, size_t count,
                       unsigned depth)
{
    while (depth--)
        spread_once(values, snapshots, count, true);
    while (spread_once(values, snapshots, count, false))
        continue;
}

static struct place *place_for(struct ranking *ranking, uint64_t key)
{
    uint64_t *number = map_at(&ranking->numbers, key);
    if (!*number) {
        MEM_PUSH(ranking->items, ranking->count) = (struct place){key};
        *number = ranking->count;
    }
    return &ranking->items[*number - 1];
}

const struct place *ranking_find(const struct ranking *ranking, uint64_t key)
{
    uint64_t number = map_get(&ranking->numbers, key);
    return number ? &ranking->items[number - 1] : NULL;
}

/* A function that is inlined comes just before its caller. */
static int by_heat(const void *a, const void *b)
{
    const struct place *one = a, *other = b;
    return one->heat != other->heat     ? (one->heat > other->heat) - (one->heat < other->heat)
           : one->share != other->share ? (one->share > other->share) - (one->share < other->share)
                                        : (one->key > other->key) - (one->key < other->key);
}

static void rank(struct ranking *ranking)
{
    if (ranking->count)
        qsort(ranking->items, ranking->count, sizeof *ranking->items, by_heat);
    for (uint32_t i = 0; i < ranking->count; i++)
        *map_at(&ranking->numbers, ranking->items[i].key) = i + 1;
}

static void add_module(struct places *places, size_t module, const struct snapshot *snapshot)
{
    for (const struct function *one = snapshot->functions;
         one < snapshot->functions + snapshot->function_count; one++) {
        if (!*one->name || one->is_unit)
            continue;
        struct place *place = place_for(&places->functions, stem_hash(one->name));
        place->name = place->name && !strchr(place->name, '.') ? place->name : one->name;
        place->bytes += one->is_emitted ? (double)one->weight.code : 0;
        if (!place->unit && (one->origin || !snapshot->early_units))
            place->unit = unit_key(module, one->origin ? one->origin - 1 : 0);
    }
    for (const struct step *step = snapshot->steps; step < snapshot->steps + snapshot->step_count;
         step++) {
        if (!step->kind->is_for_speed)
            continue;
        place_for(&places->units, unit_key(module, step->unit));
        if (*step->context)
            place_for(&places->functions, stem_hash(step->context))->unit =
                unit_key(module, step->unit);
    }
    if (snapshot->early_units)
        place_for(&places->units, places->link = unit_key(module, snapshot->early_units));
}

static void heat_functions(struct ranking *functions, struct snapshot *const *snapshots,
                           size_t count, const struct counts *counts)
{
    const double scale = 1e18, instructions_per_call = 8;
    struct place *const end = functions->items + functions->count;
    struct map heats = {0};
    double bytes = 1;
    for (const struct place *place = functions->items; place < end; place++)
        bytes += place->bytes;
    for (struct place *place = functions->items; place < end; place++) {
        place->share = counts->all > 0
                           ? (double)map_get(&counts->functions, place->key) / counts->all
                           : place->bytes / bytes;
        place->calls = instructions_per_call * (double)map_get(&counts->entries, place->key) /
                       fmax(counts->all, 1);
        *map_at(&heats, place->key) =
            counts->all > 0 ? (uint64_t)ceil(scale * place->share / fmax(place->bytes, 1)) : 1;
    }
    spread_to_callees(&heats, snapshots, count, 0);
    for (struct place *place = functions->items; place < end; place++)
        place->heat = (double)map_get(&heats, place->key) / scale;
    map_free(&heats);
}

struct places places_of(struct snapshot *const *snapshots, size_t count,
                        const struct counts *counts)
{
    struct places places = {0};
    for (size_t i = 0; i < count; i++)
        if (snapshots[i])
            add_module(&places, i, snapshots[i]);
    heat_functions(&places.functions, snapshots, count, counts);
    for (uint32_t i = 0; i < places.functions.count; i++) {
        const struct place *function = &places.functions.items[i];
        if (!function->unit)
            continue;
        struct place *unit = place_for(&places.units, function->unit);
        unit->bytes += function->bytes;
        unit->share += function->share;
        unit->heat = unit->share / fmax(unit->bytes, 1);
    }
    if (places.link)
        place_for(&places.units, places.link)->heat = INFINITY;
    rank(&places.functions);
    rank(&places.units);
    return places;
}

void places_free(struct places *places)
{
    free(places->functions.items);
    free(places->units.items);
    map_free(&places->functions.numbers);
    map_free(&places->units.numbers);
}

double ranking_share(const struct ranking *ranking, uint32_t from, uint32_t to)
{
    double sum = 0;
    while (from < to)
        sum += ranking->items[from++].share;
    return sum;
}

uint32_t ranking_cut(const struct ranking *ranking, uint32_t from, double share)
{
    uint32_t cut = from;
    while (cut < ranking->count && (share -= ranking->items[cut].share) >= 0)
        cut++;
    while (cut > from && cut < ranking->count &&
           ranking->items[cut - 1].heat == ranking->items[cut].heat)
        cut--;
    return cut;
}
