#include "proto/message.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

void message_start(struct buf *out, enum message_type type, json_t *json, size_t size)
{
    uint32_t head[] = {htole32(type), 0, htole32((uint32_t)size)};
    size_t start = out->size;
    buf_append(out, head, sizeof head);
    if (json) {
        json_append(out, json, JSON_COMPACT);
        json_decref(json);
        head[1] = htole32((uint32_t)(out->size - start - sizeof head));
        memcpy(out->data + start, head, sizeof head);
    }
}

void message_write(struct buf *out, enum message_type type, json_t *json, const void *data,
                   size_t size)
{
    message_start(out, type, json, size);
    buf_append(out, data, size);
}

void message_write_error(struct buf *out, const char *text)
{
    message_write(out, MESSAGE_ERROR, json_pack("{so}", "error", json_text(text)), NULL, 0);
}

bool message_check_version(const struct message *message, struct err *err)
{
    uint64_t version = json_get_count(message->json, "version", 0);
    return version == PROTOCOL_VERSION ||
           FAIL(err, "the client asks for protocol version %" PRIu64 ", and this daemon speaks %d",
                version, PROTOCOL_VERSION);
}

static enum message_status incomplete(struct message_reader *reader)
{
    buf_consume(&reader->input, reader->taken);
    reader->taken = 0;
    return MESSAGE_INCOMPLETE;
}

enum message_status message_take(struct message_reader *reader, struct message *message,
                                 struct err *err)
{
    json_decref(reader->json);
    reader->json = NULL;
    size_t available = reader->input.size - reader->taken;
    if (available < MESSAGE_HEAD_SIZE)
        return incomplete(reader);

    uint32_t head[3];
    const char *start = reader->input.data + reader->taken;
    memcpy(head, start, sizeof head);
    uint64_t json_size = le32toh(head[1]), data_size = le32toh(head[2]);
    if (json_size + data_size > MESSAGE_LIMIT) {
        err_set(err, "a message of %" PRIu64 " bytes is past the limit of %d",
                json_size + data_size, MESSAGE_LIMIT);
        return MESSAGE_MALFORMED;
    }
    if (available < sizeof head + json_size + data_size)
        return incomplete(reader);

    if (json_size) {
        json_error_t problem;
        reader->json = json_loadb(start + sizeof head, json_size, 0, &problem);
        if (!json_is_object(reader->json)) {
            err_set(err, "a message's JSON is %s", reader->json ? "not an object" : "malformed");
            return MESSAGE_MALFORMED;
        }
    }
    *message = (struct message){le32toh(head[0]), reader->json, start + sizeof head + json_size,
                                data_size};
    reader->taken += sizeof head + json_size + data_size;
    return MESSAGE_TAKEN;
}

void message_reader_free(struct message_reader *reader)
{
    json_decref(reader->json);
    buf_free(&reader->input);
    *reader = (struct message_reader){0};
}
