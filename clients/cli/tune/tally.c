#include "clients/cli/tune/tally.h"

#include "base/file.h"
#include "base/hash.h"

#include <fcntl.h>

/* Between updates, the search runs for this many times as long as one takes. */
enum { SEARCH_PER_UPDATE = 30 };

struct linkage tally_linkage(const struct tally *tally, struct snapshot *const *snapshots,
                             struct weight *total)
{
    size_t count = tally->search->module_count;
    struct object *objects = mem_alloc(count * sizeof *objects);
    for (size_t i = 0; i < count; i++)
        if (snapshots[i])
            objects[i] = snapshots[i]->object;
    struct linkage linkage = linkage_of(objects, count);
    *total = linkage_weigh(&linkage, objects, count);
    free(objects);
    return linkage;
}

static void note_survivor(void *survivors, const struct symbol *symbol)
{
    map_at(survivors, hash_text(0, symbol->name));
}

static void find_dead(struct tally *tally, struct snapshot *const *snapshots,
                      const struct map *survivors)
{
    struct map *dead = &tally->search->experience.prices.dead;
    bool is_stripped = true;
    map_free(dead);
    for (size_t i = 0; i < tally->search->module_count; i++) {
        for (size_t f = 0; snapshots[i] && f < snapshots[i]->function_count; f++) {
            const struct function *function = &snapshots[i]->functions[f];
            if (function->is_emitted && map_find(survivors, function->hash))
                is_stripped = false;
            else if (function->is_emitted)
                map_at(dead, function->hash);
        }
    }
    if (is_stripped)
        map_free(dead);
}

static bool link_for_real(struct tally *tally, struct snapshot *const *snapshots,
                          struct weight *size, struct err *err)
{
    char *dir = file_resolve(tally->pool->scratch.dir, "link");
    uint64_t start = clock_millis();
    struct buf bytes = {0};
    struct object linked = {0};
    struct map survivors = {0};
    bool ok = file_make_dirs(dir, 0700, err) &&
              tally->workload->link(tally->workload, snapshots, dir, tally->pool->requests, &bytes,
                                    err) &&
              object_survey(&linked, &bytes, note_survivor, &survivors, err);
    *size = linkage_total(&linked, 1);
    if (ok)
        find_dead(tally, snapshots, &survivors);
    tally->link_ms = tally->link_ms ? tally->link_ms : clock_millis() - start + 1;
    file_remove(AT_FDCWD, dir);
    map_free(&survivors);
    object_free(&linked);
    buf_free(&bytes);
    free(dir);
    return ok;
}

static bool weigh(struct tally *tally, struct snapshot *const *snapshots, struct weight *size,
                  struct err *err)
{
    struct prices *prices = &tally->search->experience.prices;
    uint64_t start = clock_millis();
    linkage_free(&prices->linkage);
    prices->linkage = tally_linkage(tally, snapshots, size);
    bool ok = !tally->workload->link || link_for_real(tally, snapshots, size, err);
    for (size_t i = 0; i < tally->search->module_count; i++)
        if (snapshots[i])
            tally->search->modules[i].bytes = fmax(0, snapshot_price(prices, i, snapshots[i]));
    tally->next_ms = clock_millis() + SEARCH_PER_UPDATE * (clock_millis() - start);
    return ok;
}

static double cost_of(const struct tally *tally, struct weight size)
{
    return objective_cost(tally->search->experience.prices.objective, size);
}

static void mark_curve(struct tally *tally)
{
    tally->curve = mem_grow(tally->curve, tally->curve_count, sizeof *tally->curve);
    tally->curve[tally->curve_count++] = (struct point){
        (double)(clock_millis() - tally->budget->started_ms) / 1000,
        100 * (double)(tally->plain.code - tally->best.code) / fmax((double)tally->plain.code, 1)};
}

/* Whatever the weight of data, neither the code nor the whole may grow. */
static void keep_if_best(struct tally *tally, struct snapshot *const *snapshots, struct weight size)
{
    if (cost_of(tally, size) >= cost_of(tally, tally->best) || size.code > tally->plain.code ||
        weight_total(size) >= weight_total(tally->plain))
        return;
    tally->best = size;
    for (size_t i = 0; i < tally->search->module_count; i++)
        if (snapshots[i])
            snapshot_replace(&tally->bests[i], snapshots[i]);
    mark_curve(tally);
}

bool tally_open(struct tally *tally, struct err *err)
{
    size_t count = tally->search->module_count;
    tally->plains = mem_alloc(count * sizeof(struct snapshot *));
    tally->bests = mem_alloc(count * sizeof(struct snapshot *));
    for (size_t i = 0; i < count; i++)
        if ((tally->plains[i] = tally->search->modules[i].plain))
            tally->bests[i] = snapshot_hold(tally->plains[i]);
    bool ok = weigh(tally, tally->plains, &tally->plain, err);
    tally->best = tally->plain;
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
        if (tuned == tally->plains[i])
            continue;
        snapshots[i] = tally->plains[i];
        if (!weigh(tally, snapshots, &without, err))
            return false;
        keep_if_best(tally, snapshots, without);
        if (cost_of(tally, without) < cost_of(tally, size))
            size = without;
        else
            snapshots[i] = tuned;
    }
    return true;
}

static bool update(struct tally *tally, bool backs_off, struct err *err)
{
    struct search *search = tally->search;
    struct snapshot **snapshots = mem_alloc(search->module_count * sizeof(struct snapshot *));
    struct weight size;
    for (size_t i = 0; i < search->module_count; i++)
        snapshots[i] = search->modules[i].confirmed;
    search->has_news = false;
    bool ok = weigh(tally, snapshots, &size, err);
    if (ok)
        keep_if_best(tally, snapshots, size);
    ok = ok && (!backs_off || back_off(tally, snapshots, size, err));
    free(snapshots);
    return ok;
}

bool tally_update(struct tally *tally, struct err *err)
{
    return update(tally, false, err);
}

bool tally_finish(struct tally *tally, struct err *err)
{
    bool ok = update(tally, tally->workload->link, err);
    mark_curve(tally);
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
    for (size_t i = 0; tally->bests && i < tally->search->module_count; i++)
        snapshot_release(tally->bests[i]);
    free(tally->plains);
    free(tally->bests);
    free(tally->curve);
}
