#include "tuner/engine/tally.h"

#include "base/file.h"
#include "base/hash.h"

#include <fcntl.h>

/* Between updates, the search runs for this many times as long as one takes. */
enum { SEARCH_PER_UPDATE = 30 };

static void note_survivor(void *survivors, const struct target_function *function)
{
    *map_at(survivors, hash_text(0, function->name)) = function->place;
}

#define EACH_EMITTED(tally, snapshots, function)                                                   \
    for (size_t i = 0; i < (tally)->search->module_count; i++)                                     \
        for (uint32_t f = 0; (snapshots)[i] && f < (snapshots)[i]->function_count; f++)            \
            for (const struct function *function = &(snapshots)[i]->functions[f];                  \
                 function && function->is_emitted; function = NULL)

static void find_dead(struct tally *tally, struct snapshot *const *snapshots,
                      const struct buf *linked)
{
    struct map *dead = &tally->size->dead, survivors = {0}, seen = {0}, sharers = {0};
    map_free(dead);
    target_each_function(linked, note_survivor, &survivors);
    EACH_EMITTED(tally, snapshots, function)
    {
        uint64_t place = map_get(&survivors, function->hash);
        if (place && !(*map_at(&seen, function->hash))++)
            ++*map_at(&sharers, place);
    }
    /* A link that has stripped its symbols tells nothing. */
    EACH_EMITTED(tally, snapshots, function)
    {
        uint64_t place = map_get(&survivors, function->hash);
        if (seen.count && (!place || map_get(&sharers, place) > 1))
            *map_at(dead, function->hash) = place ? (uint64_t)function->weight.code : 0;
    }
    map_free(&survivors);
    map_free(&seen);
    map_free(&sharers);
}

bool tally_link(const struct tally *tally, struct snapshot *const *snapshots, struct buf *linked,
                struct err *err)
{
    if (!workload_links_modules(tally->workload)) {
        if (snapshots[0])
            buf_append(linked, snapshots[0]->bytes.data, snapshots[0]->bytes.size);
        return true;
    }
    char *dir = file_resolve(tally->pool->scratch.dir, "link");
    bool ok =
        file_make_dirs(dir, 0700, err) &&
        tally->workload->link(tally->workload, snapshots, dir, tally->pool->requests, linked, err);
    file_remove(AT_FDCWD, dir);
    free(dir);
    return ok;
}

static bool link_for_real(struct tally *tally, struct snapshot *const *snapshots,
                          struct weight *size, struct err *err)
{
    const struct workload *workload = tally->workload;
    uint64_t start = clock_millis();
    struct buf *bytes = &tally->linked;
    struct object linked = {0};
    buf_clear(bytes);
    bool ok = tally_link(tally, snapshots, bytes, err) &&
              (workload_has_target(workload)
                   ? target_size(bytes, "", workload->target->measure, &linked.own.code, err)
                   : object_measure(&linked, bytes, err));
    *size = linkage_total(&linked, 1);
    if (ok)
        find_dead(tally, snapshots, bytes);
    tally->link_ms = tally->link_ms ? tally->link_ms : clock_millis() - start + 1;
    object_free(&linked);
    return ok;
}

bool tally_weigh(struct tally *tally, struct snapshot *const *snapshots, struct weight *size,
                 struct err *err)
{
    const struct prices *prices = &tally->search->experience.prices;
    uint64_t start = clock_millis();
    size_t count = tally->search->module_count;
    struct object *objects = mem_alloc(count * sizeof *objects);
    for (size_t i = 0; i < count; i++)
        objects[i] = snapshots[i] ? snapshots[i]->object : (struct object){0};
    linkage_free(&tally->size->linkage);
    tally->size->linkage = linkage_of(objects, count);
    *size = linkage_weigh(&tally->size->linkage, objects, count);
    free(objects);
    bool ok =
        !workload_links_modules(tally->workload) || link_for_real(tally, snapshots, size, err);
    tally->search->price = 0;
    for (size_t i = 0; i < tally->search->module_count; i++)
        if (snapshots[i])
            tally->search->price += tally->search->modules[i].price =
                fmax(0, snapshot_price(prices, i, snapshots[i]));
    tally->next_ms = clock_millis() + SEARCH_PER_UPDATE * (clock_millis() - start);
    return ok;
}

static double cost_of(const struct tally *tally, struct weight size)
{
    return weighting_cost(tally->size->weighting, size);
}

static void mark_curve(struct tally *tally)
{
    MEM_PUSH(tally->curve, tally->curve_count) = (struct point){
        (double)(clock_millis() - tally->budget->started_ms) / 1000,
        100 * (double)(tally->plain.code - tally->best.code) / fmax((double)tally->plain.code, 1)};
}

void tally_impose(struct tally *tally, struct snapshot *const *snapshots, struct weight size)
{
    tally->best = size;
    for (size_t i = 0; i < tally->search->module_count; i++)
        if (snapshots[i])
            snapshot_replace(&tally->bests[i], snapshots[i]);
    mark_curve(tally);
}

bool tally_check(const struct tally *tally, struct snapshot *const *snapshots,
                 struct faults *faults, struct err *err)
{
    struct buf linked = {0};
    *faults = (struct faults){0};
    bool ok = tally_link(tally, snapshots, &linked, err) &&
              guarding_check(tally->guarding, NULL, &linked, faults, err);
    buf_free(&linked);
    return ok;
}

static bool keeps_constraints(struct tally *tally, struct snapshot *const *snapshots)
{
    const struct workload *workload = tally->workload;
    const struct memory *memory = workload_has_target(workload) ? workload->target->memory : NULL;
    if (memory && !memory_has_room(memory, workload->mode == WORKLOAD_WHOLE ? &snapshots[0]->bytes
                                                                            : &tally->linked))
        return false;
    uint64_t start = clock_millis();
    bool holds = search_allows(tally->search, snapshots,
                               tally->workload->mode == WORKLOAD_COMPILES ? &tally->linked : NULL);
    tally->next_ms += SEARCH_PER_UPDATE * (clock_millis() - start);
    return holds;
}

/* Whatever the weight of data, neither the code nor the whole may grow. It follows tally_weigh. */
static void keep_if_best(struct tally *tally, struct snapshot *const *snapshots, struct weight size)
{
    if (cost_of(tally, size) < cost_of(tally, tally->best) && size.code <= tally->untuned.code &&
        weight_total(size) < weight_total(tally->untuned) && keeps_constraints(tally, snapshots))
        tally_impose(tally, snapshots, size);
}

/* At the end there is no time to compile again, so a module that is to blame goes back as a whole.
 */
static bool take_back_refused(const struct tally *tally, struct snapshot **snapshots)
{
    bool has_any = false;
    for (size_t i = 0; i < tally->search->module_count; i++) {
        struct snapshot *plain = tally->search->modules[i].plain;
        if (!snapshots[i] || snapshots[i] == plain || !snapshot_is_refused(snapshots[i]))
            continue;
        snapshots[i] = snapshot_is_refused(tally->bests[i]) ? plain : tally->bests[i];
        has_any = true;
    }
    return has_any;
}

bool tally_open(struct tally *tally, struct err *err)
{
    size_t count = tally->search->module_count;
    tally->plains = mem_alloc(count * sizeof(struct snapshot *));
    tally->bests = mem_alloc(count * sizeof(struct snapshot *));
    for (size_t i = 0; i < count; i++)
        if ((tally->plains[i] = tally->search->modules[i].plain))
            tally->bests[i] = snapshot_hold(snapshot_hold(tally->plains[i]));
    bool ok = tally_weigh(tally, tally->plains, &tally->untuned, err) &&
              (tally->workload->mode != WORKLOAD_COMPILES ||
               guarding_begin(tally->guarding, &tally->linked, err));
    tally->best = tally->plain = tally->untuned;
    if (workload_has_target(tally->workload) && tally->workload->target->plain)
        tally->plain.code = tally->workload->target->plain;
    mark_curve(tally);
    return ok;
}

static bool back_off(struct tally *tally, struct snapshot **snapshots, struct weight size,
                     struct err *err)
{
    uint64_t deadline = clock_millis() + tally_reserve(tally);
    for (size_t i = 0; i < tally->search->module_count && clock_millis() < deadline; i++) {
        struct snapshot *tuned = snapshots[i];
        struct weight without;
        if (tuned == tally->search->modules[i].plain)
            continue;
        snapshots[i] = tally->search->modules[i].plain;
        if (!tally_weigh(tally, snapshots, &without, err))
            return false;
        keep_if_best(tally, snapshots, without);
        if (cost_of(tally, without) < cost_of(tally, size))
            size = without;
        else
            snapshots[i] = tuned;
    }
    return true;
}

bool tally_update(struct tally *tally, bool is_last, struct err *err)
{
    bool backs_off = is_last && workload_links_modules(tally->workload);
    struct search *search = tally->search;
    struct snapshot **snapshots = mem_alloc(search->module_count * sizeof(struct snapshot *));
    struct weight size;
    for (size_t i = 0; i < search->module_count; i++)
        snapshots[i] = search->modules[i].confirmed;
    search->has_news = false;
    bool ok;
    do {
        if ((ok = tally_weigh(tally, snapshots, &size, err)))
            keep_if_best(tally, snapshots, size);
    } while (ok && backs_off && take_back_refused(tally, snapshots));
    ok = ok && (!backs_off || back_off(tally, snapshots, size, err));
    search_drop_refused(search);
    if (is_last)
        mark_curve(tally);
    free(snapshots);
    return ok;
}

uint64_t tally_reserve(const struct tally *tally)
{
    uint64_t wanted = tally->link_ms * (tally->search->module_count + 1);
    uint64_t most = (tally->budget->deadline_ms - tally->budget->started_ms) / 10;
    return wanted < most ? wanted : most;
}

void tally_free(struct tally *tally)
{
    for (size_t i = 0; tally->bests && i < tally->search->module_count; i++) {
        snapshot_release(tally->plains[i]);
        snapshot_release(tally->bests[i]);
    }
    free(tally->plains);
    free(tally->bests);
    free(tally->curve);
    buf_free(&tally->linked);
}
