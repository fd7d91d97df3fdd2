/* Advice files: what `ccgym tune` writes and the replay policy reads. docs/tune.md is the
 * reference.
 *
 * An observation names no function, so a rule finds its calls by a hash of their features. Those
 * that describe the whole module are left out, which lets a rule outlast edits elsewhere. */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "base/map.h"
#include "base/strv.h"
#include "proto/ccgym_policy.h"

/* A call has a key at each level. Each takes in more of the call's surroundings than the last, and
 * the rule with the highest level wins. */
enum { ADVICE_FORMAT = 2, ADVICE_LEVELS = 4 };

/* What tells modules apart that have one source's name, from their first observation. */
struct advice_mark {
    uint64_t first, functions, calls;
};

/* How one compiler's header maps to keys. */
struct advice_keyer {
    const struct ccgym_episode *episode;
    struct advice_term {
        uint64_t name;
        int level; /* ADVICE_LEVELS for a feature that is in no key */
    } *terms;
};

struct advice_keyer advice_keyer_for(const struct ccgym_episode *episode);
void advice_keys(const struct advice_keyer *keyer, const void *observation,
                 uint64_t keys[ADVICE_LEVELS]);
struct advice_mark advice_mark_of(const struct ccgym_episode *episode, const void *observation);
/* The level that advice_keys made a key for. */
int advice_level_of(uint64_t key);

/* Returns the level of the rule that applies, or -1, and then leaves *advice alone. */
int advice_look_up(const struct map *rules, const uint64_t keys[ADVICE_LEVELS], bool *advice);

struct advice_module {
    char *source; /* a file's name, without its folder */
    struct advice_mark mark;
    uint64_t decisions;
    struct map rules; /* from a key to 0 or 1 */
};

struct advice_file {
    char *compiler;
    struct strv settings; /* what it was tuned with: a name, its value, and so on */
    struct advice_module *modules;
    size_t count;
};

/* Errors start with "LINE: ". Free it whether or not this succeeds. */
bool advice_parse(struct advice_file *file, const char *text, size_t size, struct err *err);
/* The module with that source and mark, or else the likest with that source, or NULL. */
const struct advice_module *advice_find(const struct advice_file *file, const char *source,
                                        struct advice_mark mark);
/* NULL if the file does not say. */
const char *advice_setting(const struct advice_file *file, const char *name);
void advice_free(struct advice_file *file);

/* Notes are for people, and are escaped here. */
void advice_write_head(struct buf *out, const char *compiler);
void advice_write_setting(struct buf *out, const char *name, const char *value);
void advice_write_module(struct buf *out, const struct advice_module *module, const char *note);
void advice_write_rule(struct buf *out, uint64_t key, bool advice, const char *note);
void advice_write_end(struct buf *out);
