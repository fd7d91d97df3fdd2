/* What a target is made of: the files that its link takes, and the compiles that made them. */
#pragma once

#include "driver/compiler/frontend.h"
#include "tuner/capture/targets.h"

#define NO_PIECE UINT32_MAX

/* One source's compile, anywhere in the build. */
struct piece {
    const struct note *note;
    struct frontend frontend;
    const char *frozen;   /* for gcc, the path of its preprocessed source */
    const char *hash;     /* of its object, or "" if that went straight into a link */
    char *path, *output;  /* as file_tidy gives them. The output is the command's, or NULL. */
    const char *obstacle; /* why it cannot be tuned, or NULL */
    bool can_tune, is_for_lto;
    bool is_spare; /* it is in a library of the link's, which takes nothing from it */
    /* The piece of the target that it is, or that it cannot be told from. Otherwise NO_PIECE. */
    uint32_t stands_for;
};

struct input {
    char *word;       /* its path, as the link has it */
    struct buf bytes; /* empty for a source that the link's own command compiles */
    uint32_t *pieces; /* for each member of an archive, or else just one. Any may be NO_PIECE. */
    size_t piece_count;
    bool is_widened; /* it is a linker script, with larger regions than the user's */
};

struct inputs {
    struct input *items;
    size_t count;
};

/* A link that makes an object for a later one. As an input's piece, merge N is number `count` + N.
 */
struct merge {
    const struct note *link;
    struct inputs inputs;
};

struct pieces {
    struct piece *all;
    struct inputs inputs; /* for a static library, that alone */
    struct merge *merges; /* each after those that it takes */
    uint32_t *used;       /* those of the target, in the link's order */
    uint32_t count, used_count, merge_count;
    struct strv left_out; /* in pairs: a compile that cannot be tuned, and why */
    bool link_compiles;   /* the link is gcc's, and has sources of its own */
};

/* Fails if none of the target can be tuned. Free it whether or not this succeeds. */
bool pieces_find(struct pieces *pieces, const struct journal *journal, const struct target *target,
                 struct err *err);
void pieces_free(struct pieces *pieces);
