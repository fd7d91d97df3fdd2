/* A worker is `ccgymd --worker`: a process that runs one plugin, and speaks policy_message.h.
 * This is the daemon's handle on one. worker_main.c is the process itself. */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "proto/ccgym_policy.h"

#include <stdatomic.h>
#include <sys/types.h>

enum { WORKER_SOCKET_FD = 3, WORKER_PLUGIN_FD, WORKER_PROGRESS_FD };
/* How long a plugin may take to load and create. */
enum { WORKER_START_MS = 30000 };

/* Shared memory, so that it can be read after a crash and during a hang. */
struct worker_progress {
    _Atomic uint64_t handled; /* messages */
    _Atomic uint64_t episode; /* the one that it is working on, or 0 */
};

/* What the daemon needs to know of a plugin without asking its process each time. */
struct worker_traits {
    uint64_t flags;
    bool wants_jobs;
};

struct worker {
    pid_t pid;
    int socket;
    struct worker_progress *progress;
};

/* A worker's first message. It replies with READY or ERROR. */
void worker_write_attach(struct buf *out, const struct ccgym_settings *settings);
/* `plugin` is a descriptor for the shared object. The caller closes the socket. */
bool worker_start(struct worker *worker, int plugin, struct err *err);
/* Blocks until the worker has exited, killing it after `grace_ms`. Says how it ended. */
void worker_stop(struct worker *worker, unsigned grace_ms, struct err *how);

/* Blocks while a worker loads the plugin, creates an instance and destroys it. */
bool worker_try(int plugin, const struct ccgym_settings *settings, struct worker_traits *traits,
                struct ccgym_error *error);

int worker_main(void);
