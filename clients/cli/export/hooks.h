/* Files that have a build system put a script before each compile and link. No I/O. */
#pragma once

#include "base/buf.h"

/* How each of them starts. */
#define HOOK_MARK "# Written by ccgym export."

struct hook {
    const char *name, *suffix;
    const char *before, *after; /* the file's name, in what the user is told to do with it */
    void (*write)(struct buf *out, const char *script, const char *names);
};

/* Then one with a NULL name. */
extern const struct hook hooks[];
