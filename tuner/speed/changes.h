/* A list of changes to try, one after another, each on top of those that were kept. A change gives
 * one choice to a range of places. No I/O. */
#pragma once

#include "tuner/speed/places.h"

struct setting {
    const char *kind, *subject, *choice;
    /* The share of its bytes that a place may save, or 0 for a setting that is to make it faster.
     */
    double saving;
    const struct setting *milder; /* to try where it is not kept, or NULL */
};

struct change {
    const struct setting *setting;
    uint32_t from, to;
    double worth;  /* the most is tried first */
    bool is_retry; /* for one place that was left out, with what is inlined into it */
};

/* Why a place is left out. */
enum refusal {
    REFUSED_WITH_OTHERS = 1, /* so it may well pass by itself */
    REFUSED_ALONE
};

struct changes {
    const struct places *places;
    size_t module_count;
    struct change current;

    /* For this file and repair.c. */
    struct change *waiting;
    size_t count;
    unsigned repairs, refusals;
    struct map blames; /* how often each function has failed a guard under the current change */
    struct map
        held; /* the calls that any change must leave as they are, by a hash of caller and callee */
    struct map refused; /* from a hash of a setting and a place to an enum refusal, or 0 */
};

/* The places that it is for. */
const struct ranking *setting_ranking(const struct setting *setting, const struct places *places);
/* Whether its subject is a function, which it inlines into each place. */
bool setting_inlines(const struct setting *setting);
/* For the places from one index up to another. These are tried in order, and before any that follow
 * from them. */
void changes_add(struct changes *changes, const struct setting *setting, uint32_t from,
                 uint32_t to);
/* Fills in the rules of each module, for the current change on top of `base`. If there is none, or
 * it would change nothing, it takes the next. False if none is left. */
bool changes_next(struct changes *changes, struct snapshot *const *base, struct map *rules);
/* Adds the current change to a module's rules. Returns whether it changes any step of `base`. */
bool changes_apply(const struct changes *changes, size_t module, const struct snapshot *base,
                   struct map *rules);
/* From now on, the current setting leaves that place out. */
void changes_refuse(struct changes *changes, uint64_t place, enum refusal why);
/* From now on, every change leaves the calls between those two functions as they are. */
void changes_hold(struct changes *changes, const struct step *call);
/* Ends the current change. `slack` is the share of the time that is left under the bound. If it is
 * kept, the places that it left out are tried singly. If not, its parts are tried, and `excess` is
 * the share of time that it added, or 0. */
void changes_end(struct changes *changes, bool is_kept, double slack, double excess);
/* Leaves it with nothing to try. */
void changes_free(struct changes *changes);
