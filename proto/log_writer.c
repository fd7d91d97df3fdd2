#include "proto/log_writer.h"

static void write_line(struct buf *out, json_t *line)
{
    json_append(out, line, JSON_COMPACT);
    buf_puts(out, "\n");
    json_decref(line);
}

/* Runs for every recorded decision, where printf would be most of the cost. */
static void write_numbered(struct buf *out, const char *opening, uint64_t number, const void *bytes,
                           size_t size)
{
    char digits[20], *end = digits + sizeof digits, *first = end;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    buf_puts(out, opening);
    buf_append(out, first, (size_t)(end - first));
    buf_puts(out, "}\n");
    buf_append(out, bytes, size);
    buf_puts(out, "\n");
}

void log_write_header(struct buf *out, const struct log_header *header)
{
    write_line(out, log_header_to_json(header));
}

void log_write_context(struct buf *out, const char *name)
{
    log_write_detailed_context(out, name, &(struct log_details){0});
}

void log_write_detailed_context(struct buf *out, const char *name,
                                const struct log_details *details)
{
    json_t *line = json_pack("{so}", "context", json_text(name));
    json_object_update_new(line, log_details_to_json(details));
    write_line(out, line);
}

void log_write_observation(struct buf *out, uint64_t number, const void *tensors, size_t size)
{
    write_numbered(out, "{\"observation\":", number, tensors, size);
}

void log_write_outcome(struct buf *out, uint64_t number, const void *score, size_t size)
{
    write_numbered(out, "{\"outcome\":", number, score, size);
}
