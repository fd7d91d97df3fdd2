#include "tuner/speed/profile.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/compiler/gcc_profile.h"
#include "driver/system/process.h"
#include "kinds/level_menu.h"

#include <unistd.h>

enum { MERGE_TIMEOUT_MS = 600000 };

/* With the compiler's own tool, as the raw format changes with each LLVM. */
static bool merge_for_clang(const struct builds *builds, const char *raw, const char *path,
                            struct err *err)
{
    const struct compiler *compiler = builds->tuner->workload->compiler;
    char *real = realpath(compiler->path, NULL), *dir = file_dirname(real ? real : compiler->path);
    char *merger = file_resolve(dir, "llvm-profdata");
    struct buf said = {0};
    bool ok = (access(merger, X_OK) == 0 || FAIL(err, "%s is not installed", merger)) &&
              process_run((struct process_setup){.argv = (char *const *)NAMES(
                                                     merger, "merge", "--sparse", "-o", path, raw),
                                                 .cancel = builds->runs->cancel},
                          MERGE_TIMEOUT_MS, &said, err);
    buf_free(&said);
    free(merger);
    free(real);
    free(dir);
    return ok;
}

static bool merge_for_gcc(const struct builds *builds, const char *raw, const char *path,
                          struct err *err)
{
    (void)builds;
    return gcc_gather_profile(raw, path, err);
}

#define SETTINGS(kind) {kind, PROFILE_SUBJECT_NAME, "count"}, {kind, PROFILE_SUBJECT_NAME, "use"}

const struct profiler *profiler_for(const struct workload *workload)
{
    static const struct profiler clang = {SETTINGS("llvm-profile"), "-fprofile-generate",
                                          merge_for_clang},
                                 gcc = {SETTINGS("gcc-profile"), "-lgcov", merge_for_gcc};
    return workload->compiler->gcc ? &gcc : &clang;
}

static struct build *build_counting(struct builds *builds, const struct places *places,
                                    struct err *err)
{
    const struct setting *count = &profiler_for(builds->tuner->workload)->count;
    struct changes changes = {places, builds->tuner->workload->module_count};
    struct map *rules = builds_new_rules(builds);
    struct attempt attempt = {rules, builds->tuner->tally.plains};
    changes_add(&changes, count, 0, setting_ranking(count, places)->count);
    if (changes_next(&changes, attempt.base, rules))
        builds_compile(builds, &attempt, 1, err);
    else
        err_set(err, "the build has a profile of its own, or checks that one could drop%s",
                builds->tuner->workload->compiler->gcc
                    ? ", or side files as from -fstack-usage, or a gcc before 11"
                    : "");
    struct build *build = attempt.snapshots ? builds_link(builds, attempt.snapshots, err) : NULL;
    builds_release(builds, attempt.snapshots);
    builds_free_rules(builds, rules);
    changes_free(&changes);
    return build;
}

bool profile_collect(struct builds *builds, const struct places *places, const char *path,
                     struct err *err)
{
    char *raw = mem_format("%s.raw", path);
    struct strv variables = {0};
    strv_adopt(&variables, mem_format("LLVM_PROFILE_FILE=%s/%%m.profraw", raw));
    strv_adopt(&variables, mem_format("GCOV_PREFIX=%s", raw));
    strv_add(&variables, "GCOV_PREFIX_STRIP=1000");
    struct build *build = build_counting(builds, places, err);
    bool ok = build && runs_check(builds->runs, &build->linked, variables.items, err) &&
              (file_stamp(raw) || FAIL(err, "the program wrote none as it ended")) &&
              profiler_for(builds->tuner->workload)->merge(builds, raw, path, err);
    builds_drop(builds, build);
    strv_free(&variables);
    free(raw);
    return ok;
}
