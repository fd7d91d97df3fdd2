/* The first line of a stream in LLVM's log format: what its tensors are. */
#pragma once

#include "proto/tensor.h"

/* A zeroed struct is a header with no tensors. */
struct log_header {
    struct ccgym_tensor *features;
    size_t feature_count;
    size_t observation_size;
    struct ccgym_tensor advice, score; /* each has a NULL name if the header leaves it out */
    char *unit; /* the source that the stream is about, "" for a link, or NULL if it does not say */
};

/* What a context line may say besides its name, as struct ccgym_decision has it. Any may be NULL.
 */
struct log_details {
    const char *subject, *location;
    bool callee_leaves;
    const char *risk;
};

/* The result points into the object. */
struct log_details log_details_from_json(const json_t *object);
/* NULL if there is nothing to say. */
json_t *log_details_to_json(const struct log_details *details);

/* `limit` bounds the bytes of an observation, of the advice and of the score. */
bool log_header_from_json(struct log_header *header, const json_t *line, size_t limit,
                          struct err *err);
json_t *log_header_to_json(const struct log_header *header);
struct log_header log_header_copy(const struct log_header *header);
/* Appends a copy of the feature, placed after the others. */
void log_header_add(struct log_header *header, const struct ccgym_tensor *feature);
/* NULL if there is no such feature. */
const struct ccgym_tensor *log_header_find(const struct log_header *header, const char *name);
void log_header_free(struct log_header *header);
