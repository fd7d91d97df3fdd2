/* Files that decide what code the daemon runs must not be writable by others. */
#pragma once

#include "base/buf.h"
#include "base/err.h"

#include <sys/stat.h>

/* Whether someone besides the owner and root can write there. A group that is the daemon's user's
 * alone, as on systems with a umask of 002, is nobody else. */
bool trust_others_can_write(const struct stat *status);

/* Reads a file, unless others can write it or replace it in its directory. Its owner must be root,
 * the daemon's user, or the owner of the daemon's own executable. */
bool trust_read(const char *path, size_t limit, struct buf *out, struct err *err);
