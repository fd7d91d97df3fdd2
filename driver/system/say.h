/* What ccgym itself tells the user: one line on stderr, escaped. */
#pragma once

#include "base/err.h"
#include "base/flags.h"
#include "proto/json.h"

enum { EXIT_USAGE = 2 };

PRINTF(1) void say(const char *format, ...);
/* The last lines of another program's output, each after the prefix. */
void say_lines(const char *prefix, const char *text);
/* On a terminal it takes the place of the last such line. Returns how many milliseconds to wait
 * before the next. */
PRINTF(1) unsigned say_progress(const char *format, ...);
/* Clears that line, before something is printed to stdout. */
void say_progress_done(void);
/* Says the error, and returns an exit status of 1. */
int say_failure(const struct err *err);
/* Parses a subcommand's arguments, of which `least` to `most` are operands. Exits if they are
 * wrong. */
void parse_or_exit(struct command_line *line, char **args, size_t least, size_t most);
PRINTF(1) _Noreturn void exit_with_usage(const char *format, ...);

/* The value of an option that takes a whole number. */
uint64_t count_or_exit(const char *option, const char *text);
/* Writes to stdout, and frees the buffer. Exits if it cannot. */
void print_buf(struct buf *text);
/* The same for a value that it takes over, and a newline. `flags` are those of json_dumps. */
void print_json(json_t *json, size_t flags);
