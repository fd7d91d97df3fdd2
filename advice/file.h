/* Advice files: what `ccgym tune` writes and the replay policy reads. docs/advice.md is the
 * reference. No I/O. */
#pragma once

#include "advice/keys.h"

enum { ADVICE_FORMAT = 2 };

/* How Arduino's builders name what they link. */
#define ARDUINO_SUFFIX ".ino.elf"

/* What one run of `ccgym tune` was about. */
struct advice_target {
    char *name;           /* "" for the units that come before any target */
    char *compiler;       /* or NULL */
    struct strv settings; /* a name, its value, and so on */
};

/* A rule has a key by features, or else names as advice_named_key takes them. */
struct advice_rule {
    const struct kind *kind;
    int32_t advice;
    uint64_t key;
    const char *subject, *function;
    uint32_t ordinal;
    const char *note; /* for people */
};

struct advice_unit {
    size_t target;
    /* Escaped, and as advice_place gives them. Format 1 has only a file's name, and no output. */
    char *path, *output;
    struct advice_mark mark; /* zeroed, unless its calls are found by their features */
    uint64_t decisions;
    struct map rules; /* from a key to its advice */
    struct buf lines; /* those rules as text, with their comments */
    /* As the reader finds them: those of kinds whose choices are plain options. */
    struct advice_rule *plain_rules;
    size_t plain_count;
    size_t retired_count; /* of rules that the reader has left out, as their choice is retired */
};

struct advice_file {
    uint64_t format;
    struct strv levers; /* the kinds that it has rules for */
    char *dir;          /* that it is in, as file_tidy gives it. Whoever reads the file sets it. */
    struct advice_target *targets;
    struct advice_unit *units;
    size_t target_count, unit_count;
};

/* Errors start with "LINE: ". Free it whether or not this succeeds. */
bool advice_parse(struct advice_file *file, const char *text, size_t size, struct err *err);
/* Each takes over the strings. The result lasts until the next is added. */
struct advice_target *advice_add_target(struct advice_file *file, struct advice_target target);
struct advice_unit *advice_add_unit(struct advice_file *file, struct advice_unit unit);
/* NULL if the target does not have it. */
const char *advice_setting(const struct advice_target *target, const char *name);
/* 0 if it has no such number. */
int64_t advice_number(const struct advice_target *target, const char *name);
/* A NULL value sets nothing. */
void advice_set(struct advice_target *target, const char *name, const char *value);
void advice_set_number(struct advice_target *target, const char *name, int64_t value);
/* Without the units whose path is NULL. */
struct advice_file advice_copy(const struct advice_file *file);
/* Whether its target was tuned on a build, and so has a size. */
bool advice_is_built(const struct advice_file *file, const struct advice_unit *unit);
/* Whether its advice has passed the guards on the whole target. */
bool advice_is_guarded(const struct advice_target *target);
void advice_target_free(struct advice_target *target);
void advice_free(struct advice_file *file);

/* What follows the last folder that a tidy path shares with the file. This stays the same when a
 * checkout moves. */
const char *advice_place(const struct advice_file *file, const char *path);
/* How many of their last components agree, and a half more if that is all of `stored`. */
double advice_agreement(const char *stored, const char *path);
/* The unit that a compile of `path` to `output` most likely is, or NULL. `mark` may be NULL. */
const struct advice_unit *advice_find(const struct advice_file *file, const char *path,
                                      const char *output, const struct advice_mark *mark);
/* Whether `path` lies beside the file and yet is not the unit's, and so is another source. */
bool advice_is_neighbour(const struct advice_file *file, const struct advice_unit *unit,
                         const char *path);

/* Adds to a unit's lines. `last` is the rule before it, or NULL. */
void advice_write_rule(struct buf *lines, const struct advice_rule *rule,
                       const struct advice_rule *last);
/* Leaves out units whose path is NULL, and targets with no units. */
void advice_write(struct buf *out, const struct advice_file *file);
