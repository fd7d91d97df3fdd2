/* Brief polling after a decision, which saves waking a core for the next.
 *
 * The loop polls only while no other process is waiting for a core, and stops trying while the
 * polls come to nothing. An idle daemon never polls. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void busy_poll_open(void);

/* How long to poll for. 0 turns it off. */
void busy_poll_set(uint64_t micros);

/* Something has just been sent, so its reply should come soon. `look` may be NULL. It reads the
 * reply if that is there, which is quicker than asking epoll first, and says whether it was. */
void busy_poll_expect(bool (*look)(void *owner), void *owner);

/* Before an owner goes. */
void busy_poll_forget(const void *owner);

void busy_poll_close(void);
