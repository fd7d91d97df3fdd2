#include "model/models.h"

#include "base/strv.h"
#include "base/text.h"
#include "proto/ccgym_policy.h"

static bool add_network(struct models *models, const struct safetensors *file, const char *weights,
                        struct err *err)
{
    struct model *model = &MEM_PUSH(models->items, models->count);
    return model_read(model, file, err) && (!weights || model_load_weights(model, weights, err));
}

static bool add_networks(struct models *models, const struct safetensors *file, const char *weights,
                         struct err *err)
{
    uint64_t count;
    size_t tensors = 0;
    int format;
    if (!model_read_format(&format, file, err))
        return false;
    const char *listed = format > 1 ? json_get_text(file->metadata, "networks", NULL) : NULL;
    if (!listed)
        return add_network(models, file, weights, err);
    bool ok = (text_to_count(listed, &count) && count && count <= MODELS_MOST) ||
              FAIL(err, "\"networks\" in its metadata must be from 1 to %d", MODELS_MOST);
    for (size_t i = 0; ok && i < count; i++) {
        struct safetensors part = safetensors_part(file, i);
        ok = add_network(models, &part, weights, err) || FAIL_WITHIN(err, "network %zu", i);
        tensors += part.count;
        json_decref(part.head);
    }
    return ok && (tensors == file->count || FAIL(err, "it has tensors that are in no network"));
}

static bool read_file(struct models *models, const char *bytes, size_t size, bool takes_weights,
                      struct err *err)
{
    struct safetensors file = {0};
    bool ok = (size <= MODEL_LARGEST_FILE ||
               FAIL(err, "it is larger than %dM (the onnx policy is for large networks)",
                    MODEL_LARGEST_FILE >> 20)) &&
              safetensors_read(&file, bytes, size, err) &&
              add_networks(models, &file, takes_weights ? bytes : NULL, err);
    json_decref(file.head);
    return ok;
}

bool models_read_head(struct models *models, const char *bytes, size_t size, struct err *err)
{
    return read_file(models, bytes, size, false, err);
}

bool models_load(struct models *models, const char *bytes, size_t size, struct err *err)
{
    return read_file(models, bytes, size, true, err);
}

void models_free(struct models *models)
{
    for (size_t i = 0; i < models->count; i++)
        model_free(&models->items[i]);
    free(models->items);
    *models = (struct models){0};
}

#define EACH_DECIDER(models, of_kind, model)                                                       \
    for (const struct model *model = (models)->items;                                              \
         (model) && (model) < (models)->items + (models)->count; (model)++)                        \
        if ((model)->action != ACTION_HOPE && !strcmp((model)->kind, of_kind))

bool models_decide(const struct models *models, const char *kind)
{
    EACH_DECIDER (models, kind, model)
        return true;
    return false;
}

/* A link's command says little of how its functions were compiled. */
bool models_suit_job(const struct models *models, const char *kind, unsigned stages,
                     bool is_for_size)
{
    EACH_DECIDER (models, kind, model)
        if (model->stages & stages & (model_suits_level(model, is_for_size) ? ~0U : CCGYM_LINK))
            return true;
    return false;
}

void models_list_subjects(const struct models *models, const char *kind, struct buf *list)
{
    struct strv names = {0};
    bool takes_any = false;
    EACH_DECIDER (models, kind, model) {
        takes_any |= !model->move_count;
        for (size_t i = 0; i < model->move_count; i++)
            if (!strv_contains(&names, model->moves[i].subject))
                strv_add(&names, model->moves[i].subject);
    }
    for (size_t i = 0; !takes_any && !strv_contains(&names, "") && i < names.count; i++)
        buf_printf(list, "%s%s", i ? "," : "", names.items[i]);
    strv_free(&names);
}
