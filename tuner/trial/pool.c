#include "tuner/trial/pool.h"

#include "base/clock.h"
#include "base/file.h"
#include "driver/system/parallel.h"
#include "driver/system/signals.h"
#include "tuner/trial/transfer.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { TICK_MS = 200 };

struct worker {
    struct runner runner;
    struct pool *pool;
    pthread_t thread;
    sem_t go;
    bool has_thread;
    uint64_t paused_at;  /* when it last started a trial that may pause */
    struct trial *trial; /* NULL while it is idle; being woken then is the order to stop */
};

/* As it would go to another machine and back. */
static void run_as_messages(struct worker *worker)
{
    const struct pool *pool = worker->pool;
    struct trial *trial = worker->trial;
    struct received received;
    struct buf request = {0}, result = {0};
    transfer_write_request(&request, trial, pool->digests[trial->module]);
    if (transfer_read_request(&received, &request, &pool->modules, trial->models,
                              &trial->failure)) {
        trial_run(&received.trial, pool->workload, &worker->runner);
        transfer_write_result(&result, &received.trial);
        transfer_read_result(trial, &result);
    }
    trial_free(&received.trial);
    buf_free(&request);
    buf_free(&result);
}

/* Waking another core for each decision costs several times what the decision does, so a compiler
 * shares its thread's core. */
static void *work(void *data)
{
    struct worker *worker = data;
    unsigned number = (unsigned)(worker - worker->pool->workers);
    if (worker->pool->width >= parallel_cores())
        parallel_pin(number);
    do {
        while (sem_wait(&worker->go) < 0)
            continue;
        if (!worker->trial)
            break;
        if (worker->pool->digests)
            run_as_messages(worker);
        else
            trial_run(worker->trial, worker->pool->workload, &worker->runner);
    } while (file_write_fd(worker->pool->done[1], &number, sizeof number));
    return NULL;
}

bool pool_open(struct pool *pool, const struct workload *workload, unsigned width, struct err *err)
{
    *pool = (struct pool){.width = width,
                          .requests = signals_open_requests(),
                          .workload = workload,
                          .workers = mem_alloc(width * sizeof(struct worker)),
                          .done = {-1, -1}};
    bool ok = scratch_open(&pool->scratch, err) &&
              (pipe2(pool->done, O_CLOEXEC) == 0 || FAIL_SYSTEM(err, "cannot make a pipe"));
    for (unsigned i = 0; ok && i < width; i++) {
        struct worker *worker = &pool->workers[i];
        *worker =
            (struct worker){{&pool->scratch, i, mem_format("%s/%u", pool->scratch.dir, i)}, pool};
        sem_init(&worker->go, 0, 0);
        worker->has_thread = pthread_create(&worker->thread, NULL, work, worker) == 0;
        ok = (worker->has_thread || FAIL(err, "cannot start a thread")) &&
             file_make_dirs(worker->runner.dir, 0700, err);
    }
    return ok;
}

void pool_use_messages(struct pool *pool)
{
    pool->digests = mem_alloc(pool->workload->module_count * sizeof *pool->digests);
    for (size_t i = 0; i < pool->workload->module_count; i++)
        *map_at(&pool->modules, pool->digests[i] = pool->workload->digest(pool->workload, i)) =
            i + 1;
}

/* One that has paused the same module may be able to go on from there, and the latest is likeliest.
 */
static bool is_fitter(const struct worker *one, const struct worker *other,
                      const struct trial *trial)
{
    const struct pause *ours = &one->runner.pause, *theirs = &other->runner.pause;
    return ours->before && ours->module == trial->module &&
           (!theirs->before || theirs->module != trial->module ||
            one->paused_at > other->paused_at);
}

void pool_start(struct pool *pool, struct trial *trial)
{
    struct worker *worker = pool->workers;
    for (struct worker *one = pool->workers; one < pool->workers + pool->width; one++)
        if (!one->trial && (worker->trial || is_fitter(one, worker, trial)))
            worker = one;
    worker->trial = trial;
    worker->paused_at = trial->pauses ? clock_millis() : worker->paused_at;
    worker->runner.is_cancelled = false;
    worker->runner.most_steps = worker->runner.most_millis = 0;
    pool->running++;
    sem_post(&worker->go);
}

bool pool_is_interrupted(struct pool *pool)
{
    return pool->is_interrupted |= signals_take(pool->requests, 0) != 0;
}

struct trial *pool_wait(struct pool *pool)
{
    struct pollfd fds[] = {{pool->done[0], POLLIN, 0}, {pool->requests, POLLIN, 0}};
    unsigned number;
    poll(fds, COUNT(fds), TICK_MS);
    if (fds[1].revents)
        pool_is_interrupted(pool);
    if (!fds[0].revents || read(pool->done[0], &number, sizeof number) != sizeof number)
        return NULL;
    struct trial *trial = pool->workers[number].trial;
    pool->workers[number].trial = NULL;
    pool->running--;
    return trial;
}

void pool_cancel(struct pool *pool)
{
    for (size_t i = 0; i < pool->width; i++)
        pool->workers[i].runner.is_cancelled = true;
}

void pool_run_all(struct pool *pool, struct trial *trials, size_t count, uint64_t cutoff_ms)
{
    while (count || pool->running) {
        bool is_over = pool->is_interrupted || (cutoff_ms && clock_millis() > cutoff_ms);
        if (is_over)
            pool_cancel(pool);
        if (!count || pool->running == pool->width)
            pool_wait(pool);
        else if (trials[--count].kinds && is_over)
            err_set(&trials[count].failure, "it was called off");
        else if (trials[count].kinds)
            pool_start(pool, &trials[count]);
    }
}

void pool_bound(struct pool *pool, const struct snapshot *base)
{
    struct trial bounded = {0};
    trial_bound(&bounded, base);
    for (size_t i = 0; i < pool->width; i++) {
        pool->workers[i].runner.most_steps = bounded.most_steps;
        pool->workers[i].runner.most_millis = bounded.most_millis;
    }
}

void pool_end_pauses(struct pool *pool)
{
    for (size_t i = 0; i < pool->width; i++)
        runner_end_pause(&pool->workers[i].runner);
}

void pool_close(struct pool *pool)
{
    if (!pool->workers)
        return;
    for (struct worker *worker = pool->workers; worker < pool->workers + pool->width; worker++) {
        if (worker->has_thread) {
            sem_post(&worker->go);
            pthread_join(worker->thread, NULL);
        }
        runner_free(&worker->runner);
    }
    scratch_close(&pool->scratch);
    file_close(&pool->done[0]);
    file_close(&pool->done[1]);
    signals_close(pool->requests);
    free(pool->workers);
    free(pool->digests);
    map_free(&pool->modules);
    *pool = (struct pool){0};
}
