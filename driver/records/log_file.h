/* Reads a file in LLVM's log format, one step at a time. */
#pragma once

#include "proto/log_reader.h"

/* An observation, with its outcome if it has one. */
struct log_step {
    const struct log_header *header;
    const char *context;
    uint64_t number;
    const char *tensors;
    const char *score;          /* or NULL */
    struct log_details details; /* its texts are "" if the stream has none */
};

struct log_visitor {
    void (*header)(void *owner, const struct log_header *header); /* optional */
    void (*step)(void *owner, const struct log_step *step);
};

/* A path of "-" is stdin. The steps before a fault are still visited. */
bool log_file_read(const char *path, const struct log_visitor *visitor, void *owner,
                   struct err *err);
