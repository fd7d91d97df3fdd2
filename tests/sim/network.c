#include "tests/sim/network.h"

#include <endian.h>
#include <stdlib.h>

#include "base/hash.h"

static void add_tensor(struct network *network, size_t layer, const char *part, json_t *shape,
                       size_t count)
{
    size_t start = network->floats.size;
    for (size_t i = 0; i < count; i++) {
        float value = (float)((double)(random_next(&network->seed) % 2001) / 4000 - 0.25);
        buf_append(&network->floats, &value, sizeof value);
    }
    char *name = mem_format("layers.%zu.%s", layer, part);
    json_object_set_new(network->head, name,
                        json_pack("{ss so s[oo]}", "dtype", "F32", "shape", shape, "data_offsets",
                                  json_count(start), json_count(network->floats.size)));
    free(name);
}

static json_t *as_text(json_t *value)
{
    struct buf text = {0};
    json_append(&text, value, JSON_COMPACT);
    json_decref(value);
    value = json_string(text.data);
    buf_free(&text);
    return value;
}

void network_make(struct network *network)
{
    json_t *features = json_array(), *mean = json_array(), *scale = json_array();
    for (size_t i = 0; i < network->widths[0]; i++) {
        json_array_append_new(features,
                              json_pack("{so si}", "name", json_sprintf("f%zu", i), "count", 1));
        json_array_append_new(mean, json_real(1));
        json_array_append_new(scale, json_real(0.5));
    }
    network->head =
        json_pack("{s{ss ss ss ss so so}}", "__metadata__", "ccgym_model", "1", "kind",
                  "llvm-inline", "shapes", network->is_dynamic ? "dynamic" : "static", "activation",
                  network->activation, "features", as_text(features), "normalisation",
                  as_text(json_pack("{so so}", "mean", mean, "scale", scale)));
    for (size_t i = 0; network->widths[i + 1]; i++) {
        size_t inputs = network->widths[i], outputs = network->widths[i + 1];
        add_tensor(network, i, "weight", json_pack("[oo]", json_count(outputs), json_count(inputs)),
                   outputs * inputs);
        add_tensor(network, i, "bias", json_pack("[o]", json_count(outputs)), outputs);
    }
}

struct buf network_file(const struct network *network)
{
    struct buf file = {0};
    buf_append(&file, &(uint64_t){0}, sizeof(uint64_t));
    json_append(&file, network->head, JSON_COMPACT);
    memcpy(file.data, &(uint64_t){htole64(file.size - sizeof(uint64_t))}, sizeof(uint64_t));
    buf_append(&file, network->floats.data, network->floats.size);
    return file;
}

void network_free(struct network *network)
{
    json_decref(network->head);
    buf_free(&network->floats);
}

struct ccgym_episode network_episode(const struct network *network, struct log_header *header,
                                     int64_t count, size_t choices)
{
    *header = (struct log_header){0};
    for (size_t i = network->widths[0]; i-- > 0;) {
        char *name = mem_format("f%zu", i);
        log_header_add(header, &(struct ccgym_tensor){name, CCGYM_INT64, 1, &count, (size_t)count});
        free(name);
    }
    return (struct ccgym_episode){.kind = "llvm-inline",
                                  .features = header->features,
                                  .feature_count = header->feature_count,
                                  .observation_size = header->observation_size,
                                  .choices = choices};
}
