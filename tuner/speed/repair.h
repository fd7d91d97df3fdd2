/* How a change that has failed a guard, or the bound on time, is cut back for another try. No I/O.
 */
#pragma once

#include "tuner/speed/changes.h"

/* What the guards have against a build. Functions go by their stem_hash. */
struct objection {
    struct map blamed;    /* to an enum blame */
    struct map recursive; /* those of its functions that may recurse */
};
static inline void objection_free(struct objection *objection)
{
    map_free(&objection->blamed);
    map_free(&objection->recursive);
}

/* The current change has led to `failed`. From now on it does less in and around the functions that
 * are blamed. False once that is not worth another try. */
bool changes_repair(struct changes *changes, struct snapshot *const *base,
                    struct snapshot *const *failed, const struct objection *objection);

/* What the places came to in a build, and its time over the plain one's. */
struct outturn {
    struct places places;
    double time;
};
/* The current change takes `excess` too much of the time. From now on it keeps hot calls inlined,
 * or else leaves out the places that cost most for what they save. False as above. */
bool changes_trim(struct changes *changes, struct snapshot *const *base,
                  const struct outturn *before, const struct outturn *after, double excess);
