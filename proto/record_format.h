/* The names in a record, which is a directory of labelled artifacts. See docs/service.md. */
#pragma once

#include "base/hash.h"

enum { RECORD_FORMAT = 1, RECORD_LARGEST_STDERR = 1 << 20, RECORD_LARGEST_STDIN = 8 << 20 };

#define RECORD_MANIFEST "record.json"
#define RECORD_COMMAND "command"     /* each argument followed by a NUL */
#define RECORD_DIRECTORY "directory" /* where it ran */
#define RECORD_COMPILER "compiler"   /* the executable's path */
#define RECORD_COMPILER_VERSION "compiler-version"
#define RECORD_STDERR "stderr"
#define RECORD_STDIN "stdin"

/* Stands for an episode's questions up to this one. `mark` is that of the one before, or 0. */
static inline uint32_t record_mark(uint32_t mark, const char *context, const void *observation,
                                   size_t size)
{
    return (uint32_t)hash_bytes(hash_text(mark, context), observation, size);
}
