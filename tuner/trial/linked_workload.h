/* Some modules of a corpus as one program that is built with LTO. A trial is its link.
 *
 * A corpus does not say what its program uses, so the link keeps each external function that no
 * other of the modules calls, and whatever those need. */
#pragma once

#include "tuner/capture/corpus.h"
#include "tuner/trial/trial.h"

struct linked_workload {
    struct workload workload; /* with one module */

    /* Private. */
    struct strv argv;
    struct compile link;
    char *output, *objects;
};

/* Compiles the modules for LTO into `dir`, or takes them from the cache. The corpus has chosen its
 * compiler, and must outlive it. Free it whether or not this succeeds. */
bool linked_workload_open(struct linked_workload *work, const struct corpus *corpus,
                          const size_t *modules, size_t count, const char *dir, struct err *err);
void linked_workload_free(struct linked_workload *work);
