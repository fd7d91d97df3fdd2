/* Work that is mostly waiting for child processes, on several threads. */
#pragma once

#include <stddef.h>

/* How many cores this process may use. */
unsigned parallel_cores(void);
/* How many times longer than on an idle machine work has taken of late, by the load average. */
double parallel_crowding(void);
/* Keeps this thread, and whatever it starts, to the Nth of those cores. */
void parallel_pin(unsigned number);
/* The value of -j, or the number of cores if `text` is NULL. Exits if it is no count. */
unsigned parallel_width(const char *text);
/* Calls `work` once for each index below `count`, at most `width` at a time. */
void parallel_each(size_t count, unsigned width, void (*work)(void *owner, size_t index),
                   void *owner);
/* How many cores' worth of time the cgroups allow, from the text of /proc/self/cgroup and the
 * folder in which they are mounted. It is large if they set no quota. */
unsigned parallel_quota(const char *membership, const char *mounts);
