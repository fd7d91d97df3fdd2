#include "tuner/trial/hints.h"

#include "base/file.h"
#include "driver/compiler/gcc.h"
#include "driver/system/parallel.h"
#include "tuner/trial/relink.h"

#include <stdatomic.h>

enum change { SECTIONS = 1, LTO = 2, RELAX = 4 };

struct rebuild {
    const struct build_workload *work;
    unsigned changes;
    const char *dir;
    int cancel;
    struct buf *objects; /* for each unit */
    atomic_bool has_failed;
};

static void compile_unit(void *owner, size_t index)
{
    enum { TIMEOUT_MS = 3600 * 1000 };
    struct rebuild *rebuild = owner;
    const struct unit *unit = &rebuild->work->units[index];
    char *output = mem_format("%s/%zu.o", rebuild->dir, index);
    struct strv argv = {0};
    struct buf said = {0};
    struct err err;
    gcc_add_harmless(&argv, &unit->argv);
    if (rebuild->changes & SECTIONS)
        STRV_ADD(&argv, "-ffunction-sections", "-fdata-sections");
    if (rebuild->changes & LTO)
        STRV_ADD(&argv, unit->compiler.gcc ? "-flto" : "-flto=full",
                 unit->compiler.gcc ? NULL : "-emit-llvm-bc");
    STRV_ADD(&argv, "-w", "-o", output);
    if (!process_run((struct process_setup){.argv = argv.items,
                                            .directory = unit_directory(unit),
                                            .own_group = true,
                                            .cancel = rebuild->cancel},
                     TIMEOUT_MS, &said, &err) ||
        !file_read(output, SIZE_MAX / 2, &rebuild->objects[index], &err))
        rebuild->has_failed = true;
    strv_free(&argv);
    buf_free(&said);
    free(output);
}

static void note_code(void *has_any, const struct target_function *function)
{
    *(bool *)has_any |= function->size > 0;
}

/* A script that does not say what to keep may lose it all. */
static bool has_kept_code(const struct buf *linked)
{
    bool has_any = false;
    target_each_function(linked, note_code, &has_any);
    return has_any;
}

/* 0 if it cannot be built so. */
static int64_t size_with(struct rebuild *rebuild, unsigned width)
{
    const struct build_workload *work = rebuild->work;
    const struct note *link = work->target->link;
    const struct buf **objects = mem_alloc(work->pieces->count * sizeof(struct buf *));
    const uint32_t count = rebuild->changes == RELAX ? 0 : work->unit_count;
    struct relink relink = {0};
    struct buf said = {0}, linked = {0};
    struct err err;
    int64_t size = 0;
    rebuild->objects = mem_alloc(count * sizeof *rebuild->objects);
    parallel_each(count, width, compile_unit, rebuild);
    for (uint32_t i = 0; i < count; i++)
        objects[work->units[i].piece - work->pieces->all] = &rebuild->objects[i];
    if (!rebuild->has_failed &&
        relink_prepare(&relink, work->target, work->pieces, objects, false, rebuild->dir, &err)) {
        if (rebuild->changes & SECTIONS) {
            relink_tell_linker(&relink, link, "--gc-sections");
            STRV_ADD(&relink.argv, link->is_gcc ? "-ffunction-sections" : NULL, "-fdata-sections");
        }
        STRV_ADD(&relink.argv, rebuild->changes & LTO ? "-flto" : NULL);
        STRV_ADD(&relink.argv, rebuild->changes & RELAX ? "-mrelax" : NULL);
        if (relink_run(&relink, work->target, rebuild->cancel, &said, &linked, &err) &&
            has_kept_code(&linked))
            target_size(&linked, "", work->about.measure, &size, &err);
    }
    for (uint32_t i = 0; i < count; i++)
        buf_free(&rebuild->objects[i]);
    relink_free(&relink);
    buf_free(&said);
    buf_free(&linked);
    free(rebuild->objects);
    free(objects);
    return size;
}

static unsigned changes_left(const struct build_workload *work)
{
    const struct strv *words = &work->target->link->words;
    bool has_sections =
        strv_contains(words, "--gc-sections") || strv_contains(words, "-gc-sections");
    for (uint32_t i = 0; i < work->unit_count; i++)
        has_sections &= strv_contains(&work->units[i].argv, "-ffunction-sections") &&
                        strv_contains(&work->units[i].argv, "-fdata-sections");
    const bool may_relax = work->target->link->is_gcc && kind_is_ruled_out("-mmcu=*", words) &&
                           !kind_is_ruled_out("-m*relax|-*-relax", words);
    return (has_sections ? 0 : SECTIONS) | (work->workload.mode == WORKLOAD_WHOLE ? 0 : LTO) |
           (may_relax ? RELAX : 0);
}

struct hints hints_measure(const struct build_workload *work, int64_t plain, size_t most,
                           const char *dir, unsigned width, int cancel)
{
    static const unsigned tries[MOST_HINTS] = {LTO, SECTIONS, SECTIONS | LTO, RELAX};
    const unsigned left = changes_left(work);
    struct hints hints = {0};
    for (const unsigned *changes = tries; most && changes < tries + MOST_HINTS; changes++) {
        if (*changes & ~left)
            continue;
        most--;
        const int64_t size = size_with(&(struct rebuild){work, *changes, dir, cancel}, width);
        if (!size || size >= plain)
            continue;
        struct flag_hint *hint = &hints.items[hints.count++];
        snprintf(hint->flags, sizeof hint->flags, "%s%s%s", *changes & LTO ? " -flto" : "",
                 *changes & SECTIONS ? " -ffunction-sections -fdata-sections -Wl,--gc-sections"
                                     : "",
                 *changes & RELAX ? " -mrelax" : "");
        hint->saving = plain - size;
    }
    return hints;
}
