/* The signals that ask a program to stop, and SIGCHLD, as a descriptor to poll. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "driver/system/process.h"

/* Blocks them. One that was inherited as ignored, as under nohup, stays ignored. */
int signals_open(void);
/* The same without SIGCHLD, for process_setup's `cancel`. */
int signals_open_requests(void);
/* Drains the descriptor. Returns a request to stop, or 0, and passes it on if `child` is not 0. */
int signals_take(int fd, pid_t child);
void signals_close(int fd);
/* Whether dying of this signal was somebody's wish, and not a crash. */
bool signals_is_request(int number);
/* Waits for the child, passing on requests to stop. Returns its wait status. */
int signals_wait_for(int fd, pid_t child);
/* From now on, the closing of stdin sends this process SIGTERM. */
void signals_take_leash(void);
/* Runs a program to its end, and passes requests on to it. Fails only if it cannot start. */
bool signals_run(const struct process_setup *setup, int *status, struct err *err);
