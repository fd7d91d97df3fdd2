/* How a command writes its result, which is one or more files in a folder.
 *
 * The writer holds a lock from the start of its work, and writes drafts aside. Committing renames
 * the drafts' folder, which is the one step at which the old result gives way, and then moves each
 * file into place. If the writer is killed among those moves, the next to come finishes them. */
#pragma once

#include "base/err.h"

struct output {
    char
        *drafts; /* the folder to write in. A draft has the name that it will have in the result. */

    /* Private. */
    char *dir, *aside;
    int lock;
};

/* `path` is the result's main file, whose folder must exist. Fails if another writer has it, by
 * whatever name. From here on, a closed stderr or a limit on file sizes is an error from write,
 * and not the end of this process. Release it whether or not this succeeds. */
bool output_claim(struct output *output, const char *path, struct err *err);
/* Adds a draft. `name` may have folders in it. */
bool output_write(const struct output *output, const char *name, const void *bytes, size_t size,
                  struct err *err);
/* Puts the drafts in place, through symlinks, and leaves `drafts` empty for more. */
bool output_commit(const struct output *output, struct err *err);
/* Drops what was not committed. Does nothing to a zeroed struct. */
void output_release(struct output *output);

/* For a reader of several files: finishes a commit that was cut short, and fails if one is still
 * under way. Costs one look where there is neither. */
bool output_settle(const char *path, struct err *err);
/* Whether this is the name of what a writer keeps beside its result. */
bool output_is_aside(const char *name);
