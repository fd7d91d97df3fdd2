/* The daemon's log: one escaped line to stderr, with a priority if that is journald.
 * It may be used from any thread, and drops lines rather than wait for a reader. */
#pragma once

#include "base/mem.h"
#include "proto/ccgym_policy.h"

void log_open(enum ccgym_log_level level);
enum ccgym_log_level log_level(void);
PRINTF(2) void log_at(enum ccgym_log_level level, const char *format, ...);
/* For struct ccgym_host. */
void log_for_policy(enum ccgym_log_level level, const char *message);

#define log_error(...) log_at(CCGYM_LOG_ERROR, __VA_ARGS__)
#define log_warning(...) log_at(CCGYM_LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_at(CCGYM_LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_at(CCGYM_LOG_DEBUG, __VA_ARGS__)
