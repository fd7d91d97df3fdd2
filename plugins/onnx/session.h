/* One ONNX model in ONNX Runtime, and requests to run it. */
#pragma once

#include <onnxruntime_c_api.h>
#include <stdbool.h>

#include "ccgym_policy.h"

enum { MOST_RANK = 8 };

struct session {
    const OrtApi *api;
    OrtEnv *env;
    OrtSession *model;
    OrtRunOptions *running;
    OrtMemoryInfo *memory;
    OrtAllocator *strings;

    size_t input_count;
    char **input_names, *output_name;
    struct input {
        char *features; /* the names of those that fill it, between commas, or NULL for its own */
        ONNXTensorElementDataType type;
        size_t rank;
        int64_t shape[MOST_RANK]; /* negative where it is dynamic */
    } *inputs;
};

/* An input with its data. */
struct argument {
    int64_t shape[MOST_RANK];
    size_t count, offset; /* of elements, and of the first one in the data */
};

/* Close it whether or not this succeeds. */
bool session_open(struct session *session, const char *path, struct ccgym_error *error);

/* Blocks, and may be called from several threads. Of `episode` it reads only what advice is legal.
 */
bool session_run(const struct session *session, const struct argument *arguments, char *data,
                 const struct ccgym_episode *episode, const uint8_t *legal, double *advice,
                 struct ccgym_error *error);

/* Makes runs fail soon, from now on. */
void session_interrupt(const struct session *session);

void session_close(struct session *session);

/* 0 for a type that features cannot fill. */
size_t element_size(ONNXTensorElementDataType type);
