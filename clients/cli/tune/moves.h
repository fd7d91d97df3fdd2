/* The changes that can be made to a snapshot's advice, and the functions that each would alter. */
#pragma once

#include "clients/cli/tune/snapshot.h"

enum scope {
    SCOPE_CALLEE, /* every call to one function */
    SCOPE_CALLER, /* those from one other function */
    SCOPE_ALIKE,  /* every call with the same key at level 0, to whichever function */
};

/* Moves of one sort tend to fare alike. */
enum { SORT_COUNT = 3 * 2 * 2 * 4 * 4 };

struct move {
    uint64_t id; /* the same from one snapshot to the next */
    enum scope scope;
    bool inlines;
    bool toggles_callee; /* the callee's own copy would vanish, or appear */
    uint32_t callee, call_count;
    unsigned sort;
    float appeal; /* a model's score for it over leaving things as they are, or 0 */
    uint64_t *keys;
    uint32_t *footprint;
    uint32_t key_count, footprint_count;
};

struct moves {
    unsigned users;
    struct snapshot *base;
    struct move *items; /* a callee's are together, with that of SCOPE_CALLEE first */
    size_t count;
};

/* Holds `base`, which is named. The scopes go up to `last`. The result has one user. */
struct moves *moves_for(struct snapshot *base, enum scope last);
void moves_release(struct moves *moves);
