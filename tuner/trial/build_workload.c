#include "tuner/trial/build_workload.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/list.h"
#include "driver/compiler/identify.h"
#include "driver/compiler/request.h"
#include "driver/system/parallel.h"
#include "driver/system/say.h"
#include "tuner/capture/stages.h"
#include "tuner/trial/origins.h"
#include "tuner/trial/relink.h"
#include "tuner/trial/weighing.h"

static struct build_workload *owner_of(const struct workload *workload)
{
    return OWNER(workload, struct build_workload, workload);
}

static size_t piece_of(const struct build_workload *work, size_t unit)
{
    return (size_t)(work->units[unit].piece - work->pieces->all);
}

static bool run_apart(const struct workload *workload, struct runner *runner, struct trial *trial)
{
    struct build_workload *work = owner_of(workload);
    return unit_compile(&work->units[trial->module], 0, false, trial, runner,
                        &trial->snapshot->bytes) &&
           weigh_object(trial->snapshot, work->unwinding, &trial->failure);
}

static bool link_apart(const struct workload *workload, struct snapshot *const *snapshots,
                       const char *dir, int cancel, struct buf *linked, struct err *err)
{
    const struct build_workload *work = owner_of(workload);
    const struct buf **objects = mem_alloc(work->pieces->count * sizeof(struct buf *));
    const struct note *link = work->target->link;
    struct relink relink = {0};
    struct buf said = {0};
    for (size_t i = 0; i < work->unit_count; i++)
        objects[piece_of(work, i)] = snapshots[i] ? &snapshots[i]->bytes : NULL;
    bool ok = !link
                  ? relink_library(work->pieces, objects, dir, linked, err)
                  : relink_prepare(&relink, work->target, work->pieces, objects, false, dir, err) &&
                        relink_run(&relink, work->target, cancel, &said, linked, err);
    relink_free(&relink);
    buf_free(&said);
    free(objects);
    return ok || FAIL_WITHIN(err, "cannot link %s again", work->about.name);
}

static bool link_whole(const struct build_workload *work, struct relink *relink,
                       struct runner *runner, struct trial *trial)
{
    struct compile link;
    struct buf ignored = {0};
    /* A fork would have none of lld's other threads. */
    if (work->link.has_lld)
        relink_tell_linker(relink, work->target->link, "--threads=1");
    compile_read(&link, relink->argv.items, relink->directory);
    link.reading.is_lto = link.reading.only_links = true;
    compile_borrow(&link, &work->link.compiler);
    link.link_lack = work->link.link_lack;
    link.has_lld = work->link.has_lld;
    link.user_flags = &work->user_flags;
    link.stays_plain = work->is_link_plain;
    link.environment = work->target->link->environment.items;
    bool ok = trial_offer(trial, runner, work->unit_count, &link, &ignored);
    /* A link of some functions leaves their object, and then fails for want of the others. */
    if (!trial_was_focused(trial))
        ok = ok && relink_collect(relink, work->target, buf_text(&runner->said),
                                  &trial->snapshot->bytes, &trial->failure);
    else if ((ok |= !trial->was_stopped && relink_has_generated(relink)))
        trial->failure = (struct err){""};
    compile_free(&link);
    buf_free(&ignored);
    return ok;
}

static bool link_with_gcc(struct build_workload *work, const struct relink *relink,
                          const struct buf *own, struct runner *runner, struct trial *trial)
{
    const struct gcc_job job = {&work->link.compiler,    relink->argv.items,
                                relink->directory,       work->target->link->environment.items,
                                &work->history,          &work->user_flags,
                                work->is_link_plain,     {.flags = &work->target->link->flags},
                                .linked = relink->output};
    bool ok = gcc_job_run(&job, trial, runner, work->unit_count, &trial->snapshot->bytes) &&
              relink_is_sound(work->target, buf_text(&runner->said), &trial->failure) &&
              weigh_by_symbols(trial->snapshot, work->about.measure, &trial->failure);
    origins_find(trial->snapshot, own, work->unit_count);
    return ok;
}

static bool warm(struct build_workload *work, struct runner *runner, struct trial *trial)
{
    trial->snapshot->is_real = true;
    return unit_compile(&work->units[trial->warms - 1], trial->warms - 1, true, trial, runner,
                        &trial->snapshot->bytes);
}

static bool run_whole(const struct workload *workload, struct runner *runner, struct trial *trial)
{
    struct build_workload *work = owner_of(workload);
    if (trial->warms)
        return warm(work, runner, trial);
    struct snapshot *snapshot = trial->snapshot;
    struct buf *own = mem_alloc(work->unit_count * sizeof *own);
    const struct buf **objects = mem_alloc(work->pieces->count * sizeof(struct buf *));
    struct relink relink = {0};
    bool ok = true;
    /* Trials that run at once often need the same compiles, and from both ends they share them. */
    for (uint32_t done = 0; ok && done < work->unit_count; done++) {
        uint32_t i = runner->number % 2 ? work->unit_count - 1 - done : done;
        ok = unit_compile(&work->units[i], i, true, trial, runner, &own[i]);
        objects[piece_of(work, i)] = &own[i];
    }
    uint64_t started_ms = clock_millis();
    ok = ok &&
         relink_prepare(&relink, work->target, work->pieces, objects, true, runner->dir,
                        &trial->failure) &&
         (work->link.compiler.gcc ? link_with_gcc(work, &relink, own, runner, trial)
                                  : link_whole(work, &relink, runner, trial) &&
                                        relink_weigh(trial, own, work->unit_count, relink.objects,
                                                     work->unwinding, work->about.measure));
    snapshot->early_units = work->unit_count;
    snapshot->link_millis = clock_millis() - started_ms + trial->lap.spared_ms + 1;
    snapshot->millis += snapshot->link_millis;
    snapshot->mark = (struct advice_mark){0};
    snapshot->call_count = 0;
    for (uint32_t i = 0; i < work->unit_count; i++)
        buf_free(&own[i]);
    relink_free(&relink);
    free(objects);
    free(own);
    return ok;
}

struct preparation {
    struct build_workload *work;
    const char *dir;
    int cancel;
};

static void prepare_unit(void *owner, size_t index)
{
    const struct preparation *preparation = owner;
    char *bitcode = mem_format("%s/%zu.bc", preparation->dir, index);
    if (!file_is_readable(preparation->cancel))
        unit_prepare(&preparation->work->units[index], bitcode);
    free(bitcode);
}

static bool prepare_units(struct preparation *preparation, unsigned width, struct err *err)
{
    struct build_workload *work = preparation->work;
    const struct pieces *pieces = work->pieces;
    work->units = mem_alloc(pieces->used_count * sizeof *work->units);
    for (uint32_t i = 0; i < pieces->used_count; i++)
        work->units[i].piece = &pieces->all[pieces->used[i]];
    parallel_each(pieces->used_count, width, prepare_unit, preparation);
    bool ok =
        !file_is_readable(preparation->cancel) || FAIL(err, "interrupted, with nothing written");
    for (struct unit *unit = work->units; unit < work->units + pieces->used_count; unit++) {
        if (unit->argv.count) {
            work->units[work->unit_count++] = *unit;
            continue;
        }
        if (ok && process_blames_machine(unit->failure.text))
            ok = FAIL(err, "%s: %s", unit->piece->path, unit->failure.text);
        else if (ok)
            say("leaving out %s: %s", unit->piece->path, unit->failure.text);
        unit_free(unit);
    }
    return ok && (work->unit_count || pieces->link_compiles ||
                  FAIL(err, "none of the sources of %s compiles again", work->about.name));
}

static void gather_flags(struct build_workload *work)
{
    struct map seen = {0};
    for (uint32_t i = 0; i <= work->unit_count; i++) {
        const struct note *note =
            i < work->unit_count ? work->units[i].piece->note : work->target->link;
        for (size_t k = 0; note && k < note->flags.count; k++)
            if (!(*map_at(&seen, hash_text(0, note->flags.items[k])))++)
                strv_add(&work->user_flags, note->flags.items[k]);
    }
    map_free(&seen);
}

static bool read_link(struct build_workload *work, struct err *err)
{
    const struct note *note = work->target->link;
    struct compile *link = &work->link;
    strv_add(&work->link_argv, note->compiler);
    strv_extend(&work->link_argv, note->words.items + 1);
    /* The driver is asked about this command, and the build may have deleted its inputs. */
    for (size_t i = 1; i < work->link_argv.count; i++)
        for (size_t k = 0; k + 1 < note->inputs.count; k += 2)
            if (!strcmp(work->link_argv.items[i], note->inputs.items[k]))
                mem_replace(&work->link_argv.items[i], note->inputs.items[k + 1]);
    compile_read(link, work->link_argv.items, note->directory);
    link->reading.is_lto = link->reading.only_links = true;
    if (!compile_identify(link, err))
        return false;
    compile_check_link(link);
    workload_note_kinds(&work->workload, link);
    return true;
}

static uint64_t digest(const struct workload *workload, size_t module)
{
    const struct build_workload *work = owner_of(workload);
    if (workload->mode == WORKLOAD_COMPILES)
        return unit_digest(&work->units[module]);
    uint64_t hash = strv_hash(0, &work->target->link->words);
    for (uint32_t i = 0; i < work->unit_count; i++)
        hash += unit_digest(&work->units[i]) * (2 * i + 1);
    for (const struct input *input = work->pieces->inputs.items;
         input < work->pieces->inputs.items + work->pieces->inputs.count; input++)
        hash = hash_bytes(hash, input->bytes.data, input->bytes.size);
    return hash;
}

static void list_modules(struct build_workload *work, bool is_whole)
{
    struct workload *workload = &work->workload;
    struct workload_unit *units = mem_alloc((work->unit_count + 1) * sizeof *units);
    workload->modules = mem_alloc((work->unit_count + 1) * sizeof *workload->modules);
    workload->module_count = is_whole ? 1 : work->unit_count;
    workload->compiler = work->unit_count ? &work->units[0].compiler : &work->link.compiler;
    workload->mode = is_whole ? WORKLOAD_WHOLE : WORKLOAD_COMPILES;
    workload->run = is_whole ? run_whole : run_apart;
    for (uint32_t i = 0; i < work->unit_count; i++) {
        const struct piece *piece = work->units[i].piece;
        const struct compile compile = compile_by(&work->units[i].compiler);
        units[i] = (struct workload_unit){piece->path, piece->output};
        workload->modules[i] = (struct workload_module){piece->path, &units[i], 1};
        workload_note_kinds(&work->workload, &compile);
    }
    if (is_whole) {
        units[work->unit_count].path = file_tidy(NULL, work->target->link->output);
        workload->modules[0] =
            (struct workload_module){work->about.name, units, work->unit_count + 1};
    }
}

bool build_workload_open(struct build_workload *work, const struct target *target,
                         const struct pieces *pieces, const char *dir, unsigned width, int cancel,
                         struct err *err)
{
    *work = (struct build_workload){
        {.digest = digest, .link = link_apart, .target = &work->about},
        .about = {text_basename(target->path), target->measure, target->plain},
        .target = target,
        .pieces = pieces};
    struct buf linked = {0};
    bool is_whole = pieces->link_compiles;
    for (uint32_t i = 0; i < pieces->used_count; i++)
        is_whole |= pieces->all[pieces->used[i]].is_for_lto;
    if (target->link && target->link->linked)
        file_read(target->link->linked, SIZE_MAX / 2, &linked, err);
    work->unwinding = unwinding_of(&linked);
    buf_free(&linked);
    if (is_whole && !target->link)
        return FAIL(
            err, "%s is built for LTO, so its size depends on the link that takes it (tune that)",
            work->about.name);
    if (!prepare_units(&(struct preparation){work, dir, cancel}, width, err))
        return false;
    gather_flags(work);
    if (is_whole && !read_link(work, err))
        return false;
    list_modules(work, is_whole);
    return true;
}

void build_workload_fix(struct build_workload *work, uint32_t unit, const struct map *rules)
{
    unit_fix(&work->units[unit], rules);
    work->workload.modules[0].units[unit].is_fixed = true;
    work->about.has_fixed_rules |= rules->count > 0;
}

const struct note *build_workload_align_stages(struct build_workload *work,
                                               const struct journal *journal)
{
    bool *is_apart = mem_alloc(work->pieces->count * sizeof *is_apart);
    const struct note *stage = stages_find(journal, work->pieces, work->target->link, is_apart);
    bool matters = work->is_link_plain = stage && work->workload.mode == WORKLOAD_WHOLE;
    for (uint32_t i = 0; i < work->unit_count; i++)
        matters |= work->units[i].stays_plain = is_apart[piece_of(work, i)];
    free(is_apart);
    return matters ? stage : NULL;
}

void build_workload_use_sources(struct build_workload *work)
{
    for (uint32_t i = 0; i < work->unit_count; i++)
        unit_use_source(&work->units[i]);
}

void build_workload_free(struct build_workload *work)
{
    for (uint32_t i = 0; i < work->unit_count; i++)
        unit_free(&work->units[i]);
    if (work->workload.modules) {
        free(work->workload.modules[0].units[work->unit_count].path);
        free(work->workload.modules[0].units);
    }
    free(work->workload.modules);
    free(work->units);
    gcc_history_free(&work->history);
    compile_free(&work->link);
    strv_free(&work->link_argv);
    strv_free(&work->user_flags);
}
