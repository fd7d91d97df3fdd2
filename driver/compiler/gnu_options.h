/* The command line that gcc and clang share. */
#pragma once

#include "driver/compiler/family.h"

/* A family's `read`. */
void gnu_read_command(const struct strv *words, struct reading *reading);
/* Whether the next word belongs to it. */
bool gnu_takes_value(const char *arg);
/* `language` is that of the last -x, or NULL. */
bool gnu_is_source(const char *arg, const char *language);
/* The -O that counts, or NULL. */
const char *gnu_level(const struct strv *words);
/* How many words from this one on name the output, write other files, or hide what is to be
 * measured. They are as words_for_link leaves them. */
size_t gnu_side_words(char *const *at);
/* The word as -O spells it, or NULL if it sets no level. */
const char *gnu_as_level(const char *word);

/* An output by which gcc's object reaches stdout, if that is a file. */
#define GCC_STDOUT "/proc/self/fd/1"
