/* What each function of an object adds to a target: its code, and all that is there only for it. */
#pragma once

#include "base/map.h"
#include "driver/system/elf.h"

/* Which unwind tables a link keeps. */
struct unwinding {
    bool has_entries, has_index, has_tables;
    int64_t helper_bytes; /* for each function that has a helper save its registers */
};

struct body {
    const char *name; /* of aliases, one that is known, or else the one that sorts last */
    int64_t code;     /* its symbol's size */
    int64_t own;      /* with its padding and tables */
    double shared;    /* its part of what the compiler has made for several functions */
    uint64_t hash;    /* of its code as the object has it */
    bool is_local;
    bool is_apart; /* it has a section to itself, in an object that has no outlined code */

    /* Private. */
    uint64_t place;
    bool is_known;
    int64_t helpers; /* its part of those that save its registers, which are in no object */
};

struct unwinding unwinding_of(const struct buf *linked);
/* `known` has hashes of names. The result's names point into the object. Free the result. */
struct body *bodies_of(const struct elf *object, struct unwinding unwinding,
                       const struct map *known, size_t *count);
