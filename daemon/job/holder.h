/* Which LLVM is at the other end of a pair, for a bare compiler whose stream does not tell. The
 * answer comes from /proc, on another thread, and only for processes that the daemon may inspect.
 */
#pragma once

#include <sys/stat.h>

struct holder_search;

/* `found` gets the major version, or 0. */
struct holder_search *holder_search(const struct stat *fifo,
                                    void (*found)(void *owner, unsigned llvm), void *owner);
void holder_cancel(struct holder_search *search);
