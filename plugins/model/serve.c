#include "plugins/model/serve.h"

#include "model/panel.h"

struct served {
    struct models models;
    char *kind;
    struct buf subjects;
    const struct ccgym_allocator *allocator;
};

void serve_destroy(void *instance)
{
    struct served *served = instance;
    models_free(&served->models);
    buf_free(&served->subjects);
    free(served->kind);
    free(served);
}

enum ccgym_status serve_create(struct models *models, const struct err *failure, bool may_be_idle,
                               const struct ccgym_host *host, const struct ccgym_settings *settings,
                               void **instance, struct ccgym_error *error)
{
    struct served *served = *instance = mem_alloc(sizeof *served);
    struct buf others = {0};
    *served = (struct served){*models, mem_string(settings->kind), .allocator = host->allocator};
    if (!failure && (may_be_idle || models_decide(models, settings->kind))) {
        models_list_subjects(models, settings->kind, &served->subjects);
        return CCGYM_OK;
    }
    if (failure) {
        snprintf(error->option, sizeof error->option, "file");
        ccgym_fail(error, "%s", failure->text);
    } else {
        for (size_t i = 0; i < models->count; i++)
            if (models->items[i].action != ACTION_HOPE &&
                !strstr(buf_text(&others), models->items[i].kind))
                buf_printf(&others, "%s%s", others.size ? ", " : "", models->items[i].kind);
        ccgym_wrong_kind(error, "the model", others.size ? others.data : "ccgym tune", settings);
    }
    buf_free(&others);
    serve_destroy(served);
    return CCGYM_FAILED;
}

enum ccgym_status serve_begin(void *instance, const struct ccgym_episode *episode, void **state,
                              struct ccgym_error *error)
{
    const struct served *served = instance;
    struct err err;
    *state = panel_open(&served->models, episode, served->allocator, false, &err);
    return *state ? CCGYM_OK : ccgym_fail(error, "%s", err.text);
}

enum ccgym_status serve_decide(void *state, const struct ccgym_decision *decision, double *advice,
                               struct ccgym_error *error)
{
    (void)error;
    *advice = panel_decide(state, decision);
    return CCGYM_OK;
}

void serve_end(void *state, const struct ccgym_outcome *outcome)
{
    (void)outcome;
    panel_close(state);
}

int serve_wants_jobs(void *instance)
{
    (void)instance;
    return true;
}

int serve_wants_questions(void *instance, unsigned stages, int is_for_size, const char **subjects)
{
    const struct served *served = instance;
    *subjects = served->subjects.size ? served->subjects.data : NULL;
    return models_suit_job(&served->models, served->kind, stages, is_for_size);
}
