/* An error is a message. The function that fails writes it, and callers prefix what they know. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>

struct err {
    char text[1024];
};

PRINTF(2) void err_set(struct err *err, const char *format, ...);
/* Sets "MESSAGE: strerror(errno)", and keeps errno. */
PRINTF(2) void err_system(struct err *err, const char *format, ...);
/* Turns the text into "PREFIX: text". */
PRINTF(2) void err_prefix(struct err *err, const char *format, ...);

/* For `return FAIL(err, ...)` in a function that returns bool. */
#define FAIL(...) (err_set(__VA_ARGS__), false)
#define FAIL_SYSTEM(...) (err_system(__VA_ARGS__), false)
#define FAIL_WITHIN(...) (err_prefix(__VA_ARGS__), false)
