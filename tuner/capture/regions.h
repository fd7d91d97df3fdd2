/* Room for firmware that does not fit. lld writes nothing while a region overflows, whatever it is
 * told, so the link is given scripts whose regions are larger. */
#pragma once

#include "tuner/capture/journal.h"

/* Appends a linker script, with each region of its memory more than twice as long. No I/O. */
void regions_widen(const char *script, struct buf *out);
/* Visits each of the link's scripts, and those that they include, with its path as the link would
 * spell it and its text. */
void regions_each_script(const struct note *link,
                         void (*visit)(void *owner, const char *path, const struct buf *text),
                         void *owner);
/* Whether what a build said shows that this link failed for want of room. */
bool regions_overflow(const struct note *link, const char *said);
/* The same for a link that has passed, and a check of its size after that. */
bool regions_fail_check(const struct note *link, const char *said);
/* Whether the link is for a chip, with memory in regions. */
bool regions_are_there(const struct note *link);
/* Whether what a build said is in so many words about room. */
bool regions_are_blamed(const char *said);
