#include "proto/tensor.h"

#include <inttypes.h>
#include <math.h>

static const struct {
    const char *name;
    size_t size;
} types[] = {
    [CCGYM_FLOAT] = {"float", 4},   [CCGYM_DOUBLE] = {"double", 8},
    [CCGYM_INT8] = {"int8_t", 1},   [CCGYM_UINT8] = {"uint8_t", 1},
    [CCGYM_INT16] = {"int16_t", 2}, [CCGYM_UINT16] = {"uint16_t", 2},
    [CCGYM_INT32] = {"int32_t", 4}, [CCGYM_UINT32] = {"uint32_t", 4},
    [CCGYM_INT64] = {"int64_t", 8}, [CCGYM_UINT64] = {"uint64_t", 8},
};

const char *tensor_type_name(enum ccgym_type type)
{
    return types[type].name;
}

size_t tensor_type_size(enum ccgym_type type)
{
    return types[type].size;
}

size_t tensor_size(const struct ccgym_tensor *tensor)
{
    return tensor->count * types[tensor->type].size;
}

static bool count_elements(const json_t *shape, size_t most, size_t *count, struct err *err)
{
    bool empty = false, overflow = false;
    *count = 1;
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const json_t *extent = json_array_get(shape, i);
        if (!json_is_integer(extent) || json_integer_value(extent) < 0)
            return FAIL(err, "its shape must hold whole numbers from 0 up");
        empty |= json_integer_value(extent) == 0;
        overflow |= __builtin_mul_overflow(*count, json_integer_value(extent), count);
    }
    if (!empty && (overflow || *count > most))
        return FAIL(err, "it takes more bytes than limits.tensor_size allows");
    return true;
}

bool tensor_from_json(struct ccgym_tensor *tensor, const json_t *spec, size_t limit,
                      struct err *err)
{
    const char *name = json_get_text(spec, "name", NULL), *type = json_get_text(spec, "type", NULL);
    const json_t *shape = json_object_get(spec, "shape");
    if (!name || !type || !json_is_array(shape))
        return FAIL(err, "a tensor needs a name, a type and a shape");

    size_t row = 0, count, rank = json_array_size(shape);
    while (row < COUNT(types) && strcmp(types[row].name, type) != 0)
        row++;
    if (row == COUNT(types))
        return FAIL(err, "tensor \"%s\" has the unknown type \"%s\"", name, type);
    if (!count_elements(shape, limit / types[row].size, &count, err))
        return FAIL_WITHIN(err, "tensor \"%s\"", name);

    int64_t *extents = mem_resize(NULL, rank, sizeof *extents);
    for (size_t i = 0; i < rank; i++)
        extents[i] = json_integer_value(json_array_get(shape, i));
    *tensor = (struct ccgym_tensor){.name = mem_string(name),
                                    .type = (enum ccgym_type)row,
                                    .rank = (uint32_t)rank,
                                    .shape = extents,
                                    .count = count};
    return true;
}

json_t *tensor_to_json(const struct ccgym_tensor *tensor)
{
    json_t *shape = json_array();
    for (size_t i = 0; i < tensor->rank; i++)
        json_array_append_new(shape, json_integer(tensor->shape[i]));
    return json_pack("{so ss si so}", "name", json_text(tensor->name), "type",
                     types[tensor->type].name, "port", 0, "shape", shape);
}

struct ccgym_tensor tensor_copy(const struct ccgym_tensor *tensor)
{
    struct ccgym_tensor copy = *tensor;
    copy.name = mem_string(tensor->name);
    copy.shape = mem_copy(tensor->shape, tensor->rank * sizeof *tensor->shape);
    return copy;
}

void tensor_free(struct ccgym_tensor *tensor)
{
    free((void *)tensor->name);
    free((void *)tensor->shape);
    *tensor = (struct ccgym_tensor){0};
}

size_t tensor_store(enum ccgym_type type, double value, void *out)
{
#define STORE(tag, c_type)                                                                         \
    case tag:                                                                                      \
        memcpy(out, &(c_type){(c_type)value}, sizeof(c_type));                                     \
        break
    switch (type) {
        STORE(CCGYM_FLOAT, float);
        STORE(CCGYM_DOUBLE, double);
        STORE(CCGYM_INT8, int8_t);
        STORE(CCGYM_UINT8, uint8_t);
        STORE(CCGYM_INT16, int16_t);
        STORE(CCGYM_UINT16, uint16_t);
        STORE(CCGYM_INT32, int32_t);
        STORE(CCGYM_UINT32, uint32_t);
        STORE(CCGYM_INT64, int64_t);
        STORE(CCGYM_UINT64, uint64_t);
    }
#undef STORE
    return types[type].size;
}

void tensor_print(struct buf *out, const struct ccgym_tensor *tensor, const void *record,
                  size_t index)
{
    /* A double cannot hold every 64-bit integer. */
    if (tensor->type == CCGYM_INT64 || tensor->type == CCGYM_UINT64) {
        uint64_t bits;
        memcpy(&bits, (const char *)record + tensor->offset + index * sizeof bits, sizeof bits);
        if (tensor->type == CCGYM_INT64)
            buf_printf(out, "%" PRId64, (int64_t)bits);
        else
            buf_printf(out, "%" PRIu64, bits);
        return;
    }
    double value = ccgym_value(tensor, record, index);
    if (isnan(value))
        buf_puts(out, "nan");
    else
        buf_printf(out, "%.*g", tensor->type == CCGYM_FLOAT ? 9 : 17, value);
}
