#include "tuner/trial/corpus_workload.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/list.h"
#include "driver/system/say.h"
#include "tuner/trial/remarks.h"
#include "tuner/trial/weighing.h"

#include <unistd.h>

enum { LINK_TIMEOUT_MS = 3600 * 1000 };

static bool run(const struct workload *workload, struct runner *runner, struct trial *trial)
{
    const struct corpus_workload *work = OWNER(workload, struct corpus_workload, workload);
    const struct corpus *corpus = &work->corpus;
    trial->by_features =
        !work->weighs_tables && !trial->kinds[1] && trial->kinds[0]->is_about_calls;
    struct strv argv = {0};
    struct buf remarks = {0};
    const struct path path = file_in(runner->dir, "remarks.yaml");
    bool ok = corpus_command(corpus, trial->module, corpus->compiler.plugin ? NULL : path.text,
                             &argv, &trial->failure);
    if (ok && corpus->is_for_gcc) {
        const struct gcc_job job = {&corpus->compiler, argv.items,
                                    .history = &work->rosters[trial->module]};
        ok = gcc_job_run(&job, trial, runner, 0, &trial->snapshot->bytes);
    } else if (ok) {
        struct compile compile;
        compile_read(&compile, argv.items, NULL);
        compile_borrow(&compile, &corpus->compiler);
        ok = trial_compile(trial, runner, 0, &compile, &trial->snapshot->bytes);
        compile_free(&compile);
    }
    file_read(path.text, SIZE_MAX / 2, &remarks, &(struct err){""});
    remarks_name_calls(trial->snapshot, &remarks);
    if (ok && work->weighs_tables && !trial->snapshot->is_real)
        ok = weigh_object(trial->snapshot, (struct unwinding){true, true, true}, &trial->failure);
    unlink(path.text);
    buf_free(&remarks);
    strv_free(&argv);
    return ok;
}

/* Paths reach the shell as arguments and variables, and never as part of the command. */
static bool run_link(const struct workload *workload, struct snapshot *const *snapshots,
                     const char *dir, int cancel, struct buf *linked, struct err *err)
{
    char *output = file_resolve(dir, "linked");
    char *environment[] = {mem_format("CCGYM_OUTPUT=%s", output),
                           mem_format("CCGYM_OBJECTS=%s/objects", dir), NULL};
    struct strv argv = {0};
    struct buf said = {0};
    bool ok = true;
    STRV_ADD(&argv, "/bin/sh", "-c", OWNER(workload, struct corpus_workload, workload)->link, "sh");
    for (size_t i = 0; ok && i < workload->module_count; i++) {
        if (!snapshots[i])
            continue;
        char *path = mem_format("%s/objects/%s", dir, workload->modules[i].name),
             *folder = file_dirname(path);
        ok = file_make_dirs(folder, 0700, err) &&
             file_replace(path, snapshots[i]->bytes.data, snapshots[i]->bytes.size, err);
        strv_adopt(&argv, path);
        free(folder);
    }
    const struct process_setup setup = {
        .argv = argv.items, .environment = environment, .own_group = true, .cancel = cancel};
    ok = ok && process_run(setup, LINK_TIMEOUT_MS, &said, err) &&
         (file_read(output, SIZE_MAX / 2, linked, err) ||
          FAIL(err, "it wrote nothing to \"$CCGYM_OUTPUT\""));
    if (!ok)
        say_lines("--link: ", buf_text(&said));
    buf_free(&said);
    strv_free(&argv);
    free(environment[0]);
    free(environment[1]);
    free(output);
    return ok || FAIL_WITHIN(err, "--link");
}

static uint64_t digest(const struct workload *workload, size_t module)
{
    const struct corpus *corpus = &OWNER(workload, struct corpus_workload, workload)->corpus;
    uint64_t hash = strv_hash(hash_text(0, corpus->compiler.version), &corpus->override);
    for (int i = 0; i < 2; i++) {
        char *path = corpus_path(corpus, module, i ? ".cmd" : corpus_suffix(corpus->is_for_gcc));
        hash = file_digest(hash, path);
        free(path);
    }
    return hash;
}

bool corpus_workload_open(struct corpus_workload *work, const char *dir, const char *compiler,
                          struct err *err)
{
    const struct corpus *corpus = &work->corpus;
    *work = (struct corpus_workload){0};
    if (!corpus_open(&work->corpus, dir, err) ||
        !corpus_choose_compiler(&work->corpus, compiler, err))
        return false;
    size_t count = corpus->modules.count;
    work->rosters = mem_alloc(count * sizeof *work->rosters);
    work->workload =
        (struct workload){WORKLOAD_CORPUS, mem_alloc(count * sizeof(struct workload_module)),
                          count,           &corpus->compiler,
                          .run = run,      .digest = digest,
                          .link = run_link};
    const struct compile compile = compile_by(&corpus->compiler);
    workload_note_kinds(&work->workload, &compile);
    for (size_t i = 0; i < count; i++) {
        const struct workload_unit unit = {corpus_source(corpus, i, true),
                                           corpus->modules.items[i]};
        work->workload.modules[i] =
            (struct workload_module){corpus->modules.items[i], mem_copy(&unit, sizeof unit), 1};
    }
    return true;
}

void corpus_workload_link_with(struct corpus_workload *work, const char *command)
{
    work->link = command;
    work->workload.mode = command ? WORKLOAD_LINKED_CORPUS : WORKLOAD_CORPUS;
}

void corpus_workload_free(struct corpus_workload *work)
{
    for (size_t i = 0; i < work->workload.module_count; i++) {
        gcc_history_free(&work->rosters[i]);
        free(work->workload.modules[i].units->path);
        free(work->workload.modules[i].units);
    }
    free(work->workload.modules);
    free(work->rosters);
    corpus_free(&work->corpus);
}
