/* One command under a private daemon. */
#pragma once

#include "driver/client/private.h"
#include "driver/system/process.h"
#include "proto/json.h"

struct advised_run {
    struct process_setup command; /* its environment gets the daemon's variables added */
    bool launch;                  /* the command is a compiler, to put the launcher before */
    bool strict;

    int status;          /* as wait gives it */
    json_t *last_status; /* the daemon's, or NULL if it was lost */
};

/* Passes requests to stop on to the command. Fails, with a status set, if nothing could be run; the
 * error is then empty if the daemon has said why itself. */
bool advised_run(struct advised_run *run, const struct daemon_settings *settings, struct err *err);
/* A count from the daemon's totals. */
uint64_t advised_run_total(const struct advised_run *run, const char *name);
/* The line that says how it went. */
void advised_run_summarise(const struct advised_run *run);
/* Adds this program's folder to PATH if need be, so that CC="ccgym clang" works from a build tree.
 */
void advised_run_find_launcher(struct strv *environment);
