/* A hint that something changed in some directories, after which the owner looks for itself.
 *
 * uv_fs_event would wake the loop for every write to a FIFO in there, and hides an overflow. Where
 * inotify is not to be had, the hint comes on a timer. */
#pragma once

#include "base/list.h"
#include "base/strv.h"

#include <uv.h>

struct watch {
    struct list link;
    uv_timer_t timer;
    void (*changed)(void);
    uint64_t delay_ms;
    /* Only files that come and go count. The kernel is slower to read and write any file in a
     * directory whose files are watched for more than that. A change holds from the next hint. */
    bool only_names;
    struct strv dirs;
    int *numbers; /* inotify's, one for each directory */
};

/* Changes within `delay_ms` of the first come as one hint. */
void watch_open(struct watch *watch, uint64_t delay_ms, void (*changed)(void));
/* Takes over `dirs`. One that does not exist is watched for. */
void watch_set(struct watch *watch, struct strv dirs);
/* Asks for a hint whether or not anything changes. */
void watch_again(struct watch *watch, uint64_t after_ms);
void watch_close(struct watch *watch);
