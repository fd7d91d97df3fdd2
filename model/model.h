/* Model files: a small dense network in safetensors. docs/models.md is the reference. No I/O. */
#pragma once

#include <stdint.h>

#include "base/err.h"

enum {
    MODEL_FORMAT = 2, /* which adds `action` */
    MODEL_LARGEST_FILE = 64 << 20,

    MODEL_MOST_LAYERS = 16,
    MODEL_WIDEST = 16384,
    MODEL_LANES = 16, /* the floats in the widest vector, to which rows are padded */
};

enum activation { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_TANH };

/* What the network's choice is: the advice, or how to depart from the safe advice. */
enum action { ACTION_ADVICE, ACTION_FLIP, ACTION_NORMALISED };

/* Each in that order, then NULL. */
extern const char *const activation_names[], *const action_names[];

struct model_layer {
    size_t inputs, outputs;
    enum activation activation;
    uint64_t weights_at, bias_at; /* in the file */

    /* Once it is loaded: a row of `stride` floats for the bias, and then one for each input. A
     * last layer that is too narrow to fill a vector has one for each output instead. */
    float *rows;
    size_t stride;
    bool is_narrow;
};

struct model {
    int format;
    char *kind, *compiler;
    enum action action;
    bool is_dynamic; /* it scores each candidate by itself, however many there are */

    struct model_feature {
        char *name;
        size_t count;
    } *features;
    size_t feature_count;

    /* An input is (x - mean) * scale, kept within `clip` of 0, after any logarithm of x. */
    bool takes_log;
    float *mean, *scale, clip; /* the arrays are padded as rows are */

    struct model_layer layers[MODEL_MOST_LAYERS];
    size_t layer_count;
};

/* Checks and takes in all but the weights. It touches no byte past the header.
 * Free the model whether or not this succeeds. */
bool model_read_head(struct model *model, const char *bytes, size_t size, struct err *err);

/* The same, and then the weights. It keeps no pointer to the bytes. */
bool model_load(struct model *model, const char *bytes, size_t size, struct err *err);

void model_free(struct model *model);

static inline size_t model_padded(size_t count)
{
    return (count + MODEL_LANES - 1) / MODEL_LANES * MODEL_LANES;
}
