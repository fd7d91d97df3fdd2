/* A target's link, run again on other objects, and without touching any file of the user's.
 *
 * Linker scripts go by the paths of a link's inputs, so those stay as the user spelt them. The link
 * runs in a mirror of the user's folders, where its inputs are new files and all else is a symlink.
 */
#pragma once

#include "tuner/capture/pieces.h"
#include "tuner/trial/trial.h"
#include "tuner/trial/weighing.h"

struct relink {
    struct strv argv;
    char *directory, *output;
    char *objects; /* the folder where an LTO link leaves the objects that it generates */
};

/* `objects` has one for each piece of the build, or NULL for the user's own, and may itself be
 * NULL. `dir` may be used again for the same target. Free it whether or not this succeeds. */
bool relink_prepare(struct relink *relink, const struct target *target, const struct pieces *pieces,
                    const struct buf *const *objects, bool is_lto, const char *dir,
                    struct err *err);
void relink_tell_linker(struct relink *relink, const struct note *link, const char *option);
/* Runs it as it stands, and takes what it wrote. It gives up once `cancel` is readable. */
bool relink_run(const struct relink *relink, const struct target *target, int cancel,
                struct buf *said, struct buf *linked, struct err *err);
/* By `said`, which is its stderr. */
bool relink_is_sound(const struct target *target, const char *said, struct err *err);
/* Takes what the link wrote, if it is sound. */
bool relink_collect(const struct relink *relink, const struct target *target, const char *said,
                    struct buf *linked, struct err *err);
/* Whether an LTO link got as far as leaving its objects. */
bool relink_has_generated(const struct relink *relink);
/* Weighs a trial whose bytes an LTO link wrote, from its inputs' `own` objects and those that it
 * left in the folder `generated`. If it wrote no bytes, those are the trial's code. */
bool relink_weigh(struct trial *trial, const struct buf *own, size_t own_count,
                  const char *generated, struct unwinding unwinding, enum measure measure);
void relink_free(struct relink *relink);

/* Fills an empty `out` with a target that is a static library, as it is with those objects. */
bool relink_library(const struct pieces *pieces, const struct buf *const *objects, const char *dir,
                    struct buf *out, struct err *err);
