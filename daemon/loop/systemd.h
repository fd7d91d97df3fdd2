/* The little of systemd's protocols that a service needs. Without systemd these do nothing. */
#pragma once

#include <stdint.h>

/* Reads the environment, and clears it of what child processes should not see. */
void systemd_open(void);
/* The socket of a socket unit, or -1. */
int systemd_socket(void);
/* How often to say "WATCHDOG=1", or 0. */
uint64_t systemd_watchdog_ms(void);
/* Sends a line such as "READY=1". */
void systemd_notify(const char *state);
