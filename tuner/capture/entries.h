/* The compile commands of a project, and how a compile_commands.json gives them. */
#pragma once

#include "base/err.h"
#include "base/strv.h"
#include "proto/json.h"

struct entry {
    char *directory; /* absolute */
    char *file;
    struct strv argv; /* from the compiler on, without any launcher before it */
    char *skipped;    /* why, or NULL */
    bool is_parsed;   /* it is one of ir_entries' */
};

struct entries {
    struct entry *items;
    size_t count;
};

/* `path` is the file, or the folder that holds it. An entry that makes no sense is added as
 * skipped. */
bool entries_read(struct entries *entries, const char *path, struct err *err);
/* Adds one as a compile_commands.json in the folder `base` has it. */
void entries_add_json(struct entries *entries, const json_t *json, const char *base);
/* `problem` is a reason to skip it, or NULL. `words` may be NULL if there is one. */
void entries_add(struct entries *entries, const char *directory, const char *file,
                 char *const *words, const char *problem);
void entry_free(struct entry *entry);
void entries_free(struct entries *entries);
