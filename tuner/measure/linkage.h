/* What objects weigh once they are linked in order, so that each COMDAT group counts once. No I/O.
 */
#pragma once

#include "tuner/measure/object.h"

/* Plain data, so that it can be cached as it is. */
struct copy {
    uint64_t name, module;
    struct weight weight;
};

/* The first two copies of each group, which is enough to ask what any one module changes. */
struct linkage {
    struct copy *copies; /* sorted by name, and then by module */
    size_t count;
};

struct linkage linkage_of(const struct object *objects, size_t count);
/* How much the link of the other modules grows when `object` joins it in the place of `module`. */
struct weight linkage_share(const struct linkage *linkage, size_t module,
                            const struct object *object);
/* The whole link, with and without its linkage at hand. */
struct weight linkage_weigh(const struct linkage *linkage, const struct object *objects,
                            size_t count);
struct weight linkage_total(const struct object *objects, size_t count);
void linkage_free(struct linkage *linkage);
