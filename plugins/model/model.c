/* model: a file of small dense networks, run on the loop. docs/models.md is the reference. */
#include "plugins/model/serve.h"

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    struct models models = {0};
    struct err err;
    bool ok = models_load_file(&models, ccgym_option(settings, "file"), &err);
    return serve_create(&models, ok ? NULL : &err, false, host, settings, instance, error);
}

const struct ccgym_policy ccgym_policy = {SERVE_CALLBACKS,
                                          .options = (const char *const[]){"file", NULL},
                                          .create = create, .flags = CCGYM_IGNORES_REWARDS};
