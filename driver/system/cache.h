/* Small facts that cost a process to find out, kept under $XDG_CACHE_HOME/ccgym. The folder may be
 * deleted at any time, and where it cannot be written nothing is kept. */
#pragma once

#include "base/buf.h"

#include <stdbool.h>

bool cache_get(const char *topic, uint64_t key, struct buf *value);
void cache_put(const char *topic, uint64_t key, const void *value, size_t size);
