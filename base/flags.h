/* Command-line options, described by a table. */
#pragma once

#include "base/err.h"
#include "base/strv.h"

/* Exactly one of the targets is set. A table ends with a zeroed row. */
struct flag {
    const char *name;         /* with its dashes */
    bool *present;            /* takes no value */
    const char **value;       /* --name VALUE or --name=VALUE; the last one wins */
    struct strv *values;      /* the same, any number of times */
    uint64_t *count, *millis; /* the same, as a whole number or as a time above 0 */
    uint64_t least;           /* for a count */
};

struct command_line {
    const char *usage; /* what --help prints */
    const struct flag *flags;
    bool stop_at_operand; /* the first operand starts a command, as if -- stood before it */

    struct strv operands; /* those before -- */
    char **command;       /* what follows --, or NULL if nothing does */
};

/* Parses `args`, which does not include the program's name. Answers --help and --version itself,
 * and exits. */
bool flags_parse(struct command_line *line, char **args, struct err *err);
