/* Firmware's regions: what the link has, which of them are the goal, whether tuning can help, and
 * what else would. */
#include "base/file.h"
#include "base/text.h"
#include "driver/system/say.h"
#include "tuner/binary/demangle.h"
#include "tuner/capture/regions.h"
#include "tuner/report/page.h"
#include "tuner/session/session.h"
#include "tuner/trial/relink.h"

#include <inttypes.h>

static bool link_with(struct session *session, const struct target *target, const char *option,
                      struct buf *said, struct buf *linked, struct err *err)
{
    struct relink relink;
    const struct path dir = file_in(session->scratch.dir, target->has_own_regions ? "own" : "wide");
    bool ok = relink_prepare(&relink, target, &session->pieces, NULL, false, dir.text, err);
    relink_tell_linker(&relink, target->link, option);
    ok = ok && relink_run(&relink, target, session->build.cancel, said, linked, err);
    relink_free(&relink);
    return ok;
}

/* The linker itself says, as a script may work its regions out in any way. */
static bool read_memory(struct session *session, struct buf *linked, struct err *err)
{
    struct memory *memory = &session->memory;
    struct target own = session->target;
    struct buf said = {0}, script = {0};
    const struct path path = file_in(session->scratch.dir, "origins.ld");
    own.has_own_regions = true;
    if (own.link)
        link_with(session, &own, MEMORY_USAGE_OPTION, &said, linked, err);
    memory_read_usage(memory, buf_text(&said));
    memory_ask_origins(memory, &script);
    buf_clear(linked);
    bool ok = memory->count
                  ? file_replace(path.text, script.data, script.size, err) &&
                        link_with(session, &session->target, path.text, &said, linked, err)
                  : FAIL(err, "its linker names no region of memory (that takes a script "
                              "with MEMORY, and GNU ld 2.26 or lld 17)");
    if (ok)
        memory_locate(memory, linked);
    else
        memory_free(memory);
    buf_free(&script);
    buf_free(&said);
    return ok;
}

static bool choose_goals(struct memory *memory, const char *named, struct err *err)
{
    struct strv names = {0};
    for (struct region *one = memory->regions; one < memory->regions + memory->count; one++) {
        one->is_goal = one->plain > one->length || (named && !strcmp(named, one->name));
        strv_add(&names, one->name);
        if (one->plain > one->length)
            say("%s overflows by %" PRId64 " bytes, so it is the goal", one->name,
                one->plain - one->length);
    }
    bool ok = !named || strv_contains(&names, named) ||
              FAIL(err, "there is no region \"%s\"%s", named,
                   text_hint(named, (const char *const *)names.items).text);
    strv_free(&names);
    return ok;
}

struct census {
    struct row *rows; /* of the symbols in the region */
    size_t count;
    int64_t code;
    struct map *inside;
};

static void count_symbol(void *owner, const struct resident *symbol, bool is_within)
{
    struct census *census = owner;
    if (is_within)
        MEM_PUSH(census->rows, census->count) = (struct row){intern(symbol->name), symbol->size};
    if (!symbol->is_function)
        return;
    census->code += is_within ? symbol->size : 0;
    *map_at(census->inside, stem_hash(symbol->name)) |= is_within;
}

static void note_placed(void *placed, const struct resident *symbol, bool is_within)
{
    if (is_within && symbol->is_function && !text_starts(symbol->section, ".text"))
        map_at(placed, stem_hash(symbol->name));
}

static void say_largest(const struct region *region, struct row *rows, size_t count)
{
    enum { MOST_NAMED = 10 };
    rows_sort(rows, count);
    if (count)
        say("the largest symbols in %s are:", region->name);
    for (size_t i = 0; i < count && i < MOST_NAMED; i++) {
        char *name = demangle(rows[i].name);
        say("%9" PRId64 "  %s", rows[i].before, name);
        free(name);
    }
}

/* Adds whether each function is in the region. */
static bool can_shrink(const struct region *region, const struct buf *linked, struct map *inside,
                       struct err *err)
{
    struct census census = {.inside = inside};
    const int64_t excess = region->plain - region->length;
    region_each_symbol(region, linked, count_symbol, &census);
    bool can = census.code > 0 && census.code > excess;
    if (!can)
        say_largest(region, census.rows, census.count);
    free(census.rows);
    return can ||
           (census.code ? FAIL(err,
                               "advice shrinks only code, and %s has %" PRId64
                               " bytes of that, so it cannot be made to fit",
                               region->name, census.code)
                        : FAIL(err, "advice shrinks only code, and %s has none", region->name));
}

/* The search leaves the functions of other regions alone, so all that it saves is in a goal. */
static bool aim_at_goals(struct session *session, const struct buf *linked, struct err *err)
{
    const struct memory *memory = &session->memory;
    struct map inside = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < memory->count; i++)
        ok = !memory->regions[i].is_goal || can_shrink(&memory->regions[i], linked, &inside, err);
    for (size_t i = 0; i < inside.capacity; i++)
        if (inside.slots[i].key && !inside.slots[i].value)
            map_at(&session->elsewhere, inside.slots[i].key);
    map_free(&inside);
    return ok;
}

bool session_find_regions(struct session *session, const struct advice_target *filed,
                          struct err *err)
{
    struct tuning *tuning = session->tuning;
    const struct note *link = session->target.link;
    struct buf linked = {0};
    if (!tuning->region && (tuning->region = advice_setting(filed, "region")))
        say("resuming with the file's --region of %s", tuning->region);
    if (tuning->region && !strcmp(tuning->region, "none"))
        tuning->region = NULL;
    if (tuning->region && speed_has_aims(&session->speed))
        return FAIL(err, "--region is for the goal of size, with no --max-slowdown");
    if (!tuning->region && !(link && (link->has_failed || regions_are_there(link))))
        return true;
    bool ok = read_memory(session, &linked, err)
                  ? choose_goals(&session->memory, tuning->region, err) &&
                        aim_at_goals(session, &linked, err)
                  : !tuning->region || FAIL_WITHIN(err, "--region %s", tuning->region);
    /* Rules that an earlier goal has brought stay in play. */
    for (size_t i = 0; i < session->memory.count; i++)
        if (session->memory.regions[i].is_goal || advice_setting(filed, "sections"))
            region_each_symbol(&session->memory.regions[i], &linked, note_placed, &session->placed);
    buf_free(&linked);
    return ok;
}

void session_find_hints(struct session *session)
{
    enum { BUDGET_PER_HINTS = 8 };
    struct tuner *tuner = &session->tuning->tuner;
    const double builds =
        budget_left_ms(&tuner->budget) / BUDGET_PER_HINTS / (double)(session->build.build_ms + 1);
    const struct path dir = file_in(session->scratch.dir, "hints");
    if (!session->target.link || !regions_are_there(session->target.link) || builds < 1 ||
        !file_make_dirs(dir.text, 0700, &(struct err){""}))
        return;
    say_progress("measuring what other flags would save");
    session->tuning->report.hints =
        hints_measure(&session->work, tuner->tally.plain.code, (size_t)builds, dir.text,
                      tuner->budget.width, session->build.cancel);
}

/* Arduino's platform.local.txt can give options to the link, but not to one source. */
void session_suit_arduino(struct session *session)
{
    struct build_workload *work = &session->work;
    if (work->workload.mode != WORKLOAD_WHOLE ||
        !text_ends(session->target.link->output, ARDUINO_SUFFIX))
        return;
    for (uint32_t i = 0; i < work->unit_count; i++)
        work->units[i].stays_plain = true;
}
