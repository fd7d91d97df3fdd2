/* The size of an ELF object for any target: its code and read-only bytes, split up as a linker
 * keeps or drops them. */
#pragma once

#include "base/buf.h"
#include "tuner/measure/weighting.h"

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

/* A function that an object defines. */
struct symbol {
    const char *name;
    uint64_t place; /* the same for aliases */
    int64_t size;
    const struct group *group; /* or NULL */
    bool has_frames;           /* the object has unwind tables */
};

typedef void object_visitor(void *owner, const struct symbol *symbol);

/* As object_measure, and visits each function. For a target, it also counts writable data, and
 * not what the link will relax. */
bool object_survey(struct object *object, const struct buf *bytes, bool is_for_target,
                   object_visitor *visit, void *owner, struct err *err);
bool object_measure(struct object *object, const struct buf *bytes, struct err *err);
/* What bytes that could not be measured are instead, to follow "it is". */
const char *object_misfit(const struct buf *bytes);
/* What the `text` column of `size` shows. */
int64_t object_total(const struct object *object);
void object_free(struct object *object);
