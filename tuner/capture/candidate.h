/* One source's compile, on its way to being a module of the corpus. */
#pragma once

#include "driver/compiler/compiler.h"
#include "driver/compiler/frontend.h"

struct candidate {
    const struct compiler *compiler;
    const char *directory;
    struct frontend frontend;
    char *source;     /* as the command spells it */
    char *path;       /* absolute and tidy: its object, or its source if that has no lasting name */
    char *skipped;    /* why, or NULL */
    char *draft;      /* the name that its files have until it is given `name` */
    char *name;       /* in the corpus */
    uint64_t content; /* a hash of its bitcode and options */
};

struct candidates {
    struct candidate **items;
    size_t count;
};

/* Skips those that cannot join the corpus, and names the rest. Twins are compiles of one source
 * for a shared and a static library, of which the shared one stays unless `keeps_twins`. */
void candidates_sift(const struct candidates *all, bool keeps_twins);
/* Says what about the named ones will get in the way of tuning. */
void candidates_warn(const struct candidates *all);
void candidate_free(struct candidate *candidate);
