/* Which advice an object was made under. Neither make nor ccache knows that. */
#pragma once

#include "driver/compiler/compile.h"

/* Notes it on the compile's output, where the file system has extended attributes. */
void provenance_note(const struct compile *compile, const char *advice);
/* Whether an object lacks the note of this advice, on a file system that could hold one. With
 * `is_fresh` it came from a cache that has this advice's key, and gets the note. */
bool provenance_is_foreign(const char *object, const char *advice, bool is_fresh);
/* Fails if the command links objects that were made under different advice. */
bool provenance_check_link(const struct compile *compile, struct err *err);
/* Whether ccache has started this process, and will keep what it writes. */
bool provenance_is_cached(void);
/* Whether ccache has been given a key that changes with the advice. */
bool provenance_has_key(void);
