/* The daemon's directory:
 *
 *     ccgym.lock   held by the one daemon that serves here
 *     ccgym.sock   open to every user; the kernel says who each one is
 *     ccgym.key    of a service, for ccache
 *     jobs/        launchers' pairs. No other user can enter it: a launcher gets the descriptor of
 *                  its own job's directory.
 *     pipes/       pairs that users make */
#pragma once

#include "base/err.h"

#include <stdint.h>
#include <sys/types.h>

#define RUNDIR_JOB_PREFIX "ccgym-job-"

struct rundir {
    char *path, *pipes;
    int dir, lock, jobs, pipes_dir;
    mode_t mode; /* of the directory when it was opened */
    uid_t owner;
    bool owns_socket, shares_pipes;
    bool is_taken; /* another daemon has the lock */
};

/* Takes the lock, and clears what a killed daemon left. `path` may be NULL for the default. */
bool rundir_open(struct rundir *rundir, const char *path, struct err *err);
/* Whether the directory, its lock, jobs/ and pipes/ are still the ones that are open. */
bool rundir_is_whole(const struct rundir *rundir);
/* Makes again those that are not. `jobs` keeps its number. */
bool rundir_mend(struct rundir *rundir, struct err *err);
/* Tells one file called ccgym.sock from another. 0 if there is none. */
uint64_t rundir_socket_id(const struct rundir *rundir);
/* Returns the listening socket, or -1. */
int rundir_listen(struct rundir *rundir, struct err *err);
/* Whether other users may make pairs in pipes/. */
void rundir_share_pipes(struct rundir *rundir, bool shared);
/* `vanish` removes pipes/ with its content, and then the directory if that leaves it empty. */
void rundir_close(struct rundir *rundir, bool vanish);
