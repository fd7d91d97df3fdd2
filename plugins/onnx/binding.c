#include "binding.h"

#include "model/verdict.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static enum ccgym_status add_source(struct binding *binding, const struct input *input,
                                    struct argument *argument, const struct ccgym_episode *episode,
                                    const char *name, struct ccgym_error *error)
{
    const struct ccgym_tensor *feature = ccgym_feature(episode, name);
    if (!feature && !feature_is_optional(name))
        return ccgym_fail(
            error, "the model needs the feature \"%s\", which this compiler does not send", name);
    struct source *sources =
        realloc(binding->sources, (binding->source_count + 1) * sizeof *sources);
    if (!sources)
        return ccgym_fail(error, "out of memory");
    binding->sources = sources;
    sources[binding->source_count++] = (struct source){
        feature, input->type, argument->offset + argument->count * element_size(input->type)};
    argument->count += feature ? feature->count : 1;
    return CCGYM_OK;
}

/* The last dynamic dimension takes up what the others leave, and any before it is a batch of 1. */
static bool settle_shape(const struct input *input, struct argument *argument)
{
    size_t known = 1, open = input->rank;
    for (size_t i = 0; i < input->rank; i++) {
        open = input->shape[i] < 0 ? i : open;
        argument->shape[i] = input->shape[i] < 0 ? 1 : input->shape[i];
        if (__builtin_mul_overflow(known, (size_t)argument->shape[i], &known) || !known)
            return false;
    }
    if (open == input->rank)
        return known == argument->count;
    argument->shape[open] = (int64_t)(argument->count / known);
    return argument->count % known == 0;
}

static enum ccgym_status bind_input(struct binding *binding, const struct session *session,
                                    size_t index, const struct ccgym_episode *episode,
                                    struct ccgym_error *error)
{
    const struct input *input = &session->inputs[index];
    struct argument *argument = &binding->arguments[index];
    char *names = strdup(input->features ? input->features : session->input_names[index]), *rest;
    enum ccgym_status status = names ? CCGYM_OK : ccgym_fail(error, "out of memory");
    argument->offset = binding->data_size;
    for (char *name = names ? strtok_r(names, ", \n", &rest) : NULL; name && status == CCGYM_OK;
         name = strtok_r(NULL, ", \n", &rest))
        status = add_source(binding, input, argument, episode, name, error);
    free(names);
    binding->data_size += (argument->count * element_size(input->type) + CCGYM_ALIGNMENT - 1) /
                          CCGYM_ALIGNMENT * CCGYM_ALIGNMENT;
    if (status != CCGYM_OK || settle_shape(input, argument))
        return status;
    return ccgym_fail(error,
                      "the shape of the input \"%s\" does not hold the %zu elements that are sent",
                      session->input_names[index], argument->count);
}

enum ccgym_status binding_open(struct binding *binding, const struct session *session,
                               const struct ccgym_episode *episode, struct ccgym_error *error)
{
    *binding = (struct binding){calloc(session->input_count + 1, sizeof *binding->arguments)};
    if (!binding->arguments)
        return ccgym_fail(error, "out of memory");
    for (size_t i = 0; i < session->input_count; i++)
        if (bind_input(binding, session, i, episode, error) != CCGYM_OK)
            return CCGYM_FAILED;
    return CCGYM_OK;
}

static double within(double value, double limit)
{
    return value > limit ? limit : value < -limit ? -limit : isnan(value) ? 0 : value;
}

void binding_fill(const struct binding *binding, const void *observation, char *data)
{
    for (size_t s = 0; s < binding->source_count; s++) {
        const struct source *source = &binding->sources[s];
        void *first = data + source->offset;
        for (size_t i = 0; i < (source->feature ? source->feature->count : 1); i++) {
            double value = source->feature ? ccgym_value(source->feature, observation, i) : 0;
            if (source->type == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
                ((float *)first)[i] = (float)within(value, FLT_MAX);
            else if (source->type == ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE)
                ((double *)first)[i] = within(value, DBL_MAX);
            else if (source->type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32)
                ((int32_t *)first)[i] = (int32_t)within(value, INT32_MAX);
            else if (source->type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64)
                ((int64_t *)first)[i] = (int64_t)within(value, 0x1p62);
            else
                ((bool *)first)[i] = value != 0;
        }
    }
}

void binding_free(struct binding *binding)
{
    free(binding->arguments);
    free(binding->sources);
}
