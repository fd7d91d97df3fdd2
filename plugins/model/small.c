/* small: the shipped models of every kind. docs/small.md is the reference. */
#include "base/text.h"
#include "plugins/model/serve.h"

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    struct models models = {0};
    struct err err;
    bool ok = models_load_shipped(&models, shipped_small(), &err);
    /* So that a config stays valid when training finds no move for one of these. */
    bool is_trained =
        text_among(settings->kind, NAMES("llvm-inline", "llvm-gate", "llvm-order", "options"));
    return serve_create(&models, ok ? NULL : &err, is_trained, host, settings, instance, error);
}

const struct ccgym_policy ccgym_policy = {SERVE_CALLBACKS, .options = (const char *const[]){NULL},
                                          .create = create,
                                          .flags = CCGYM_IGNORES_REWARDS | CCGYM_TAKES_ANY_KINDS};
