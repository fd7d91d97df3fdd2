#include "driver/client/advised_run.h"

#include "base/file.h"
#include "base/text.h"
#include "driver/client/caches.h"
#include "driver/client/connection.h"
#include "driver/client/profile.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>

/* It goes last, to change nothing else. */
void advised_run_find_launcher(struct strv *environment)
{
    char *found = process_find("ccgym"), *own = file_own_dir();
    const char *path = getenv("PATH");
    if (!found)
        strv_adopt(environment, mem_format("PATH=%s:%s", path ? path : "/bin:/usr/bin", own));
    free(found);
    free(own);
}

static bool fit_to_policy(const struct private_daemon *daemon, bool is_build,
                          struct strv *environment, struct err *err)
{
    json_t *status = connection_status(daemon->dir, err);
    bool ok = status && profile_provide(status, environment, err) &&
              (!is_build || caches_keep_apart(daemon->dir, status, environment, err));
    json_decref(status);
    return ok;
}

bool advised_run(struct advised_run *run, const struct daemon_settings *settings, struct err *err)
{
    struct private_daemon daemon;
    run->status = W_EXITCODE(EXIT_USAGE, 0);
    if (!private_start(&daemon, settings, err))
        return false;

    struct process_setup setup = run->command;
    struct strv argv = {0}, environment = {0};
    strv_extend(&environment, setup.environment);
    if (!fit_to_policy(&daemon, !run->launch, &environment, err)) {
        private_stop(&daemon);
        strv_free(&environment);
        return false;
    }
    if (run->launch)
        strv_adopt(&argv, process_own_path());
    if (run->launch)
        strv_add(&argv, "--");
    strv_extend(&argv, setup.argv);
    STRV_ADD(&environment, daemon.variable, "CCGYM_EXPORT=off");
    if (run->strict)
        strv_add(&environment, "CCGYM_STRICT=1");
    advised_run_find_launcher(&environment);
    setup.argv = argv.items;
    setup.environment = environment.items;

    int signals = signals_open();
    pid_t pid = process_start(&setup, err);
    run->status =
        pid < 0 ? W_EXITCODE(process_failure_status(errno), 0) : signals_wait_for(signals, pid);
    signals_take(signals, 0);
    signals_close(signals);

    struct err ignored;
    run->last_status = connection_status(daemon.dir, &ignored);
    daemon.is_unresponsive = !run->last_status;
    private_stop(&daemon);
    strv_free(&argv);
    strv_free(&environment);
    return pid > 0;
}

uint64_t advised_run_total(const struct advised_run *run, const char *name)
{
    return json_get_count(json_object_get(run->last_status, "totals"), name, 0);
}

/* The daemon has warned of the first such module alone. */
static void summarise_advice(const struct advised_run *run)
{
    uint64_t stale = advised_run_total(run, "stale_modules");
    uint64_t unknown = advised_run_total(run, "unknown_modules");
    if (stale + unknown > 1)
        say("warning: of %" PRIu64 " modules, the advice is stale for %" PRIu64
            " and has nothing on %" PRIu64 "; %" PRIu64 " of their %" PRIu64
            " rules match (--log-level info lists them, and ccgym tune renews it)",
            stale + unknown + advised_run_total(run, "fresh_modules"), stale, unknown,
            advised_run_total(run, "matched_rules"), advised_run_total(run, "rules"));
}

void advised_run_summarise(const struct advised_run *run)
{
    if (!run->last_status) {
        say("the daemon was lost, so there is no summary");
        return;
    }
    uint64_t jobs = advised_run_total(run, "jobs"), decisions = advised_run_total(run, "decisions");
    uint64_t fallbacks = advised_run_total(run, "fallbacks");
    const char *hint = "";
    summarise_advice(run);
    if (!jobs && !fallbacks && !run->launch && !run->status && !getenv("CCACHE_PREFIX"))
        hint = " (no compile was sent to an environment; use CC=\"ccgym clang\" or the like)";
    say("%" PRIu64 " job%s, %" PRIu64 " decision%s, %" PRIu64 " replaced, %" PRIu64 " fallback%s%s",
        jobs, text_plural(jobs), decisions, text_plural(decisions),
        advised_run_total(run, "replaced"), fallbacks, text_plural(fallbacks), hint);
}
