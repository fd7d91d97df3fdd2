/* The daemon's directory:
 *
 *     ccgym.lock   held by the one daemon that serves here
 *     ccgym.sock   open to every user; the kernel says who each one is
 *     jobs/        launchers' pairs. No other user can enter it: a launcher gets the descriptor of
 *                  its own job's directory.
 *     pipes/       pairs that users make */
#pragma once

#include "base/err.h"

#define RUNDIR_JOB_PREFIX "ccgym-job-"

struct rundir {
    char *path, *pipes;
    int dir, lock, jobs;
    bool owns_socket;
};

/* Takes the lock, and clears what a killed daemon left. `path` may be NULL for the default. */
bool rundir_open(struct rundir *rundir, const char *path, struct err *err);
/* Returns the listening socket, or -1. */
int rundir_listen(struct rundir *rundir, struct err *err);
/* Whether other users may make pairs in pipes/. */
void rundir_share_pipes(const struct rundir *rundir, bool shared);
/* `vanish` removes pipes/ with its content, and then the directory if that leaves it empty. */
void rundir_close(struct rundir *rundir, bool vanish);
