#include "daemon/policy/instance.h"

#include "base/strv.h"
#include "base/text.h"

/* A plugin may have left its error empty, or without a NUL. */
static bool failed(struct ccgym_error *error)
{
    error->message[sizeof error->message - 1] = error->option[sizeof error->option - 1] = '\0';
    if (!*error->message)
        ccgym_fail(error, "it failed and gave no reason");
    return false;
}

static bool check_keys(const char *const *known, const struct ccgym_settings *settings,
                       struct ccgym_error *error)
{
    for (size_t i = 0; known && i < settings->option_count; i++) {
        const char *key = settings->options[i].key;
        if (text_among(key, known))
            continue;
        struct strv names = {0};
        strv_extend(&names, (char *const *)known);
        STRV_ADD(&names, "seed", "isolate");
        snprintf(error->option, sizeof error->option, "%s", key);
        if (!strcmp(key, "file"))
            ccgym_fail(error, "it takes no file");
        else
            ccgym_fail(error, "unknown option \"%.64s\"%s", key,
                       text_hint(key, (const char *const *)names.items).text);
        strv_free(&names);
        return false;
    }
    return true;
}

bool instance_create(struct instance *instance, const struct ccgym_policy *ops,
                     const struct ccgym_host *host, const struct ccgym_settings *settings,
                     struct ccgym_error *error)
{
    void *data = NULL;
    *error = (struct ccgym_error){0};
    if (!check_keys(ops->options, settings, error) ||
        (ops->create && ops->create(host, settings, &data, error) != CCGYM_OK))
        return failed(error);
    *instance = (struct instance){*ops, data};
    return true;
}

void instance_destroy(struct instance *instance)
{
    if (instance->ops.destroy)
        instance->ops.destroy(instance->data);
    *instance = (struct instance){0};
}

bool instance_begin(const struct instance *instance, const struct ccgym_episode *episode,
                    void **state, struct ccgym_error *error)
{
    *state = instance->data;
    *error->message = '\0';
    return !instance->ops.begin ||
           instance->ops.begin(instance->data, episode, state, error) == CCGYM_OK || failed(error);
}

enum ccgym_status instance_decide(const struct instance *instance, void *state,
                                  const struct ccgym_decision *decision, double *advice,
                                  struct ccgym_error *error)
{
    *advice = decision->safe_advice;
    *error->message = '\0';
    enum ccgym_status status = instance->ops.decide(state, decision, advice, error);
    if (status == CCGYM_OK || status == CCGYM_LATER)
        return status;
    failed(error);
    return CCGYM_FAILED;
}

void instance_end(const struct instance *instance, void *state, const struct ccgym_outcome *outcome)
{
    if (instance->ops.end)
        instance->ops.end(state, outcome);
}
