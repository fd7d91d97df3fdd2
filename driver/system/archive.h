/* The members of a static library, in GNU's format, its thin form or BSD's. */
#pragma once

#include "base/buf.h"
#include "base/err.h"

typedef bool archive_visitor(void *owner, const struct buf *member, struct err *err);

bool archive_is(const struct buf *bytes);
/* Visits each member but the indexes, and names the member in a visitor's error. A thin archive's
 * members are read from beside `path`. */
bool archive_each(const struct buf *bytes, const char *path, archive_visitor *visit, void *owner,
                  struct err *err);

/* Returns the member, or what is to take its place. */
typedef const struct buf *archive_swapper(void *owner, const struct buf *member);
/* Fills an empty `out` with an archive that is not thin. Its index still lists the old members'
 * symbols. `swap` may be NULL. */
bool archive_rewrite(const struct buf *bytes, const char *path, archive_swapper *swap, void *owner,
                     struct buf *out, struct err *err);
