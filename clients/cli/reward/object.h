/* The size of an ELF object for any target: its code and read-only bytes, split up as a linker
 * keeps or drops them. */
#pragma once

#include "base/buf.h"
#include "base/err.h"

#include <stdint.h>

struct weight {
    int64_t code, data; /* the data includes unwind tables */
};

/* A COMDAT group, of which a link keeps the first copy. */
struct group {
    uint64_t name; /* a hash of its signature */
    struct weight weight;
};

struct object {
    struct weight own; /* outside any group */
    struct group *groups;
    size_t group_count;
};

bool object_measure(struct object *object, const struct buf *bytes, struct err *err);
/* What the `text` column of `size` shows. */
int64_t object_total(const struct object *object);
/* Visits each function that the object defines. */
void object_functions(const struct buf *bytes,
                      void (*visit)(void *owner, const char *name, int64_t size, bool is_shared),
                      void *owner);
void object_free(struct object *object);

static inline int64_t weight_total(struct weight weight)
{
    return weight.code + weight.data;
}
