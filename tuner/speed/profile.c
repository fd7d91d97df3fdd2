#include "tuner/speed/profile.h"

#include "base/file.h"
#include "driver/system/process.h"
#include "tuner/speed/settings.h"

#include <unistd.h>

enum { MERGE_TIMEOUT_MS = 600000 };

/* The compiler's own, as the raw format changes with each LLVM. */
static char *find_merger(const struct compiler *compiler)
{
    char *real = realpath(compiler->path, NULL), *dir = file_dirname(real ? real : compiler->path);
    char *path = file_resolve(dir, "llvm-profdata");
    free(real);
    free(dir);
    return path;
}

static struct build *build_counting(struct builds *builds, const struct places *places,
                                    struct err *err)
{
    struct changes changes = {places, builds->tuner->workload->module_count};
    struct map *rules = builds_new_rules(builds);
    struct attempt attempt = {rules, builds->tuner->tally.plains};
    changes_add(&changes, &count_for_profile, 0, places->functions.count);
    if (changes_next(&changes, attempt.base, rules))
        builds_compile(builds, &attempt, 1, err);
    else
        err_set(err, "the build has a profile of its own, or checks that one could drop");
    struct build *build = attempt.snapshots ? builds_link(builds, attempt.snapshots, err) : NULL;
    builds_release(builds, attempt.snapshots);
    builds_free_rules(builds, rules);
    changes_free(&changes);
    return build;
}

bool profile_collect(struct builds *builds, const struct places *places, const char *path,
                     struct err *err)
{
    char *merger = find_merger(builds->tuner->workload->compiler),
         *raw = mem_format("%s.raw", path);
    char *variable = mem_format("LLVM_PROFILE_FILE=%s/%%m.profraw", raw);
    struct buf said = {0};
    struct build *build = access(merger, X_OK) == 0 || FAIL(err, "%s is not installed", merger)
                              ? build_counting(builds, places, err)
                              : NULL;
    bool ok = build && runs_check(builds->runs, &build->linked, variable, err) &&
              (file_stamp(raw) || FAIL(err, "the program wrote none as it ended")) &&
              process_run((struct process_setup){.argv = (char *[]){merger, "merge", "--sparse",
                                                                    "-o", (char *)path, raw, NULL},
                                                 .cancel = builds->runs->cancel},
                          MERGE_TIMEOUT_MS, &said, err);
    builds_drop(builds, build);
    buf_free(&said);
    free(variable);
    free(raw);
    free(merger);
    return ok;
}
