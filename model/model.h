/* One small dense network of a model file. model/README.md is the reference. No I/O. */
#pragma once

#include <stdint.h>

#include "model/safetensors.h"

enum {
    MODEL_FORMAT = 2, /* which adds `action`, `moves`, `stages`, `when` and `networks` */
    MODEL_LARGEST_FILE = 64 << 20,

    MODEL_MOST_LAYERS = 16,
    MODEL_MOST_CONDITIONS = 4,
    MODEL_WIDEST = 16384,
    MODEL_LANES = 16, /* the floats in the widest vector, to which rows are padded */
};

enum activation { ACTIVATION_NONE, ACTIVATION_RELU, ACTIVATION_TANH };

/* What the outputs say: the advice, or how to depart from the safe advice. With the last two there
 * is one for each move: what it is expected to save, or to save if it is undone wherever it loses.
 */
enum action {
    ACTION_ADVICE,
    ACTION_FLIP,
    ACTION_NORMALISED,
    ACTION_UNMASKED,
    ACTION_GAIN,
    ACTION_HOPE
};

/* As a move's subject. */
#define MODEL_ANY_CALLEE "*"
/* A condition on this feature also bears on a compile's command. */
#define MODEL_FOR_SIZE "is_built_for_size"

/* Each in that order, then NULL. */
extern const char *const activation_names[], *const action_names[], *const stage_names[];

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

    unsigned stages; /* any of enum ccgym_stage */
    struct model_condition {
        char *feature;
        double low, high;
    } conditions[MODEL_MOST_CONDITIONS];
    size_t condition_count;

    struct model_move {
        char *subject;
        size_t choice;
    } *moves;
    size_t move_count;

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

bool model_read_format(int *format, const struct safetensors *file, struct err *err);
/* Checks and takes in all but the weights. Free the model whether or not this succeeds. */
bool model_read(struct model *model, const struct safetensors *file, struct err *err);
/* From the whole file's bytes. */
bool model_load_weights(struct model *model, const char *bytes, struct err *err);
/* Whether its conditions allow for a command that is for size, or that is not. */
bool model_suits_level(const struct model *model, bool is_for_size);
void model_free(struct model *model);

static inline bool model_meets(const struct model_condition *condition, double value)
{
    return value >= condition->low && value <= condition->high;
}

static inline size_t model_padded(size_t count)
{
    return (count + MODEL_LANES - 1) / MODEL_LANES * MODEL_LANES;
}
