#include "tuner/session/user_build.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "driver/client/advised_run.h"
#include "driver/client/caches.h"
#include "driver/client/connection.h"
#include "driver/system/keeper.h"
#include "tuner/capture/journal.h"
#include "tuner/session/built.h"

#include <inttypes.h>

/* Wrong code may loop for ever, so tests get this many times as long as they took plain, and more.
 */
enum { SLOWEST_TEST = 10, TEST_SLACK_MS = 30000 };
#define NO_LIMIT_MS (1000ULL * 3600 * 24 * 30)

static bool run(struct user_build *build, char *const *argv, const struct strv *environment,
                uint64_t limit_ms, struct err *err)
{
    int output = file_in_memory("output", "", 0, err);
    bool ok = output >= 0 && keeper_run((struct process_setup){.argv = argv,
                                                               .environment = environment->items,
                                                               .output = output,
                                                               .errors = output,
                                                               .cancel = build->cancel},
                                        limit_ms, err);
    buf_clear(&build->said);
    file_read(file_fd_path(output).text, SIZE_MAX / 2, &build->said, &(struct err){""});
    file_close(&output);
    return ok;
}

static bool run_test(struct user_build *build, const struct strv *environment, struct err *err)
{
    return !build->test ||
           run(build, (char *const *)NAMES("/bin/sh", "-c", build->test), environment,
               build->test_ms ? TEST_SLACK_MS + SLOWEST_TEST * build->test_ms : NO_LIMIT_MS, err);
}

static struct strv environment_for(void)
{
    struct strv environment = {0};
    caches_bypass(false, &environment);
    advised_run_find_launcher(&environment);
    return environment;
}

bool user_build_watch(struct user_build *build, const char *journal, struct err *err)
{
    struct strv environment = environment_for();
    uint64_t start = clock_millis();
    strv_adopt(&environment, mem_format(JOURNAL_VARIABLE "=%s", journal));
    /* A linker's complaints are read. */
    strv_add(&environment, "LANGUAGE=C");
    bool ok = run(build, build->argv, &environment, NO_LIMIT_MS, err);
    build->build_ms = clock_millis() - start;
    strv_free(&environment);
    return ok;
}

bool user_build_test_plain(struct user_build *build, struct err *err)
{
    struct strv environment = environment_for();
    uint64_t start = clock_millis();
    strv_add(&environment, JOURNAL_VARIABLE "=");
    bool ok = run_test(build, &environment, err);
    build->test_ms = clock_millis() - start + 1;
    strv_free(&environment);
    return ok;
}

static bool has_had_jobs(struct user_build *build, const struct private_daemon *daemon)
{
    json_t *status = connection_status(daemon->dir, &(struct err){""});
    bool has_jobs = json_get_count(json_object_get(status, "totals"), "jobs", 0);
    build->stale = json_get_count(json_object_get(status, "totals"), "stale_modules", 0) +
                   json_get_count(json_object_get(status, "totals"), "unsafe_rules", 0);
    build->fallbacks = json_get_count(json_object_get(status, "totals"), "fallbacks", 0);
    json_decref(status);
    return has_jobs;
}

/* The sizes are taken before the tests, which may build again. */
static enum ending build_and_test(struct user_build *build, const struct advice_file *advice,
                                  const struct built *built, const struct private_daemon *daemon,
                                  struct strv *environment, struct err *err)
{
    STRV_ADD(environment, daemon->variable, built->variable,
             build->is_strict ? "CCGYM_STRICT=1" : NULL);
    if (!run(build, build->argv, environment, NO_LIMIT_MS, err))
        return ENDING_BUILD_FAILED;
    for (size_t i = 0; i < advice->target_count; i++)
        build->sizes[i] = built_size(built, advice, &advice->targets[i]);
    if (!has_had_jobs(build, daemon))
        return ENDING_IDLE;
    strv_add(environment, "CCGYM_STRICT=0");
    bool passes = run_test(build, environment, err);
    for (size_t i = 0; build->test && i < advice->target_count; i++) {
        int64_t size = built_size(built, advice, &advice->targets[i]);
        if (build->sizes[i] < 0 || size == build->sizes[i] || (size < 0 && !passes))
            continue;
        if (size < 0) {
            err_set(err,
                    "--test removes %s, so it may have tested another program (have it leave "
                    "the target as it is)",
                    advice->targets[i].name);
            return ENDING_TEST_REBUILT;
        }
        err_set(err,
                "--test builds %s again, with %" PRId64 " bytes and not the tuned %" PRId64
                ", so it tests another program (have it use the target as it is, or build as "
                "BUILD does)",
                advice->targets[i].name, size, build->sizes[i]);
        return ENDING_TEST_REBUILT;
    }
    return passes ? ENDING_PASSED : ENDING_TEST_FAILED;
}

bool user_build_advise(struct user_build *build, const struct advice_file *advice, const char *path,
                       enum ending *ending, struct err *err)
{
    struct private_daemon daemon;
    struct built built;
    char *policy = mem_format("replay:%s", path);
    struct strv environment = environment_for();
    build->sizes = mem_resize(build->sizes, advice->target_count, sizeof *build->sizes);
    for (size_t i = 0; i < advice->target_count; i++)
        build->sizes[i] = -1;
    bool ok =
        built_begin(&built, err) &&
        (private_start(&daemon, &(struct daemon_settings){.policy = policy, .log_level = "error"},
                       err) ||
         FAIL_WITHIN(err, "cannot build under the advice"));
    if (ok) {
        *ending = build_and_test(build, advice, &built, &daemon, &environment, err);
        private_stop(&daemon);
        ok = !file_is_readable(build->cancel) || FAIL(err, "interrupted");
    }
    built_free(&built);
    if (ok && *ending == ENDING_BUILD_FAILED) {
        struct err cause;
        process_describe(build->argv[0], 1 << 8, &build->said, &cause);
        ok = !process_blames_machine(cause.text) || FAIL(err, "%s", cause.text);
    }
    strv_free(&environment);
    free(policy);
    return ok && *ending != ENDING_TEST_REBUILT;
}

void user_build_free(struct user_build *build)
{
    buf_free(&build->said);
    free(build->sizes);
}
