/* The size that an advice file's targets come to, in a build that is about to run. */
#pragma once

#include "advice/file.h"
#include "base/file.h"

#include <time.h>

struct built {
    char *variable; /* for the build's environment */
    struct timespec start;

    /* Private. */
    int links;
};

bool built_begin(struct built *built, struct err *err);
/* What its links have written, and the objects that they took. */
struct strv built_files(const struct built *built);
/* A place starts at the file's folder, or at one above that. Empty if none is that new. */
struct path built_find_place(const struct advice_file *file, const char *place,
                             struct timespec since);
/* Once the build has ended. -1 if it did not make the target, or the target has no size. */
int64_t built_size(const struct built *built, const struct advice_file *file,
                   const struct advice_target *target);
/* Does nothing to a zeroed struct. */
void built_free(struct built *built);
