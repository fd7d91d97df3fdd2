/* A growable run of bytes. A zeroed struct is empty. */
#pragma once

#include "base/mem.h"

#include <stdint.h>

struct buf {
    char *data; /* NULL, or `size` bytes followed by a NUL */
    size_t size, capacity;
};

/* Makes room for `extra` more bytes, and returns where they would go. */
NEVER_NULL char *buf_reserve(struct buf *buf, size_t extra);
/* Takes `size` bytes that were written to reserved room. */
void buf_commit(struct buf *buf, size_t size);
void buf_append(struct buf *buf, const void *bytes, size_t size);
void buf_puts(struct buf *buf, const char *text);
PRINTF(2) void buf_printf(struct buf *buf, const char *format, ...);
/* Removes the first `size` bytes. */
void buf_consume(struct buf *buf, size_t size);
void buf_clear(struct buf *buf);
void buf_free(struct buf *buf);
NEVER_NULL const char *buf_text(const struct buf *buf);
/* Hands the bytes to the caller and leaves the buffer empty. */
NEVER_NULL char *buf_take(struct buf *buf);
