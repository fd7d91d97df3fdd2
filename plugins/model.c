/* model: a small dense network, run on the loop. docs/models.md is the reference. */
#include <stdlib.h>

#include "model/executor.h"
#include "model/load.h"

struct served {
    struct model model;
    const struct ccgym_allocator *allocator;
};

static void destroy(void *instance)
{
    model_free(&((struct served *)instance)->model);
    free(instance);
}

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    struct served *served = *instance = mem_alloc(sizeof *served);
    struct err err;
    served->allocator = host->allocator;
    if (!model_file_load(&served->model, ccgym_option(settings, "file"), &err)) {
        snprintf(error->option, sizeof error->option, "file");
        ccgym_fail(error, "%s", err.text);
    } else if (strcmp(served->model.kind, settings->kind) != 0) {
        ccgym_wrong_kind(error, "the model", served->model.kind, settings);
    } else {
        return CCGYM_OK;
    }
    destroy(served);
    return CCGYM_FAILED;
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    const struct served *served = instance;
    struct err err;
    *state = executor_open(&served->model, episode, served->allocator, &err);
    return *state ? CCGYM_OK : ccgym_fail(error, "%s", err.text);
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)error;
    *advice = executor_decide(state, decision);
    return CCGYM_OK;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    (void)outcome;
    executor_close(state);
}

const struct ccgym_policy ccgym_policy = {CCGYM_ABI_VERSION,
                                          sizeof ccgym_policy,
                                          (const char *const[]){"file", NULL},
                                          create,
                                          destroy,
                                          begin,
                                          decide,
                                          end,
                                          CCGYM_IGNORES_REWARDS};
