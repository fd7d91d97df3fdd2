/* Trials on several lanes at once, each lane on a thread of its own. */
#pragma once

#include "clients/cli/tune/lane.h"

struct trials {
    unsigned width, running;
    uint64_t finished;
    bool is_interrupted;
    int requests; /* readable on a request to stop */

    /* Private. */
    struct worker *workers;
    int done[2]; /* a pipe of workers' numbers */
};

/* Close it whether or not this succeeds. */
bool trials_open(struct trials *trials, const struct corpus *corpus, unsigned width,
                 struct err *err);
/* A folder that is removed however this process ends. */
const char *trials_scratch(const struct trials *trials);
/* Needs a free lane. */
void trials_start(struct trials *trials, struct trial trial);
/* Waits for a fraction of a second at most, and hands `done` a trial that has ended, along with its
 * snapshot. Fails if a daemon is lost. */
bool trials_serve(struct trials *trials, void (*done)(void *owner, const struct trial *trial),
                  void *owner, struct err *err);
/* They end soon, as failures. */
void trials_cancel(struct trials *trials);
void trials_close(struct trials *trials);
