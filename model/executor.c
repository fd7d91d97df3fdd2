#include "model/executor.h"

#include <float.h>

#include "model/verdict.h"
#include "proto/tensor.h"

enum { ABSENT = UINT16_MAX }; /* as a source's type */

static bool check_feature(const struct model *model, const struct model_feature *wanted,
                          const struct ccgym_episode *episode, struct err *err)
{
    const struct ccgym_tensor *sent = ccgym_feature(episode, wanted->name);
    if (!sent && wanted->count == 1 && feature_is_optional(wanted->name))
        return true;
    if (!sent)
        return FAIL(err,
                    "the model needs the feature \"%.100s\", which this compiler does not "
                    "send%s%.200s",
                    wanted->name, *model->compiler ? "; it was trained with " : "",
                    model->compiler);
    return sent->count == wanted->count || (model->is_dynamic && sent->count == episode->choices) ||
           FAIL(err, "the feature \"%.100s\" has %zu elements, and the model takes %zu%s",
                wanted->name, sent->count, wanted->count,
                model->is_dynamic ? " or one for each candidate" : "");
}

static bool check(const struct model *model, const struct ccgym_episode *episode, size_t outputs,
                  struct err *err)
{
    if (strcmp(model->kind, episode->kind) != 0)
        return FAIL(err, "the model is for %.100s, and not %s", model->kind, episode->kind);
    for (size_t i = 0; i < model->feature_count; i++)
        if (!check_feature(model, &model->features[i], episode, err))
            return false;
    if (model->move_count)
        return episode->choices ||
               FAIL(err, "the model has moves, and %s has no choices", episode->kind);
    if (model->action == ACTION_UNMASKED
            ? outputs != episode->choices || model->is_dynamic
            : model->action && episode->choices != (model->action == ACTION_FLIP ? 2 : 0))
        return FAIL(err, "the model's action is \"%s\", which does not suit %s",
                    action_names[model->action], episode->kind);
    return verdict_is_possible(episode, outputs) ||
           FAIL(err, "the model has %zu outputs, for %zu choices", outputs, episode->choices);
}

static void bind_sources(struct executor *executor)
{
    const struct model *model = executor->model;
    struct source *next = executor->sources;
    for (size_t f = 0; f < model->feature_count; f++) {
        const struct ccgym_tensor *feature =
            ccgym_feature(executor->episode, model->features[f].name);
        if (!feature) {
            *next++ = (struct source){.type = ABSENT};
            continue;
        }
        size_t size = tensor_type_size(feature->type);
        for (size_t i = 0; i < model->features[f].count; i++)
            *next++ = (struct source){feature->offset + i * size, (uint16_t)feature->type,
                                      feature->count > 1 ? (uint16_t)size : 0};
    }
}

struct executor *executor_open(const struct model *model, const struct ccgym_episode *episode,
                               const struct ccgym_allocator *allocator, struct err *err)
{
    size_t widest = model_padded(model->layers[0].inputs);
    size_t outputs =
        model->is_dynamic ? episode->choices : model->layers[model->layer_count - 1].outputs;
    if (!check(model, episode, outputs, err))
        return NULL;
    for (size_t i = 0; i < model->layer_count; i++)
        if (model_padded(model->layers[i].outputs) > widest)
            widest = model_padded(model->layers[i].outputs);

    size_t head =
        model_padded((sizeof(struct executor) + model->layers[0].inputs * sizeof(struct source)) /
                     sizeof(float));
    size_t size = (head + 2 * widest + outputs) * sizeof(float);
    struct executor *executor = allocator->take(allocator->self, size);
    if (!executor) {
        err_set(err, "out of memory");
        return NULL;
    }
    float *floats = (float *)executor + head;
    *executor = (struct executor){
        kernels_available(),      floats + 2 * widest, outputs, model, episode, allocator, size,
        {floats, floats + widest}};
    bind_sources(executor);
    return executor;
}

static float input_at(const char *bytes, uint16_t type)
{
    if (type == CCGYM_INT64) { /* as all of the inliner's are */
        int64_t whole;
        memcpy(&whole, bytes, sizeof whole);
        return (float)whole;
    }
    if (type == ABSENT)
        return 0;
    double x = ccgym_value(&(struct ccgym_tensor){.type = type}, bytes, 0);
    return isnan(x) ? 0 : x > FLT_MAX ? FLT_MAX : x < -FLT_MAX ? -FLT_MAX : (float)x;
}

static void gather(const struct executor *executor, const char *observation, size_t candidate)
{
    size_t count = executor->model->layers[0].inputs;
    float *inputs = executor->buffers[0];
    memset(inputs + model_padded(count) - MODEL_LANES, 0, MODEL_LANES * sizeof *inputs);
    for (size_t i = 0; i < count; i++) {
        const struct source *source = &executor->sources[i];
        inputs[i] = input_at(observation + source->offset + candidate * source->step, source->type);
    }
    executor->kernel->normalise(executor->model, inputs);
}

static const float *infer(const struct executor *executor, const void *observation,
                          size_t candidate)
{
    const struct model *model = executor->model;
    gather(executor, observation, candidate);
    for (size_t i = 0; i < model->layer_count; i++)
        executor->kernel->run(&model->layers[i], executor->buffers[i % 2],
                              executor->buffers[(i + 1) % 2]);
    return executor->buffers[model->layer_count % 2];
}

/* From -1 to 1, it takes the safe advice from a 256th of itself to 256 times itself. */
static double scaled(const struct ccgym_episode *episode, double action, double safe)
{
    double root = 1 + 3 * (fabs(action) < 1 ? fabs(action) : 1),
           factor = root * root * (root * root);
    double advice = isnan(action) ? safe : action < 0 ? safe / factor : safe * factor;
    return advice < episode->high ? advice : episode->high;
}

void executor_score(struct executor *executor, const struct ccgym_decision *decision)
{
    size_t count = executor->output_count;
    if (!executor->model->is_dynamic)
        memcpy(executor->outputs, infer(executor, decision->observation, 0), count * sizeof(float));
    for (size_t i = 0; executor->model->is_dynamic && i < count; i++)
        executor->outputs[i] = decision->legal[i] ? *infer(executor, decision->observation, i) : 0;
}

double executor_decide(struct executor *executor, const struct ccgym_decision *decision)
{
    size_t count = executor->output_count;
    executor_score(executor, decision);
    if (executor->model->action == ACTION_NORMALISED)
        return scaled(executor->episode, executor->outputs[0], decision->safe_advice);
    if (executor->model->action == ACTION_FLIP)
        return fabs(decision->safe_advice -
                    verdict_of(executor->episode, executor->outputs, count,
                               (uint8_t[]){1, decision->legal[decision->safe_advice == 0]}, 0));
    if (executor->model->action == ACTION_UNMASKED) {
        double first = verdict_of_scores(executor->outputs, count, NULL, decision->safe_advice);
        return decision->legal[(size_t)first] ? first : decision->safe_advice;
    }
    return verdict_of(executor->episode, executor->outputs, count, decision->legal,
                      decision->safe_advice);
}

void executor_close(struct executor *executor)
{
    if (executor)
        executor->allocator->give(executor->allocator->self, executor, executor->size);
}
