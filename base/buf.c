#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

char *buf_reserve(struct buf *buf, size_t extra)
{
    size_t needed = buf->size + extra + 1;
    if (!buf->data || needed > buf->capacity) {
        buf->capacity = needed > buf->capacity * 2 ? needed : buf->capacity * 2;
        buf->data = mem_resize(buf->data, buf->capacity, 1);
        buf->data[buf->size] = '\0';
    }
    return buf->data + buf->size;
}

void buf_commit(struct buf *buf, size_t size)
{
    buf->size += size;
    buf->data[buf->size] = '\0';
}

void buf_append(struct buf *buf, const void *bytes, size_t size)
{
    if (!size)
        return;
    memcpy(buf_reserve(buf, size), bytes, size);
    buf_commit(buf, size);
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_append(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    size_t room = 64;
    for (;;) {
        va_list args;
        va_start(args, format);
        int length = vsnprintf(buf_reserve(buf, room), room + 1, format, args);
        va_end(args);
        if (length < 0 || (size_t)length <= room) {
            buf_commit(buf, length < 0 ? 0 : (size_t)length);
            return;
        }
        room = (size_t)length;
    }
}

void buf_consume(struct buf *buf, size_t size)
{
    if (!size)
        return;
    buf->size -= size;
    memmove(buf->data, buf->data + size, buf->size + 1);
}

void buf_clear(struct buf *buf)
{
    buf_consume(buf, buf->size);
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
    char *data = buf->data ? buf->data : mem_alloc(1);
    *buf = (struct buf){0};
    return data;
}
