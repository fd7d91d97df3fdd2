/* Any bytes as a model. One that loads is run on every kernel, and they must agree. */
#include <stdlib.h>

#include "model/allocator.h"
#include "model/panel.h"
#include "proto/log_header.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void run(struct model *model, const uint8_t *data, size_t size)
{
    enum { CANDIDATES = 3 };
    struct log_header header = {0};
    for (size_t i = 0; i < model->feature_count; i++) {
        int64_t count = model->is_dynamic && i % 2 ? CANDIDATES : (int64_t)model->features[i].count;
        log_header_add(&header,
                       &(struct ccgym_tensor){model->features[i].name, i % (CCGYM_UINT64 + 1), 1,
                                              &count, (size_t)count});
    }
    size_t choices = model->is_dynamic ? CANDIDATES : model->layers[model->layer_count - 1].outputs;
    const struct ccgym_episode episode = {.kind = model->kind,
                                          .features = header.features,
                                          .feature_count = header.feature_count,
                                          .choices = choices == 1 ? 2 : choices};
    uint8_t *observation = mem_alloc(header.observation_size), *legal = mem_alloc(episode.choices);
    for (size_t i = 0; i < header.observation_size; i++)
        observation[i] = data[size - 1 - i % size];
    memset(legal, 1, episode.choices);

    struct err err;
    struct executor *executor = executor_open(model, &episode, &allocator_caching, &err);
    const struct ccgym_decision decision = {.observation = observation,
                                            .legal = legal,
                                            .context = "",
                                            .subject = model->moves ? model->moves->subject : ""};
    struct panel *panel =
        panel_open(&(struct models){model, 1}, &episode, &allocator_caching, false, &err);
    for (int i = 0; panel && i < 2 * CANDIDATES; i++)
        if (panel_decide(panel, &decision) >= (double)episode.choices)
            abort();
    panel_close(panel);
    double first = executor ? executor_decide(executor, &decision) : 0;
    while (executor && (++executor->kernel)->name)
        if (executor_decide(executor, &decision) != first || first >= (double)episode.choices)
            abort();
    executor_close(executor);
    log_header_free(&header);
    free(observation);
    free(legal);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct models models = {0};
    struct err err;
    if (models_load(&models, (const char *)data, size, &err))
        for (size_t i = 0; i < models.count; i++)
            run(&models.items[i], data, size);
    models_free(&models);
    return 0;
}
