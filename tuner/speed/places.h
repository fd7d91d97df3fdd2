/* The parts of a target that can each be given a level, in order of how much time a byte of them
 * takes. No I/O. */
#pragma once

#include "tuner/timing/emulator.h"
#include "tuner/trial/snapshot.h"

/* A function with all of its copies, or a unit. */
struct place {
    uint64_t key;     /* a function's stem_hash, or as places_key gives it */
    const char *name; /* a function's */
    uint64_t unit;    /* the key of the unit that a function comes from, or 0 */
    double bytes;
    double share; /* of the time. Where nothing was counted, it is that of the bytes. */
    double calls; /* the share of the time that it takes to call a function and to return */
    double heat;  /* its share for each byte, or that of a function into which it is inlined */
};

/* The coldest come first. */
struct ranking {
    struct place *items;
    uint32_t count;
    struct map numbers; /* from a key to its index, plus 1 */
};

struct places {
    struct ranking functions, units;
    uint64_t link; /* the key of the unit that is an LTO link, or 0 */
};

/* For a snapshot of each module, of which some may be NULL. */
struct places places_of(struct snapshot *const *snapshots, size_t count,
                        const struct counts *counts);
void places_free(struct places *places);
/* Of the function that the step is about, or else of its unit. */
uint64_t places_key(size_t module, const struct step *step);
/* NULL if it has none. */
const struct place *ranking_find(const struct ranking *ranking, uint64_t key);
/* Of the places from one index up to another. */
double ranking_share(const struct ranking *ranking, uint32_t from, uint32_t to);
/* The index up to which the places from `from` on have at most that share. Those of one heat stay
 * together. */
uint32_t ranking_cut(const struct ranking *ranking, uint32_t from, double share);

/* `values` goes from stem_hash to a number. Each function that is inlined gets at least its
 * caller's. Before that, so do all callees within `depth` calls. */
void spread_to_callees(struct map *values, struct snapshot *const *snapshots, size_t count,
                       unsigned depth);
