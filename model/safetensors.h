/* The safetensors container: a 64-bit length, that many bytes of JSON, and the tensors' data. */
#pragma once

#include "base/err.h"
#include "proto/json.h"

struct safetensors {
    json_t *head;
    const json_t *metadata; /* or NULL */
    uint64_t data_at;
    size_t count;
};

/* Checks that the tensors are 32-bit floats that fill the file exactly. It reads only the header.
 * Release `head` whether or not this succeeds. */
bool safetensors_read(struct safetensors *file, const char *bytes, size_t size, struct err *err);

/* The tensors and metadata whose names start with the number and a dot, without those. Release its
 * `head`. */
struct safetensors safetensors_part(const struct safetensors *file, size_t number);

struct stored_tensor {
    uint64_t at; /* in the file */
    size_t rank;
    uint64_t shape[2]; /* its first dimensions */
};

bool safetensors_find(const struct safetensors *file, const char *name,
                      struct stored_tensor *tensor);
