/* A command that may start anything, such as the user's build or tests. */
#pragma once

#include "driver/system/process.h"

/* Runs it with no input and no terminal, so that a question cannot hang it. Nothing that it started
 * outlives it, even if this process is killed. When it is cancelled or late, it is first asked to
 * stop, so that make can delete a half-written file. Fails unless it exits with 0 in time. */
bool keeper_run(struct process_setup setup, uint64_t timeout_ms, struct err *err);
/* The same, with the time from the command's start to its end. */
bool keeper_time(struct process_setup setup, uint64_t timeout_ms, double *seconds, struct err *err);
