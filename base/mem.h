/* Allocation that does not return on failure.
 *
 * Every input has a size limit, so running out of memory is not something a peer can ask for, and
 * launchers survive a daemon that aborts. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed. A size of 0 still gives a pointer. */
NEVER_NULL void *mem_alloc(size_t size);
NEVER_NULL void *mem_resize(void *memory, size_t count, size_t size);
/* Makes room for one more in an array of `count` that has only ever grown through this. */
NEVER_NULL void *mem_grow(void *memory, size_t count, size_t size);
/* A new last item, to assign to. What is assigned must not read the array or its count. */
#define MEM_PUSH(items, count)                                                                     \
    (*((items) = mem_grow(items, count, sizeof((items)[0])), &(items)[(count)++]))
/* The copy is followed by a NUL. */
NEVER_NULL void *mem_copy(const void *bytes, size_t size);
/* NULL gives NULL. */
char *mem_string(const char *text);
NEVER_NULL PRINTF(1) char *mem_format(const char *format, ...);
/* Frees *slot and stores a copy of `text` there. */
void mem_replace(char **slot, const char *text);
