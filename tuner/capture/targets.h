/* Which file of a journal's build is the target. */
#pragma once

#include "tuner/capture/journal.h"
#include "tuner/measure/target.h"

struct target {
    char *path;  /* absolute */
    char *image; /* the file that the user named, if `path` stands for that, or NULL */
    enum measure measure;
    int64_t plain;           /* its size, or 0 if its link failed */
    const struct note *link; /* NULL for a static library */
    const char *link_option; /* that its links in trials get besides, or NULL */
    bool has_own_regions;    /* those links get no more room, even if it does not fit */
};

/* After a build that failed: whether a link did for want of room, or else what may be a check of
 * its size. */
bool target_may_be_too_large(const struct journal *journal, const char *wanted, const char *said);
/* `wanted` is the user's path, or NULL if there had better be only one. Where there are several, it
 * says what they are. */
bool target_choose(struct target *target, const struct journal *journal, const char *wanted,
                   bool has_build_failed, struct err *err);
