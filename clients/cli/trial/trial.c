#include "clients/cli/trial/trial.h"

#include "base/clock.h"
#include "base/file.h"
#include "clients/cli/trial/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum { TICK_MS = 100 };

struct run {
    struct trial *trial;
    struct runner *runner;
    struct stream streams[JOB_MOST_PAIRS];
    size_t stream_count;
};

void trial_bound(struct trial *trial, const struct snapshot *base)
{
    trial->most_steps = 1000 + 4ULL * base->step_count;
    trial->most_millis = 20000 + 10 * base->millis;
}

static bool may_go_on(const struct run *run, uint64_t started_ms)
{
    struct trial *trial = run->trial;
    const char *cause = run->runner->is_cancelled ? "it was called off"
                        : trial->most_steps && trial->snapshot->step_count > trial->most_steps
                            ? "its inlining ran away"
                        : trial->most_millis && clock_millis() > started_ms + trial->most_millis
                            ? "it took too long"
                            : NULL;
    trial->was_stopped = cause;
    return !cause || FAIL(&trial->failure, "%s", cause);
}

/* Until the compiler's stderr ends. */
static bool serve(struct run *run, int errors)
{
    enum { STEP = 4096 };
    struct pollfd fds[JOB_MOST_PAIRS + 1];
    size_t count = run->stream_count;
    for (size_t i = 0; i <= count; i++)
        fds[i] = (struct pollfd){i < count ? run->streams[i].observations : errors, POLLIN, 0};
    for (uint64_t started_ms = clock_millis(); may_go_on(run, started_ms);) {
        poll(fds, count + 1, TICK_MS);
        for (size_t i = 0; i < count; i++)
            if (fds[i].revents && !stream_serve(&run->streams[i]))
                return false;
        ssize_t got =
            fds[count].revents ? read(errors, buf_reserve(&run->runner->said, STEP), STEP) : -1;
        if (!got)
            return true;
        buf_commit(&run->runner->said, got > 0 ? (size_t)got : 0);
    }
    return false;
}

static bool supervise(struct run *run, struct process_setup setup, const struct advised *advised)
{
    struct err *err = &run->trial->failure;
    int errors[2];
    if (pipe2(errors, O_CLOEXEC) < 0)
        return FAIL_SYSTEM(err, "cannot start a trial");
    buf_clear(&run->runner->said);
    buf_reserve(&run->runner->said, 1);
    setup.errors = errors[1];
    setup.own_group = true;
    pid_t pid = process_start(&setup, err);
    close(errors[1]);
    if (pid > 0)
        scratch_note_group(run->runner->scratch, pid, true);
    bool ok = pid > 0 && serve(run, errors[0]);
    close(errors[0]);
    if (pid < 0)
        return false;
    if (!ok)
        kill(-pid, SIGKILL);
    int status = process_wait(pid);
    scratch_note_group(run->runner->scratch, pid, false);
    if (advised->tidy)
        advised->tidy(&run->runner->said);
    if (ok && status)
        process_describe(setup.argv[0], status, &run->runner->said, err);
    return ok && !status;
}

bool trial_compile(struct trial *trial, struct runner *runner, uint32_t unit,
                   const struct compile *compile, struct buf *output)
{
    struct run run = {trial, runner};
    struct hookup hookups[JOB_MOST_PAIRS];
    struct advised advised = {0};
    struct err *err = &trial->failure;
    int sink = file_in_memory("output", "", 0, err);
    bool ok = sink >= 0;
    for (const struct kind *const *kind = trial->kinds; ok && *kind; kind++, run.stream_count++)
        ok = stream_open(&run.streams[run.stream_count], trial, *kind, unit, compile, runner->dir,
                         &hookups[run.stream_count]);
    trial->snapshot->is_for_size = compile_is_for_size(compile);
    ok = ok && compile_advise(compile, hookups, run.stream_count, &advised, err);
    /* A short compile spends much of its time on the page faults of a growing heap. */
    if (!getenv("GLIBC_TUNABLES"))
        strv_add(&advised.environment,
                 "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:"
                 "glibc.malloc.trim_threshold=1073741824");
    struct process_setup setup = advised_setup(&advised);
    setup.directory = compile->directory;
    setup.output = sink;
    ok = ok && (!output || (supervise(&run, setup, &advised) &&
                            file_read(file_fd_path(sink).text, SIZE_MAX / 2, output, err)));
    while (run.stream_count)
        stream_close(&run.streams[--run.stream_count]);
    advised_free(&advised);
    file_close(&sink);
    return ok;
}

bool trial_offer(struct trial *trial, struct runner *runner, uint32_t unit,
                 const struct compile *compile, struct buf *output)
{
    const struct kind *const *all = trial->kinds, *asked[JOB_MOST_PAIRS + 1] = {0};
    for (size_t i = 0, count = 0; all[i]; i++)
        if (all[i]->choice_name && compile_can_ask(compile, all[i], &(struct err){""}))
            asked[count++] = all[i];
    trial->kinds = asked;
    bool ok = trial_compile(trial, runner, unit, compile, output);
    trial->kinds = all;
    return ok;
}

void trial_run(struct trial *trial, const struct workload *workload, struct runner *runner)
{
    uint64_t started_ms = clock_millis();
    trial->snapshot = snapshot_new();
    if (workload->run(workload, runner, trial) &&
        (trial->snapshot->is_real || snapshot_weigh(trial->snapshot, &trial->failure)))
        snapshot_settle(trial->snapshot);
    if (!trial->snapshot->link_millis)
        trial->snapshot->millis = clock_millis() - started_ms;
}

void trial_free(struct trial *trial)
{
    map_free(&trial->rules);
    snapshot_release(trial->snapshot);
}
