/* Reads LLVM's log format. Bytes go in, split anywhere, and records come out.
 *
 *     {"features":[...],"advice":...}\n    a header, which may come again at any record boundary
 *     {"context":"NAME"}\n                  perhaps with the members of struct log_details
 *     {"observation":N}\n TENSORS \n
 *     {"outcome":N}\n TENSOR \n            only under a header with a "score"
 *
 * A stream fails on a line that is none of these, on a missing newline, on an observation out of
 * sequence and past a limit. Observations and outcomes allocate nothing. */
#pragma once

#include "proto/log_header.h"

struct log_limits {
    uint64_t header_size, line_length, tensor_size;
};

#define LOG_DEFAULT_LIMITS                                                                         \
    ((struct log_limits){.header_size = 256 << 10, .line_length = 1 << 20, .tensor_size = 1 << 20})

enum log_event_type {
    LOG_NEEDS_BYTES, /* all the input was used */
    LOG_HEADER,
    LOG_CONTEXT,
    LOG_OBSERVATION,
    LOG_OUTCOME,
    LOG_BROKEN, /* the error gives the byte offset and the cause; reset before reading on */
};

struct log_reader {
    /* What the last event refers to. */
    struct log_header header;
    struct buf context;
    struct log_details details;
    uint64_t number;    /* of the observation or outcome */
    struct buf tensors; /* its bytes */
    uint64_t offset;    /* how many bytes have been read */

    /* Private. */
    struct log_limits limits;
    struct buf line;
    json_t *context_line;
    uint64_t record_offset, last_observation;
    enum log_event_type reading; /* whose tensors come next, or LOG_NEEDS_BYTES for a line */
    bool has_header, in_sequence;
};

void log_reader_init(struct log_reader *reader, struct log_limits limits);
/* Frees what it holds, and leaves it ready for another stream. */
void log_reader_reset(struct log_reader *reader);
/* Reads up to the end of the next record, and advances *bytes and *size past what it used. */
enum log_event_type log_reader_next(struct log_reader *reader, const char **bytes, size_t *size,
                                    struct err *err);
/* Whether the stream may end here. If not, the error says where it was cut. */
bool log_reader_at_boundary(const struct log_reader *reader, struct err *err);
/* Whether these bytes begin as LLVM begins a header. */
bool log_starts_header(const char *bytes, size_t size);
