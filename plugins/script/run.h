/* One episode's Lua state, and the tables that the script sees. Every call here can take as long as
 * the script's budget allows. */
#pragma once

#include "script.h"

struct run {
    struct script *script;
    const struct ccgym_episode *episode; /* NULL for a run that only loads the file */
    struct sandbox sandbox;
    int features, state, info; /* references in the registry */

    /* The call in progress. */
    const struct ccgym_decision *decision;
    double *advice;
    const struct ccgym_outcome *outcome;
};

/* Runs the file. Set `script` and `episode` first. Close the run whether or not this succeeds.
 * `is_unwanted` is as in sandbox.h. */
bool run_open(struct run *run, const atomic_bool *is_unwanted, struct ccgym_error *error);
bool run_decide(struct run *run, const struct ccgym_decision *decision, double *advice,
                struct ccgym_error *error);
/* Calls the script's `finish`, if it has one, and logs its error. */
void run_finish(struct run *run, const struct ccgym_outcome *outcome);
void run_close(struct run *run);
