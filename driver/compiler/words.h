/* Command lines that come as text. */
#pragma once

#include "base/err.h"
#include "base/strv.h"

enum quoting {
    QUOTING_SHELL, /* as sh splits words, without any expansion */
    QUOTING_GNU,   /* as clang and gcc read a response file */
    QUOTING_LINES, /* as rustc does */
};

/* False if a quote is left open. */
bool words_split(const char *text, enum quoting quoting, struct strv *words);
/* Adds the arguments, with each @FILE replaced by its words. Relative names start from `dir`, or
 * the working directory if that is NULL. A file that is not there stays as it is, as it does for
 * the compiler. Fails for one that can be read only once, such as a pipe. */
bool words_expand(char *const *args, const char *dir, enum quoting quoting, struct strv *words,
                  struct err *err);
/* Appends the word so that sh would read it back. */
void words_quote(struct buf *out, const char *word);
/* The same command, where -Wl,A,B has become -Xlinker A -Xlinker B, -L and -l are the driver's
 * own, and they and -T stand apart from their values. */
struct strv words_for_link(const struct strv *words);
