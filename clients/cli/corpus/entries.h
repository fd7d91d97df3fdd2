/* The compile commands of a project, from its compile_commands.json or from watching its build. */
#pragma once

#include "base/err.h"
#include "base/strv.h"

struct entry {
    char *directory; /* absolute */
    char *file;
    struct strv argv; /* from the compiler on, without any launcher before it */
    char *skipped;    /* why, or NULL */
};

struct entries {
    struct entry *items;
    size_t count;
};

/* `path` is the file, or the folder that holds it. An entry that makes no sense is added as
 * skipped. */
bool entries_read(struct entries *entries, const char *path, struct err *err);
/* Runs the build, and adds each compile that any clang did for it. Fails if the build does. */
bool entries_watch(struct entries *entries, char *const *command, struct err *err);
void entries_free(struct entries *entries);
