/* Tensor specs, as LLVM's log format spells them. */
#pragma once

#include "base/err.h"
#include "proto/ccgym_policy.h"
#include "proto/json.h"

enum { TENSOR_LARGEST_ELEMENT = 8 };

const char *tensor_type_name(enum ccgym_type type);
size_t tensor_type_size(enum ccgym_type type);
size_t tensor_size(const struct ccgym_tensor *tensor);

/* Fails if the tensor would take more than `limit` bytes. On success, free it with tensor_free. */
bool tensor_from_json(struct ccgym_tensor *tensor, const json_t *spec, size_t limit,
                      struct err *err);
json_t *tensor_to_json(const struct ccgym_tensor *tensor);
struct ccgym_tensor tensor_copy(const struct ccgym_tensor *tensor);
void tensor_free(struct ccgym_tensor *tensor);

/* Writes one element, which the type must be able to hold, and returns its size. */
size_t tensor_store(enum ccgym_type type, double value, void *out);
/* Appends an element as a JSON number that loses nothing, or as nan, inf or -inf. */
void tensor_print(struct buf *out, const struct ccgym_tensor *tensor, const void *record,
                  size_t index);
