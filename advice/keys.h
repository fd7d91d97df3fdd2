/* How a rule finds its decisions. A decision has a key at each of several levels. Each level takes
 * in more of its surroundings than the last, and the rule with the highest level wins.
 *
 * Keys are made from names where the stream has them. LLVM's own inlining advisor names no
 * function, so a call also has keys from its features. Those that describe the whole module are
 * left out, which lets a rule outlast edits elsewhere. */
#pragma once

#include "base/map.h"
#include "kinds/kind.h"

enum { ADVICE_LEVELS = 4 };
/* The levels of keys by name. */
enum { LEVEL_SUBJECT, LEVEL_FUNCTION, LEVEL_ORDINAL };

struct advice_keys {
    uint64_t by_name[ADVICE_LEVELS], by_features[ADVICE_LEVELS]; /* 0 where there is none */
    uint32_t ordinal; /* from 1, among those with the same subject and function */
};

/* One episode's way to its keys. */
struct advice_keyer {
    const struct kind *kind;
    const struct ccgym_episode *episode;

    /* Private. */
    struct advice_term *terms;
    struct map counts;
};

struct advice_keyer advice_keyer_for(const struct kind *kind, const struct ccgym_episode *episode);
/* Call it once for each decision, in order. */
struct advice_keys advice_keys_of(struct advice_keyer *keyer,
                                  const struct ccgym_decision *decision);
void advice_keyer_free(struct advice_keyer *keyer);

/* A NULL function stands for any, and so does an ordinal of 0. */
uint64_t advice_named_key(const struct kind *kind, const char *subject, const char *function,
                          uint32_t ordinal);
int advice_level_of(uint64_t key);
/* Returns the level of the rule that applies, or -1, and then leaves *advice alone. */
int advice_look_up(const struct map *rules, const uint64_t keys[ADVICE_LEVELS], int32_t *advice);

/* What tells modules apart that have one source's name, from their first call's features. */
struct advice_mark {
    uint64_t first, functions, calls;
};

struct advice_mark advice_mark_of(const struct advice_keyer *keyer, const void *observation);
