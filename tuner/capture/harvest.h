/* From a project's compile commands to a corpus. */
#pragma once

#include "tuner/capture/entries.h"

struct harvest_options {
    const char *dir;
    const char *compiler; /* in place of each entry's own, or NULL */
    struct strv excluded; /* patterns for the paths of sources and objects */
    bool keeps_twins;
    unsigned width;
};

/* Finds, before a long build, what is wrong with the options. It holds on to nothing, as the build
 * may clean the folder that the corpus is in. */
bool harvest_check(const struct harvest_options *options, struct err *err);
/* Says what it skips, and why. A corpus that was there is replaced only once the new one is whole.
 * A failure of the machine skips nothing, and fails it all. */
bool harvest(const struct entries *entries, const struct harvest_options *options, struct err *err);
