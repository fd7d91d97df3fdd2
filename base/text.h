/* Reading what people type, and showing it safely. */
#pragma once

#include "base/buf.h"

#include <stdbool.h>

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

bool text_starts(const char *text, const char *prefix);
bool text_ends(const char *text, const char *suffix);
/* Whether `text` is in the NULL-terminated array. */
bool text_among(const char *text, const char *const *names);
/* What follows the last slash. */
const char *text_basename(const char *path);
/* Cuts off the first line of *rest, whichever way it ends. NULL once there is none. */
char *text_next_line(char **rest);
/* "s", unless the count is 1. */
const char *text_plural(uint64_t count);

/* Appends `text` with control characters and broken UTF-8 as \xNN, so that it stays text on one
 * line of a log or terminal. Escaping twice changes nothing. */
void text_escape(struct buf *out, const char *text);
NEVER_NULL char *text_escaped(const char *text);

/* A way out of a misspelling: ` (did you mean "x"?)`, or else the list of names. */
struct hint {
    char text[400];
};
struct hint text_hint(const char *word, const char *const *names);

/* Each takes the whole text or fails. */
bool text_to_count(const char *text, uint64_t *count);
bool text_to_number(const char *text, double *number);
/* true, yes, on, false, no or off, in any case. */
bool text_to_bool(const char *text, bool *value);
/* A count of bytes, with an optional K, M, G or T (powers of 1024): 512, 64K, 1.5 GiB. */
bool text_to_bytes(const char *text, uint64_t *bytes);
/* A number and one of ms, s, m, h or d. A bare number is seconds. */
bool text_to_millis(const char *text, uint64_t *millis);
