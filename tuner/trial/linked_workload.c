#include "tuner/trial/linked_workload.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/text.h"
#include "driver/compiler/gnu_options.h"
#include "driver/compiler/request.h"
#include "driver/system/cache.h"
#include "tuner/trial/relink.h"

#include <fcntl.h>

enum { COMPILE_TIMEOUT_MS = 3600 * 1000 };

struct symbols {
    struct strv defined;
    struct map used;
};

/* The module's own command, on another input and with more options. */
static bool compile_with(const struct strv *command, const char *const *options, const char *input,
                         uint64_t stamp, struct buf *output, struct err *err)
{
    struct strv argv = {0};
    uint64_t key = hash_text(stamp, *options);
    if (cache_get("for-lto", key, output))
        return true;
    for (size_t i = 0; i + 1 < command->count; i++)
        if (strcmp(command->items[i], "-emit-obj") != 0)
            strv_add(&argv, command->items[i]);
    strv_extend(&argv, (char *const *)options);
    strv_add(&argv, input);
    bool ok =
        process_output((struct process_setup){.argv = argv.items}, COMPILE_TIMEOUT_MS, output, err);
    if (ok)
        cache_put("for-lto", key, output->data, output->size);
    strv_free(&argv);
    return ok;
}

static void note_symbols(struct symbols *symbols, const struct buf *object)
{
    struct elf elf;
    for (size_t i = 1, count = elf_open(&elf, object) ? elf.symbol_count : 0; i < count; i++) {
        struct elf_symbol symbol = elf_symbol(&elf, i);
        if (!symbol.section)
            map_at(&symbols->used, hash_text(0, symbol.name));
        else if (symbol.type == STT_FUNC && !symbol.is_local && !symbol.is_weak)
            strv_add(&symbols->defined, symbol.name);
    }
    elf_close(&elf);
}

/* The link is for the first module's target, and at its level. */
static bool begin_command(struct strv *argv, const struct strv *command, struct err *err)
{
    const char *level = gnu_level(command);
    size_t at = 0;
    while (at + 1 < command->count && strcmp(command->items[at], "-triple") != 0)
        at++;
    if (at + 1 == command->count)
        return FAIL(err, "its command does not name a -triple");
    STRV_ADD(
        argv, command->items[0], "-target", command->items[at + 1], level ? level : "-O0",
        strv_contains(command, "-pic-level") ? "-pie" : "-no-pie", "-flto", "-fuse-ld=lld",
        "-nostdlib", "-ffunction-sections", "-fdata-sections", "-Qunused-arguments",
        "-Wl,--gc-sections,--icf=all,--unresolved-symbols=ignore-all,-z,muldefs,-z,notext,-e,0",
        "-Wl,--noinhibit-exec,--strip-debug,--threads=1");
    return true;
}

/* Its symbols are read from a quick compile of its bitcode. */
static bool add_module(struct linked_workload *work, const struct corpus *corpus, size_t module,
                       const char *path, struct symbols *symbols, struct err *err)
{
    struct strv command = {0};
    struct buf bitcode = {0}, object = {0};
    uint64_t stamp = corpus_stamp(corpus, module);
    bool ok = corpus_command(corpus, module, NULL, &command, err) &&
              (work->argv.count || begin_command(&work->argv, &command, err)) &&
              compile_with(&command, NAMES("-emit-llvm-bc", "-flto=full", "-flto-unit"),
                           command.items[command.count - 1], stamp, &bitcode, err) &&
              file_replace(path, bitcode.data, bitcode.size, err) &&
              compile_with(&command, NAMES("-emit-obj", "-O0", "-disable-llvm-passes"), path, stamp,
                           &object, err);
    note_symbols(symbols, &object);
    strv_add(&work->argv, path);
    buf_free(&bitcode);
    buf_free(&object);
    strv_free(&command);
    return ok || FAIL_WITHIN(err, "%s", corpus->modules.items[module]);
}

static bool run(const struct workload *workload, struct runner *runner, struct trial *trial)
{
    const struct linked_workload *work = OWNER(workload, struct linked_workload, workload);
    struct snapshot *snapshot = trial->snapshot;
    struct err *err = &trial->failure;
    struct buf ignored = {0};
    uint64_t started_ms = clock_millis();
    file_remove(AT_FDCWD, work->objects);
    bool ok =
        file_make_dirs(work->objects, 0700, err) &&
        trial_offer(trial, runner, 0, &work->link, &ignored) &&
        file_read(work->output, SIZE_MAX / 2, &snapshot->bytes, err) &&
        relink_weigh(trial, NULL, 0, work->objects, unwinding_of(&snapshot->bytes), MEASURE_LOADED);
    snapshot->millis = snapshot->link_millis = clock_millis() - started_ms + 1;
    buf_free(&ignored);
    return ok;
}

bool linked_workload_open(struct linked_workload *work, const struct corpus *corpus,
                          const size_t *modules, size_t count, const char *dir, struct err *err)
{
    struct symbols symbols = {0};
    *work =
        (struct linked_workload){{WORKLOAD_WHOLE, .module_count = 1, &corpus->compiler, .run = run},
                                 .output = file_resolve(dir, "linked"),
                                 .objects = file_resolve(dir, "generated")};
    bool ok = !corpus->is_for_gcc || FAIL(err, "only a corpus of clang's can be linked with LTO");
    for (size_t i = 0; ok && i < count; i++) {
        char *path = mem_format("%s/%zu.o", dir, i);
        ok = add_module(work, corpus, modules[i], path, &symbols, err);
        free(path);
    }
    for (size_t i = 0; ok && i < symbols.defined.count; i++)
        if (!map_find(&symbols.used, hash_text(0, symbols.defined.items[i])))
            STRV_ADD(&work->argv, "-u", symbols.defined.items[i]);
    strv_free(&symbols.defined);
    map_free(&symbols.used);
    if (!ok)
        return false;
    STRV_ADD(&work->argv, "-o", work->output, "-Xlinker");
    strv_adopt(&work->argv, mem_format("-plugin-opt=obj-path=%s/o", work->objects));
    compile_read(&work->link, work->argv.items, NULL);
    compile_borrow(&work->link, &corpus->compiler);
    return compile_check_link(&work->link) || FAIL(err, "%s", work->link.link_lack.text);
}

void linked_workload_free(struct linked_workload *work)
{
    compile_free(&work->link);
    strv_free(&work->argv);
    free(work->output);
    free(work->objects);
}
