/* Changes to firmware's flags that would save bytes, but that are the user's to make. Each is built
 * and measured, and none is applied. */
#pragma once

#include "tuner/trial/build_workload.h"

enum { MOST_HINTS = 4 };

struct hints {
    struct flag_hint {
        char flags[80];
        int64_t saving; /* against the plain build, in the target's measure */
    } items[MOST_HINTS];
    size_t count;
};

/* `plain` is the target's size. Each takes about as long as a build, so it stops after `most`. It
 * leaves files in `dir`, and gives up once `cancel` is readable. */
struct hints hints_measure(const struct build_workload *work, int64_t plain, size_t most,
                           const char *dir, unsigned width, int cancel);
