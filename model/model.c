#include "model/model.h"

#include <endian.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "proto/ccgym_policy.h"

const char *const activation_names[] = {"none", "relu", "tanh", NULL};
const char *const action_names[] = {"advice", "flip", "normalised", "unmasked",
                                    "gain",   "hope", NULL};
const char *const stage_names[] = {"compile", "before-link", "link", NULL};

struct tensor_name {
    char text[40];
};

/* Zeroed, and aligned for any vector. `count` is padded. */
static float *new_floats(size_t count)
{
    float *floats = aligned_alloc(MODEL_LANES * sizeof *floats, count * sizeof *floats);
    if (!floats)
        abort(); /* as mem_alloc does */
    return memset(floats, 0, count * sizeof *floats);
}

static struct tensor_name name_of(size_t layer, const char *part)
{
    struct tensor_name name;
    snprintf(name.text, sizeof name.text, "layers.%zu.%s", layer, part);
    return name;
}

/* The place of a metadata value among `names`, or -1. */
static int index_of(const char *text, const char *key, const char *const *names, struct err *err)
{
    for (int i = 0; names[i]; i++)
        if (!strcmp(text, names[i]))
            return i;
    err_set(err, "\"%s\" in its metadata is \"%.40s\"%s", key, text, text_hint(text, names).text);
    return -1;
}

static int choice(const json_t *metadata, const char *key, const char *const *names,
                  struct err *err)
{
    return index_of(json_get_text(metadata, key, ""), key, names, err);
}

static bool read_layer(struct model *model, const struct safetensors *file, struct err *err)
{
    size_t index = model->layer_count;
    struct stored_tensor weights, bias;
    const struct tensor_name name = name_of(index, "weight");
    if (!safetensors_find(file, name.text, &weights) ||
        !safetensors_find(file, name_of(index, "bias").text, &bias))
        return FAIL(err, "it has %zu tensors, so it needs \"%s\" and its bias", file->count,
                    name.text);
    if (weights.rank != 2 || bias.rank != 1 || bias.shape[0] != weights.shape[0])
        return FAIL(err, "\"%s\" must be [outputs, inputs], and its bias [outputs]", name.text);
    for (size_t i = 0; i < 2; i++)
        if (!weights.shape[i] || weights.shape[i] > MODEL_WIDEST)
            return FAIL(err, "\"%s\" must be 1 to %d wide", name.text, MODEL_WIDEST);
    if (index && weights.shape[1] != model->layers[index - 1].outputs)
        return FAIL(err, "\"%s\" takes %" PRIu64 " inputs, and the layer before gives %zu",
                    name.text, weights.shape[1], model->layers[index - 1].outputs);
    model->layers[model->layer_count++] = (struct model_layer){
        weights.shape[1], weights.shape[0], .weights_at = weights.at, .bias_at = bias.at};
    return true;
}

static bool read_layers(struct model *model, const struct safetensors *file, struct err *err)
{
    int activation = choice(file->metadata, "activation", activation_names, err);
    if (activation < 0)
        return false;
    if (!file->count || file->count > 2 * MODEL_MOST_LAYERS)
        return FAIL(err, "it must have 1 to %d layers", MODEL_MOST_LAYERS);
    while (2 * model->layer_count < file->count)
        if (!read_layer(model, file, err))
            return false;
    for (size_t i = 0; i + 1 < model->layer_count; i++)
        model->layers[i].activation = (enum activation)activation;
    struct model_layer *last = &model->layers[model->layer_count - 1];
    last->is_narrow = last->outputs <= 2;
    return !model->is_dynamic || last->outputs == 1 ||
           FAIL(err, "a dynamic model gives one score, so its last layer must have one output");
}

static bool read_features(struct model *model, const json_t *list, struct err *err)
{
    size_t inputs = 0;
    if (!json_is_array(list))
        return FAIL(err, "\"features\" in its metadata must be a list, as JSON");
    model->features = mem_alloc(json_array_size(list) * sizeof *model->features);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_get_text(json_array_get(list, i), "name", NULL);
        uint64_t count = json_get_count(json_array_get(list, i), "count", 0);
        if (!name || !count || count > (model->is_dynamic ? 1 : MODEL_WIDEST))
            return FAIL(err, "feature %zu needs a name, and a count %s", i,
                        model->is_dynamic ? "of 1" : "above 0");
        model->features[model->feature_count++] = (struct model_feature){mem_string(name), count};
        inputs += count;
    }
    return inputs == model->layers[0].inputs ||
           FAIL(err, "its features have %zu elements, and its first layer takes %zu", inputs,
                model->layers[0].inputs);
}

static bool is_float(const json_t *number)
{
    return json_is_number(number) && fabs(json_number_value(number)) <= FLT_MAX;
}

static bool read_floats(float **floats, const json_t *object, const char *key, size_t count,
                        struct err *err)
{
    const json_t *list = json_object_get(object, key);
    *floats = new_floats(model_padded(count));
    for (size_t i = 0; i < count; i++) {
        if (json_array_size(list) != count || !is_float(json_array_get(list, i)))
            return FAIL(err, "its normalisation needs \"%s\", with %zu numbers", key, count);
        (*floats)[i] = (float)json_number_value(json_array_get(list, i));
    }
    return true;
}

static bool read_normalisation(struct model *model, const json_t *object, struct err *err)
{
    const json_t *clip = json_object_get(object, "clip");
    if (clip && !(is_float(clip) && json_number_value(clip) > 0))
        return FAIL(err, "its normalisation's \"clip\" must be a number above 0");
    model->clip = clip ? (float)json_number_value(clip) : FLT_MAX;
    model->takes_log = json_get_flag(object, "log");
    return read_floats(&model->mean, object, "mean", model->layers[0].inputs, err) &&
           read_floats(&model->scale, object, "scale", model->layers[0].inputs, err);
}

static bool read_moves(struct model *model, const json_t *list, struct err *err)
{
    size_t outputs = model->layers[model->layer_count - 1].outputs;
    if (model->is_dynamic || json_array_size(list) != outputs)
        return FAIL(err, "it must be static, with a list of %zu \"moves\" in its metadata",
                    outputs);
    model->moves = mem_alloc(outputs * sizeof *model->moves);
    for (size_t i = 0; i < outputs; i++) {
        const char *subject;
        json_int_t number;
        if (json_unpack(json_array_get(list, i), "[sI!]", &subject, &number) < 0 || number < 0)
            return FAIL(err, "move %zu must be a subject and the number of a choice", i);
        model->moves[model->move_count++] =
            (struct model_move){mem_string(subject), (size_t)number};
    }
    return true;
}

static bool read_stages(struct model *model, const json_t *list, struct err *err)
{
    model->stages = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        int stage = index_of(name ? name : "", "stages", stage_names, err);
        if (stage < 0)
            return false;
        model->stages |= 1U << stage;
    }
    return model->stages || FAIL(err, "\"stages\" in its metadata must be a list of them, as JSON");
}

static bool read_conditions(struct model *model, const json_t *object, struct err *err)
{
    const char *feature;
    json_t *value;
    bool ok = json_is_object(object) && json_object_size(object) <= MODEL_MOST_CONDITIONS;
    json_object_foreach ((json_t *)object, feature, value) {
        double low = json_number_value(value), high = low;
        if ((ok = ok && (json_is_number(value) || json_unpack(value, "[FF!]", &low, &high) == 0)))
            model->conditions[model->condition_count++] =
                (struct model_condition){mem_string(feature), low, high};
    }
    return ok || FAIL(err,
                      "\"when\" in its metadata must give numbers or ranges for up to %d features, "
                      "as JSON",
                      MODEL_MOST_CONDITIONS);
}

/* Metadata can only be text, so what has a structure is JSON inside that. */
static bool read_nested(struct model *model, const json_t *metadata, const char *key,
                        bool (*read)(struct model *, const json_t *, struct err *), struct err *err)
{
    json_t *value = json_loads(json_get_text(metadata, key, ""), 0, NULL);
    bool ok = read(model, value, err);
    json_decref(value);
    return ok;
}

/* Where it applies, and what its outputs mean. */
static bool read_uses(struct model *model, const json_t *metadata, struct err *err)
{
    return (model->action < ACTION_GAIN ||
            read_nested(model, metadata, "moves", read_moves, err)) &&
           (!json_object_get(metadata, "stages") ||
            read_nested(model, metadata, "stages", read_stages, err)) &&
           (!json_object_get(metadata, "when") ||
            read_nested(model, metadata, "when", read_conditions, err));
}

bool model_read_format(int *format, const struct safetensors *file, struct err *err)
{
    uint64_t number;
    if (!text_to_count(json_get_text(file->metadata, "ccgym_model", ""), &number) || !number)
        return FAIL(err, "this is not a ccgym model: its metadata has no \"ccgym_model\" "
                         "(ccgym train and ccgym.export write one)");
    if (number > MODEL_FORMAT)
        return FAIL(err, "it has format %" PRIu64 ", and this ccgym reads up to %d (upgrade it)",
                    number, MODEL_FORMAT);
    *format = (int)number;
    return true;
}

bool model_read(struct model *model, const struct safetensors *file, struct err *err)
{
    *model = (struct model){.stages = CCGYM_COMPILE | CCGYM_BEFORE_LINK | CCGYM_LINK};
    if (!model_read_format(&model->format, file, err))
        return false;
    model->kind = mem_string(json_get_text(file->metadata, "kind", ""));
    model->compiler = mem_string(json_get_text(file->metadata, "compiler", ""));
    if (!*model->kind)
        return FAIL(err, "its metadata has no \"kind\"");
    int action = model->format > 1 ? choice(file->metadata, "action", action_names, err) : 0;
    if (action < 0)
        return false;
    model->action = (enum action)action;
    int shapes = choice(file->metadata, "shapes", NAMES("static", "dynamic"), err);
    model->is_dynamic = shapes == 1;
    return shapes >= 0 && read_layers(model, file, err) &&
           read_nested(model, file->metadata, "features", read_features, err) &&
           read_nested(model, file->metadata, "normalisation", read_normalisation, err) &&
           (model->format < 2 || read_uses(model, file->metadata, err));
}

bool model_suits_level(const struct model *model, bool is_for_size)
{
    for (size_t i = 0; i < model->condition_count; i++)
        if (!strcmp(model->conditions[i].feature, MODEL_FOR_SIZE))
            return model_meets(&model->conditions[i], is_for_size);
    return true;
}

static bool load_float(float *value, const char *tensor, size_t index)
{
    uint32_t bits;
    memcpy(&bits, tensor + index * sizeof bits, sizeof bits);
    bits = le32toh(bits);
    memcpy(value, &bits, sizeof bits);
    return isfinite(*value);
}

static bool load_layer(struct model_layer *layer, size_t index, const char *bytes, struct err *err)
{
    layer->stride = model_padded(layer->is_narrow ? layer->inputs : layer->outputs);
    layer->rows =
        new_floats((1 + (layer->is_narrow ? layer->outputs : layer->inputs)) * layer->stride);
    for (size_t row = 0; row <= layer->inputs; row++) {
        for (size_t output = 0; output < layer->outputs; output++) {
            float *value =
                &layer->rows[row && layer->is_narrow ? (output + 1) * layer->stride + row - 1
                                                     : row * layer->stride + output];
            size_t at = row ? output * layer->inputs + row - 1 : output;
            if (!load_float(value, bytes + (row ? layer->weights_at : layer->bias_at), at))
                return FAIL(err, "tensor \"%s\": element %zu is %s",
                            name_of(index, row ? "weight" : "bias").text, at,
                            isnan(*value) ? "NaN" : "infinite");
        }
    }
    return true;
}

bool model_load_weights(struct model *model, const char *bytes, struct err *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < model->layer_count; i++)
        ok = load_layer(&model->layers[i], i, bytes, err);
    return ok;
}

void model_free(struct model *model)
{
    for (size_t i = 0; i < model->feature_count; i++)
        free(model->features[i].name);
    for (size_t i = 0; i < model->layer_count; i++)
        free(model->layers[i].rows);
    for (size_t i = 0; i < model->move_count; i++)
        free(model->moves[i].subject);
    for (size_t i = 0; i < model->condition_count; i++)
        free(model->conditions[i].feature);
    free(model->moves);
    free(model->features);
    free(model->mean);
    free(model->scale);
    free(model->kind);
    free(model->compiler);
    *model = (struct model){0};
}
