/* A command of gcc's in a trial. A launcher compiles once more to find its functions. Here they are
 * known from earlier trials, and each compile tells of any that are new. */
#pragma once

#include "tuner/trial/trial.h"

/* What the trials of one command have shown. A zeroed struct is empty. */
struct gcc_history {
    struct call_graph functions;
    struct map warnings; /* of the plain compile, from a function's title to how many */
    bool has_plain;
};

struct gcc_job {
    const struct compiler *compiler;
    char *const *argv;
    const char *directory;
    char *const *environment; /* to add, or NULL */
    struct gcc_history *history;
    const struct strv *user_flags; /* these three are as a compile has them */
    bool stays_plain;
    struct original original;
    const char *built_as; /* the object's name in the build's command, or NULL for a link */
    const char *linked;   /* the path of a link's output, or NULL */
};

/* Adds its steps and its functions to the trial's snapshot. `object` gets its output. */
bool gcc_job_run(const struct gcc_job *job, struct trial *trial, struct runner *runner,
                 uint32_t unit, struct buf *object);
void gcc_history_free(struct gcc_history *history);
