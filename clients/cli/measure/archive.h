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
