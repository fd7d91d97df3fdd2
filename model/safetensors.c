#include "model/safetensors.h"

#include <endian.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"

#define METADATA "__metadata__"

enum { LARGEST_HEAD = 4 << 20 };

struct span {
    uint64_t start, end;
    const char *name;
};

/* UINT64_MAX for anything but a whole number from 0 up. */
static uint64_t count_at(const json_t *list, size_t index)
{
    const json_t *item = json_array_get(list, index);
    return json_is_integer(item) && json_integer_value(item) >= 0
               ? (uint64_t)json_integer_value(item)
               : UINT64_MAX;
}

static bool read_span(struct span *span, const json_t *entry, uint64_t data_size, struct err *err)
{
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    const char *type = json_get_text(entry, "dtype", "missing");
    uint64_t size = sizeof(float);
    if (strcmp(type, "F32") != 0)
        return FAIL(err, "its type is %.20s, and must be F32", type);
    if (!json_is_array(shape))
        return FAIL(err, "it has no shape");
    for (size_t i = 0; i < json_array_size(shape); i++)
        if (count_at(shape, i) == UINT64_MAX ||
            __builtin_mul_overflow(size, count_at(shape, i), &size))
            return FAIL(err, "its shape is not possible");
    span->start = count_at(offsets, 0);
    span->end = count_at(offsets, 1);
    if (json_array_size(offsets) != 2 || span->end == UINT64_MAX || span->start > span->end)
        return FAIL(err, "its offsets are not a start and an end");
    if (span->end - span->start != size)
        return FAIL(err, "its offsets span %" PRIu64 " bytes, and its shape needs %" PRIu64,
                    span->end - span->start, size);
    return span->end <= data_size || FAIL(err,
                                          "the file is truncated: its offsets end at %" PRIu64
                                          ", past the %" PRIu64 " bytes of data",
                                          span->end, data_size);
}

static int by_start(const void *a, const void *b)
{
    const struct span *one = a, *other = b;
    return one->start != other->start ? (one->start > other->start) - (one->start < other->start)
                                      : (one->end > other->end) - (one->end < other->end);
}

static bool check_tensors(struct safetensors *file, uint64_t data_size, struct err *err)
{
    struct span *spans = mem_alloc(json_object_size(file->head) * sizeof *spans);
    bool ok = true;
    const char *name;
    json_t *entry;
    json_object_foreach (file->head, name, entry) {
        if (!ok || !strcmp(name, METADATA))
            continue;
        spans[file->count].name = name;
        ok = read_span(&spans[file->count++], entry, data_size, err) ||
             FAIL_WITHIN(err, "tensor \"%.100s\"", name);
    }
    qsort(spans, file->count, sizeof *spans, by_start);
    uint64_t end = 0;
    for (size_t i = 0; ok && i < file->count; end = spans[i++].end)
        ok = spans[i].start == end ||
             FAIL(err, "tensor \"%.100s\": its offsets %s", spans[i].name,
                  spans[i].start < end ? "overlap another's" : "leave a gap before it");
    free(spans);
    return ok && (end == data_size ||
                  FAIL(err, "%" PRIu64 " bytes follow its last tensor", data_size - end));
}

bool safetensors_read(struct safetensors *file, const char *bytes, size_t size, struct err *err)
{
    uint64_t length;
    json_error_t problem;
    *file = (struct safetensors){0};
    if (size <= sizeof length)
        return FAIL(err, "the file is truncated: it has only %zu byte%s", size, text_plural(size));
    if (bytes[sizeof length] != '{')
        return FAIL(err, "this is not a safetensors file");
    memcpy(&length, bytes, sizeof length);
    length = le64toh(length);
    if (length > size - sizeof length)
        return FAIL(err, "the file is truncated: its header alone has %" PRIu64 " bytes", length);
    if (length > LARGEST_HEAD)
        return FAIL(err, "its header is larger than %dM", LARGEST_HEAD >> 20);
    file->head = json_loadb(bytes + sizeof length, length, JSON_REJECT_DUPLICATES, &problem);
    if (!file->head)
        return FAIL(err, "its header is not JSON: %s", problem.text);
    file->metadata = json_object_get(file->head, METADATA);
    file->data_at = sizeof length + length;
    return check_tensors(file, size - file->data_at, err);
}

static json_t *members_under(const json_t *object, size_t number)
{
    char prefix[24];
    size_t length = (size_t)snprintf(prefix, sizeof prefix, "%zu.", number);
    json_t *members = json_object(), *value;
    const char *name;
    json_object_foreach ((json_t *)object, name, value)
        if (text_starts(name, prefix))
            json_object_set(members, name + length, value);
    return members;
}

struct safetensors safetensors_part(const struct safetensors *file, size_t number)
{
    json_t *head = members_under(file->head, number),
           *metadata = members_under(file->metadata, number);
    struct safetensors part = {head, metadata, file->data_at, json_object_size(head)};
    json_object_set_new(head, METADATA, metadata);
    return part;
}

bool safetensors_find(const struct safetensors *file, const char *name,
                      struct stored_tensor *tensor)
{
    const json_t *entry = json_object_get(file->head, name);
    const json_t *shape = json_object_get(entry, "shape");
    *tensor =
        (struct stored_tensor){file->data_at + count_at(json_object_get(entry, "data_offsets"), 0),
                               json_array_size(shape),
                               {count_at(shape, 0), count_at(shape, 1)}};
    return entry;
}
