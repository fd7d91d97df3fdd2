/* One job of a trial, on its runner: in a new compiler, or in a fork of the one that is paused. */
#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "driver/compiler/advise.h"
#include "tuner/trial/stream.h"

#include <poll.h>
#include <unistd.h>

enum { TICK_MS = 100 };

struct run {
    struct trial *trial;
    struct runner *runner;
    uint64_t started_ms;
    struct stream streams[JOB_MOST_PAIRS];
    size_t stream_count;
};

static bool may_go_on(const struct run *run)
{
    struct trial *trial = run->trial;
    uint64_t most_steps = trial->most_steps ? trial->most_steps : run->runner->most_steps;
    uint64_t most_millis = trial->most_millis ? trial->most_millis : run->runner->most_millis;
    const char *cause =
        run->runner->is_cancelled                                       ? "it was called off"
        : most_steps && trial->snapshot->step_count > most_steps        ? "its inlining ran away"
        : most_millis && clock_millis() > run->started_ms + most_millis ? "it took too long"
                                                                        : NULL;
    trial->was_stopped = cause;
    return !cause || FAIL(&trial->failure, "%s", cause);
}

/* False at the end of its stderr. */
static bool take_errors(const struct child *child, struct buf *said)
{
    enum { STEP = 4096 };
    ssize_t got;
    while ((got = read(child->errors, buf_reserve(said, STEP), STEP)) > 0)
        buf_commit(said, (size_t)got);
    buf_commit(said, 0);
    return got < 0;
}

/* Until the compiler pauses or ends, or its fork ends. */
static bool serve(struct run *run, struct child *child, int *status)
{
    struct pollfd fds[JOB_MOST_PAIRS + 2];
    size_t count = run->stream_count;
    for (size_t i = 0; i < count; i++)
        fds[i] = (struct pollfd){run->streams[i].observations, POLLIN, 0};
    fds[count] = (struct pollfd){child->errors, POLLIN, 0};
    for (bool ok = true; ok && may_go_on(run);) {
        fds[count + 1] = (struct pollfd){child->socket, POLLIN, 0};
        poll(fds, count + 2, TICK_MS);
        for (size_t i = 0; ok && i < count; i++)
            ok = !fds[i].revents || stream_serve(&run->streams[i]);
        if (ok && fds[count].revents && !take_errors(child, &run->runner->said)) {
            *status = child_wait(child, false);
            return true;
        }
        if (ok && fds[count + 1].revents && child_hear(child, status)) {
            take_errors(child, &run->runner->said);
            return true;
        }
    }
    child_wait(child, true);
    return false;
}

static uint64_t hash_of_answers(const struct snapshot *snapshot)
{
    uint64_t sum = 0;
    for (const struct step *step = snapshot->steps; step < snapshot->steps + snapshot->step_count;
         step++)
        sum += hash_bytes((uint64_t)step->advice, step->keys, sizeof step->keys);
    return sum;
}

void runner_end_pause(struct runner *runner)
{
    struct pause *pause = &runner->pause;
    child_free(&pause->child);
    snapshot_release(pause->before);
    *pause = (struct pause){0};
}

/* Takes the steps of the runner's paused job, if the trial would make the same ones. */
static bool skip_to_pause(struct run *run, uint32_t unit, uint64_t earlier)
{
    const struct pause *pause = &run->runner->pause;
    struct trial *trial = run->trial;
    if (!child_is_paused(&pause->child) || pause->module != trial->module || pause->unit != unit ||
        pause->earlier != earlier || !trial->has_settled_rules || trial->obeys ||
        !snapshot_would_repeat(pause->before, &trial->rules))
        return false;
    if (!trial->focus.size)
        snapshot_repeat(trial->snapshot, pause->before, &trial->rules);
    trial->lap.spared_ms = pause->before->millis;
    return true;
}

static void keep_paused(struct run *run, struct child *child, uint32_t unit, uint64_t earlier,
                        uint32_t first_step)
{
    const struct snapshot *snapshot = run->trial->snapshot;
    struct snapshot *before = snapshot_new();
    for (uint32_t i = first_step; i < snapshot->step_count; i++)
        snapshot_add_step(before, &snapshot->steps[i]);
    before->millis = clock_millis() - run->started_ms;
    before->mark = snapshot->mark;
    before->call_count = snapshot->call_count;
    run->runner->pause = (struct pause){*child, run->trial->module, unit, earlier, before};
    *child = (struct child){0};
}

static bool finish_in_fork(struct run *run, int *status)
{
    struct trial *trial = run->trial;
    struct child *child = &run->runner->pause.child;
    uint64_t started_ms = clock_millis();
    for (size_t i = 0; i < run->stream_count; i++)
        run->streams[i].last_step = NONE;
    if (trial->focus.size)
        trial->snapshot->step_count = 0;
    child_fork(child, &trial->focus);
    bool ok = serve(run, child, status);
    trial->lap.late_ms = clock_millis() - started_ms + 1;
    return ok;
}

static bool can_pause(const struct trial *trial)
{
    for (const struct kind *const *kind = trial->kinds; trial->pauses && *kind; kind++)
        if ((*kind)->asker == ASKER_PLUGIN)
            return true;
    return false;
}

static bool run_job(struct run *run, uint32_t unit, const struct compile *compile,
                    struct hookup *hookups, struct buf *output)
{
    struct trial *trial = run->trial;
    struct runner *runner = run->runner;
    struct child fresh = {0};
    struct advised advised = {0};
    uint32_t first_step = trial->snapshot->step_count;
    bool pauses = can_pause(trial);
    uint64_t earlier = pauses || runner->pause.before ? hash_of_answers(trial->snapshot) : 0;
    int status = 0;
    bool forks = output && skip_to_pause(run, unit, earlier);
    bool ok =
        forks || compile_advise(compile, hookups, run->stream_count, &advised, &trial->failure);
    if (ok && output && !forks) {
        /* Two such jobs at once might not fit in memory. */
        if (pauses || unit == runner->pause.unit)
            runner_end_pause(runner);
        ok = child_start(&fresh, &advised, compile->directory, pauses, runner->scratch,
                         &trial->failure) &&
             serve(run, &fresh, &status);
        if ((forks = ok && fresh.pid > 0))
            keep_paused(run, &fresh, unit, earlier, first_step);
    }
    ok = ok && (!forks || finish_in_fork(run, &status));
    const struct child *child = forks ? &runner->pause.child : &fresh;
    ok = ok && (!output || (child_judge(child, status, &runner->said, &trial->failure) &&
                            file_read(file_fd_path(child->output).text, SIZE_MAX / 2, output,
                                      &trial->failure)));
    child_free(&fresh);
    advised_free(&advised);
    return ok;
}

bool trial_compile(struct trial *trial, struct runner *runner, uint32_t unit,
                   const struct compile *compile, struct buf *output)
{
    struct run run = {trial, runner, clock_millis()};
    struct hookup hookups[JOB_MOST_PAIRS];
    bool ok = true;
    for (const struct kind *const *kind = trial->kinds; ok && *kind; kind++, run.stream_count++)
        ok = stream_open(&run.streams[run.stream_count], trial, *kind, unit, compile, runner->dir,
                         &hookups[run.stream_count]);
    trial->snapshot->is_for_size = compile_is_for_size(compile);
    if (output) {
        buf_clear(&runner->said);
        buf_reserve(&runner->said, 1);
    }
    ok = ok && run_job(&run, unit, compile, hookups, output);
    while (run.stream_count)
        stream_close(&run.streams[--run.stream_count]);
    return ok;
}

void runner_free(struct runner *runner)
{
    runner_end_pause(runner);
    buf_free(&runner->said);
    free(runner->dir);
}
