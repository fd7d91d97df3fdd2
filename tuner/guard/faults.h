/* What the guards have found. */
#pragma once

#include "base/err.h"

#include <stddef.h>
#include <stdint.h>

struct faults {
    struct fault {
        const char *guard;
        char *function, *text; /* the text follows the name. With none, it is only to blame. */
        bool is_blameless;     /* the cause is in other functions, which are listed too */
    } *items;
    size_t count;
    int64_t depths[2]; /* of the deepest chain of frames, plain and tuned, with no call repeated */
};

/* The first that has a text, as one line. */
void faults_describe(const struct faults *faults, struct err *line);
void fault_describe(const struct fault *fault, struct err *line);
void faults_free(struct faults *faults);
