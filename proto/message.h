/* The framing of the daemon's socket. docs/protocol.md is the reference.
 *
 * A message is three little-endian 32-bit numbers (type, JSON size, data size), a JSON object that
 * may be left out, and raw data. */
#pragma once

#include "base/err.h"
#include "proto/json.h"

enum { PROTOCOL_VERSION = 1, MESSAGE_HEAD_SIZE = 12, MESSAGE_LIMIT = 16 << 20 };

enum message_type {
    MESSAGE_ERROR = 1,
    MESSAGE_PING = 2,
    MESSAGE_PONG = 3,
    MESSAGE_STATUS = 4,

    /* Launchers: job_message.h */
    MESSAGE_JOB = 10,
    MESSAGE_GRANT = 11,
    MESSAGE_ARTIFACT = 12,
    MESSAGE_EXIT = 13,
    MESSAGE_RESULT = 14,
    MESSAGE_FALLBACK = 15,

    /* Policies in other processes: policy_message.h */
    MESSAGE_ATTACH = 20,
    MESSAGE_READY = 21,
    MESSAGE_BEGIN = 22,
    MESSAGE_OBSERVATION = 23,
    MESSAGE_ADVICE = 24,
    MESSAGE_GIVE_UP = 25,
    MESSAGE_END = 26,
};

struct message {
    uint32_t type;
    json_t *json; /* NULL if it was left out */
    const char *data;
    size_t size;
};

/* Takes over `json`, which may be NULL. */
void message_write(struct buf *out, enum message_type type, json_t *json, const void *data,
                   size_t size);
/* For data that is appended in pieces: exactly `size` bytes of it must follow. */
void message_start(struct buf *out, enum message_type type, json_t *json, size_t size);
void message_write_error(struct buf *out, const char *text);
/* Whether the first message of a connection asks for a version that this side speaks. */
bool message_check_version(const struct message *message, struct err *err);

/* A zeroed struct is ready. Append what arrives to `input`, then take messages. */
struct message_reader {
    struct buf input;
    size_t taken;
    json_t *json;
};

enum message_status { MESSAGE_INCOMPLETE, MESSAGE_TAKEN, MESSAGE_MALFORMED };

/* The message lives until the next call, or until `input` grows. */
enum message_status message_take(struct message_reader *reader, struct message *message,
                                 struct err *err);
void message_reader_free(struct message_reader *reader);
