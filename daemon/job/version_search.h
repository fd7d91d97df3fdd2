/* Which LLVM is at the other end of a pair, for a bare compiler whose stream does not tell. The
 * answer comes from /proc, on another thread, and only for processes that the daemon may inspect.
 */
#pragma once

#include <sys/stat.h>

struct version_search;

/* `found` gets the major version, or 0. */
struct version_search *version_search(const struct stat *fifo,
                                      void (*found)(void *owner, unsigned llvm), void *owner);
void version_search_cancel(struct version_search *search);
