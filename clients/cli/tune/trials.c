#include "clients/cli/tune/trials.h"

#include "base/file.h"
#include "clients/cli/parallel.h"
#include "clients/cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

struct worker {
    struct lane lane;
    struct trials *trials;
    pthread_t thread;
    sem_t go;
    bool has_thread, is_busy, is_well;
    struct trial trial; /* without a snapshot, it is the order to stop */
    struct err problem;
};

/* A decision passes through three processes. Waking another core for each costs several times
 * what the decision does, so they all share the thread's core. */
static void *work(void *data)
{
    struct worker *worker = data;
    unsigned number = (unsigned)(worker - worker->trials->workers);
    if (worker->trials->width >= parallel_cores())
        parallel_pin(number);
    worker->is_well = lane_open(&worker->lane, &worker->problem);
    while (file_write_fd(worker->trials->done[1], &number, sizeof number)) {
        while (sem_wait(&worker->go) < 0)
            continue;
        if (!worker->trial.snapshot)
            break;
        worker->is_well = lane_run(&worker->lane, &worker->trial, &worker->problem);
    }
    lane_close(&worker->lane);
    return NULL;
}

static struct worker *next_done(const struct trials *trials)
{
    unsigned number = 0;
    while (read(trials->done[0], &number, sizeof number) < 0 && errno == EINTR)
        continue;
    return &trials->workers[number];
}

bool trials_open(struct trials *trials, const struct corpus *corpus, unsigned width,
                 struct err *err)
{
    *trials = (struct trials){.width = width,
                              .requests = signals_open_requests(),
                              .workers = mem_alloc(width * sizeof(struct worker)),
                              .done = {-1, -1}};
    bool ok = pipe2(trials->done, O_CLOEXEC) == 0 || FAIL_SYSTEM(err, "cannot make a pipe");
    for (struct worker *worker = trials->workers; ok && worker < trials->workers + width;
         worker++) {
        *worker = (struct worker){.lane.corpus = corpus, .trials = trials};
        sem_init(&worker->go, 0, 0);
        worker->has_thread = pthread_create(&worker->thread, NULL, work, worker) == 0;
        ok = (worker->has_thread || FAIL(err, "cannot start a thread")) &&
             (next_done(trials)->is_well || FAIL(err, "%s", worker->problem.text));
    }
    return ok;
}

const char *trials_scratch(const struct trials *trials)
{
    return trials->workers[0].lane.scratch;
}

void trials_start(struct trials *trials, struct trial trial)
{
    struct worker *worker = trials->workers;
    while (worker->is_busy)
        worker++;
    worker->trial = trial;
    worker->is_busy = true;
    worker->lane.is_cancelled = false;
    trials->running++;
    sem_post(&worker->go);
}

bool trials_serve(struct trials *trials, void (*done)(void *owner, const struct trial *trial),
                  void *owner, struct err *err)
{
    struct pollfd fds[] = {{trials->done[0], POLLIN, 0}, {trials->requests, POLLIN, 0}};
    poll(fds, COUNT(fds), CONNECTION_TICK_MS);
    trials->is_interrupted |= fds[1].revents && signals_take(trials->requests, 0);
    if (!fds[0].revents)
        return true;
    struct worker *worker = next_done(trials);
    worker->is_busy = false;
    trials->running--;
    trials->finished++;
    done(owner, &worker->trial);
    return worker->is_well || FAIL(err, "%s", worker->problem.text);
}

void trials_cancel(struct trials *trials)
{
    for (size_t i = 0; i < trials->width; i++)
        trials->workers[i].lane.is_cancelled = true;
}

void trials_close(struct trials *trials)
{
    for (struct worker *worker = trials->workers;
         worker < trials->workers + trials->width && worker->has_thread; worker++) {
        worker->trial.snapshot = NULL;
        sem_post(&worker->go);
        pthread_join(worker->thread, NULL);
        sem_destroy(&worker->go);
    }
    file_close(&trials->done[0]);
    file_close(&trials->done[1]);
    signals_close(trials->requests);
    free(trials->workers);
}
