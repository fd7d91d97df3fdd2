/* Another build in the target's place, for as long as the user's command needs to run it. The
 * user's own files are moved aside and back, and never written. */
#pragma once

#include "tuner/capture/targets.h"

struct stand_in {
    /* Private. */
    char *paths[2], *asides[2]; /* the link's output, and the target if that is another file */
    char *wrapped;
    uint64_t stamps[2];
};

/* With a NULL `linked`, the target is only taken away. A `wrapper` is a shell command, which then
 * starts in the program's place and gets it as its last word. End it whether or not this succeeds.
 */
bool stand_in_begin(struct stand_in *stand_in, const struct target *target,
                    const struct buf *linked, const char *wrapper, struct err *err);
/* Returns false if something has written the target meanwhile. */
bool stand_in_end(struct stand_in *stand_in);
/* For good, in a folder of ccgym's own: the program at `path` starts under the wrapper. */
bool stand_in_wrap(const char *path, const struct buf *linked, const char *wrapper,
                   struct err *err);
