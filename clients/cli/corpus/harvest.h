/* From a project's compile commands to a corpus. */
#pragma once

#include "clients/cli/corpus/entries.h"

struct harvest_options {
    const char *dir;
    const char *compiler; /* in place of each entry's own, or NULL */
    unsigned width;
};

/* Fails if `dir` holds something other than a corpus. */
bool harvest_may_write(const char *dir, struct err *err);
/* Says what it skips, and why. A corpus that was there is replaced only once the new one is whole.
 */
bool harvest(struct entries *entries, const struct harvest_options *options, struct err *err);
