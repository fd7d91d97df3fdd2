/* Several trials at once, each on a thread of its own. */
#pragma once

#include "tuner/trial/trial.h"

struct pool {
    unsigned width, running;
    bool is_interrupted;
    int requests; /* readable on a request to stop */
    struct scratch scratch;

    /* Private. */
    const struct workload *workload;
    struct worker *workers;
    uint64_t *digests; /* for each module, if trials go as messages */
    struct map modules;
    int done[2]; /* a pipe of workers' numbers */
};

/* Close it whether or not this succeeds. */
bool pool_open(struct pool *pool, const struct workload *workload, unsigned width, struct err *err);
/* From now on, a runner shares no memory with the trial that it is given. */
void pool_use_messages(struct pool *pool);
/* Needs a free thread. It prefers one whose compiler is paused in the same module. */
void pool_start(struct pool *pool, struct trial *trial);
/* Waits for a fraction of a second at most. Returns a trial that has ended, or NULL. */
struct trial *pool_wait(struct pool *pool);
/* Whether a request to stop has come, by now. */
bool pool_is_interrupted(struct pool *pool);
/* They end soon, as failures. */
void pool_cancel(struct pool *pool);
/* While no other runs: runs those that have kinds, from the last on, until a request to stop or a
 * cutoff that is not 0. */
void pool_run_all(struct pool *pool, struct trial *trials, size_t count, uint64_t cutoff_ms);
/* Bounds the running trials that started before their module had a base. */
void pool_bound(struct pool *pool, const struct snapshot *base);
/* While no trial runs: ends the compilers that wait for one. */
void pool_end_pauses(struct pool *pool);
/* Does nothing to a zeroed struct. */
void pool_close(struct pool *pool);
