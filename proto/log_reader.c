#include "proto/log_reader.h"

#include <inttypes.h>

/* Enough for {"observation":N} with any N. */
enum { SHORT_LINE = 64 };

void log_reader_init(struct log_reader *reader, struct log_limits limits)
{
    *reader = (struct log_reader){.limits = limits};
}

void log_reader_reset(struct log_reader *reader)
{
    log_header_free(&reader->header);
    buf_free(&reader->context);
    json_decref(reader->context_line);
    buf_free(&reader->tensors);
    buf_free(&reader->line);
    log_reader_init(reader, reader->limits);
}

bool log_starts_header(const char *bytes, size_t size)
{
    static const char start[] = "{\"features\"";
    return size >= sizeof start - 1 && !memcmp(bytes, start, sizeof start - 1);
}

static bool skip(const char **at, const char *token)
{
    const char *next = *at + strspn(*at, " ");
    size_t length = strlen(token);
    if (strncmp(next, token, length) != 0)
        return false;
    *at = next + length;
    return true;
}

/* Matches {KEY:N} by hand, because jansson would allocate. */
static bool match_numbered(const struct buf *line, const char *key, uint64_t *number)
{
    const char *at = line->data;
    if (!skip(&at, "{") || !skip(&at, key) || !skip(&at, ":"))
        return false;
    at += strspn(at, " ");
    const char *digits = at;
    for (*number = 0; *at >= '0' && *at <= '9' && at - digits < 19; at++)
        *number = *number * 10 + (uint64_t)(*at - '0');
    return at > digits && skip(&at, "}") && at == line->data + line->size;
}

static enum log_event_type broken(const struct log_reader *reader, struct err *err)
{
    err_prefix(err, "at byte %" PRIu64, reader->record_offset);
    return LOG_BROKEN;
}

static bool start_observation(struct log_reader *reader, struct err *err)
{
    if (reader->in_sequence && reader->number != reader->last_observation + 1)
        return FAIL(err,
                    "observation %" PRIu64 " follows observation %" PRIu64
                    " (are two threads or compilers writing to one pair?)",
                    reader->number, reader->last_observation);
    reader->in_sequence = true;
    reader->last_observation = reader->number;
    reader->reading = LOG_OBSERVATION;
    return true;
}

static bool start_outcome(struct log_reader *reader, struct err *err)
{
    if (!reader->header.score.name)
        return FAIL(err, "an outcome under a header that has no score");
    reader->reading = LOG_OUTCOME;
    return true;
}

static bool take_header(struct log_reader *reader, const json_t *line, struct err *err)
{
    struct log_header header;
    if (!log_header_from_json(&header, line, reader->limits.tensor_size, err))
        return FAIL_WITHIN(err, "bad header");
    log_header_free(&reader->header);
    reader->header = header;
    reader->has_header = true;

    size_t score_size = tensor_size(&header.score);
    buf_free(&reader->line);
    buf_reserve(&reader->line, SHORT_LINE);
    buf_free(&reader->tensors);
    buf_reserve(&reader->tensors,
                header.observation_size > score_size ? header.observation_size : score_size);
    return true;
}

static enum log_event_type take_json(struct log_reader *reader, struct err *err)
{
    json_error_t problem;
    json_t *line = json_loadb(reader->line.data, reader->line.size, JSON_ALLOW_NUL, &problem);
    const char *context = json_get_text(line, "context", NULL);
    enum log_event_type type = LOG_BROKEN;
    if (!line)
        err_set(err, "not JSON: %s", problem.text);
    else if (json_object_get(line, "features"))
        type = take_header(reader, line, err) ? LOG_HEADER : LOG_BROKEN;
    else if (!reader->has_header)
        err_set(err, "the stream does not start with a header");
    else if (context)
        type = LOG_CONTEXT;
    else
        err_set(err, "not a header, context, observation or outcome");

    buf_clear(&reader->context);
    if (type == LOG_CONTEXT)
        buf_puts(&reader->context, context);
    reader->in_sequence = false;
    json_decref(reader->context_line);
    reader->context_line = type == LOG_CONTEXT ? json_incref(line) : NULL;
    reader->details = log_details_from_json(reader->context_line);
    json_decref(line);
    return type == LOG_BROKEN ? broken(reader, err) : type;
}

static enum log_event_type take_line(struct log_reader *reader, struct err *err)
{
    bool ok;
    if (reader->has_header && match_numbered(&reader->line, "\"observation\"", &reader->number))
        ok = start_observation(reader, err);
    else if (reader->has_header && match_numbered(&reader->line, "\"outcome\"", &reader->number))
        ok = start_outcome(reader, err);
    else
        return take_json(reader, err);
    buf_clear(&reader->tensors);
    return ok ? LOG_NEEDS_BYTES : broken(reader, err);
}

static bool line_fits(const struct log_reader *reader, struct err *err)
{
    const struct buf *line = &reader->line;
    if (!reader->has_header || log_starts_header(line->data, line->size))
        return line->size <= reader->limits.header_size ||
               FAIL(err, "the header is longer than limits.header_size (%" PRIu64 " bytes)",
                    reader->limits.header_size);
    return line->size <= reader->limits.line_length || line->size < SHORT_LINE ||
           FAIL(err, "the line is longer than limits.line_length (%" PRIu64 " bytes)",
                reader->limits.line_length);
}

static enum log_event_type read_line(struct log_reader *reader, const char *bytes, size_t size,
                                     size_t *used, struct err *err)
{
    if (!reader->line.size) {
        reader->record_offset = reader->offset;
        if (*bytes != '{') {
            err_set(err, "expected a JSON line, found the byte 0x%02x", (unsigned char)*bytes);
            return broken(reader, err);
        }
    }
    const char *newline = memchr(bytes, '\n', size);
    size_t length = newline ? (size_t)(newline - bytes) : size;
    buf_append(&reader->line, bytes, length);
    *used = length + (newline != NULL);
    if (!line_fits(reader, err))
        return broken(reader, err);
    if (!newline)
        return LOG_NEEDS_BYTES;
    enum log_event_type type = take_line(reader, err);
    buf_clear(&reader->line);
    return type;
}

static enum log_event_type read_tensors(struct log_reader *reader, const char *bytes, size_t size,
                                        size_t *used, struct err *err)
{
    enum log_event_type type = reader->reading;
    size_t wanted =
        type == LOG_OUTCOME ? tensor_size(&reader->header.score) : reader->header.observation_size;
    size_t missing = wanted - reader->tensors.size;
    *used = size < missing ? size : missing;
    buf_append(&reader->tensors, bytes, *used);
    if (size <= missing)
        return LOG_NEEDS_BYTES;
    if (bytes[(*used)++] != '\n') {
        err_set(err, "no newline after the %zu bytes of tensors that the header announced", wanted);
        return broken(reader, err);
    }
    reader->reading = LOG_NEEDS_BYTES;
    return type;
}

enum log_event_type log_reader_next(struct log_reader *reader, const char **bytes, size_t *size,
                                    struct err *err)
{
    enum log_event_type type = LOG_NEEDS_BYTES;
    while (*size && type == LOG_NEEDS_BYTES) {
        size_t used = 0;
        type = reader->reading == LOG_NEEDS_BYTES ? read_line(reader, *bytes, *size, &used, err)
                                                  : read_tensors(reader, *bytes, *size, &used, err);
        *bytes += used;
        *size -= used;
        reader->offset += used;
    }
    return type;
}

bool log_reader_at_boundary(const struct log_reader *reader, struct err *err)
{
    if (reader->reading == LOG_NEEDS_BYTES && !reader->line.size)
        return true;
    return FAIL(err,
                "at byte %" PRIu64 ": the stream stops inside the record that began at %" PRIu64,
                reader->offset, reader->record_offset);
}
