#include "daemon/policy/setup.h"

#include "base/file.h"
#include "base/hash.h"
#include "daemon/config/parse.h"
#include "daemon/loop/log.h"
#include "daemon/loop/metrics.h"
#include "daemon/loop/trust.h"
#include "daemon/policy/policy.h"
#include "daemon/record/store.h"

#include <errno.h>
#include <inttypes.h>

static struct config *current;

static bool load_policy(const struct config *config, struct environment *environment,
                        struct err *err)
{
    environment->policy_stamp = policy_stamp(config, environment);
    environment->policy = policy_load(config, environment, err);
    return environment->policy;
}

static bool load_policies(struct config *config, struct err *err)
{
    for (size_t i = 0; i < config->plugin_dirs.count; i++) {
        struct stat status;
        const char *dir = config->plugin_dirs.items[i];
        if (stat(dir, &status) < 0 || !S_ISDIR(status.st_mode)) {
            err_set(err, "the plugins folder %s is not there", dir);
            config_locate(config, config->plugins_mark, err);
            log_warning("%s", err->text);
        }
    }
    plugin_add_shipped_dirs(&config->plugin_dirs);
    for (size_t i = 0; i < config->environment_count; i++)
        if (!load_policy(config, &config->environments[i], err))
            return false;
    return load_policy(config, &config->unmatched, err);
}

static void unload(struct config *config)
{
    for (size_t i = 0; i < config->environment_count; i++)
        policy_release(config->environments[i].policy);
    policy_release(config->unmatched.policy);
    if (config->store)
        store_close(config->store);
}

struct config *setup_load(const struct settings *settings, struct err *err)
{
    struct buf text = {0};
    struct config *config = NULL;
    errno = 0;
    if (!settings->config || trust_read(settings->config, settings->most_config_size, &text, err))
        config = config_parse(buf_text(&text), text.size, settings, err);
    else if (errno == EFBIG)
        err_set(err, "%s (--max-config-size raises it)", err->text);
    strv_pack(&settings->environments, &text);
    if (config)
        config->digest = file_digest(hash_bytes(0, buf_text(&text), text.size), "/proc/self/exe");
    buf_free(&text);
    if (!config)
        return NULL;
    config->unload = unload;
    if (!load_policies(config_hold(config), err)) {
        config_release(config);
        return NULL;
    }
    if (!config->rule_count)
        log_warning("%s has no \"jobs\", so nothing gets advice (add a rule, or use --env NAME)",
                    config->path);
    return config;
}

void setup_open_store(struct config *config)
{
    if (config->records.keep != KEEP_NONE)
        config->store = store_open(&config->records);
}

void setup_install(struct config *config)
{
    config_release(current);
    current = config;
    if (!config)
        return;
    for (size_t i = 0; i < config->environment_count; i++)
        config->environments[i].metrics = metrics_for(config->environments[i].name);
    config->unmatched.metrics = metrics_for(config->unmatched.name);
    if (config->log_level >= 0)
        log_open((enum ccgym_log_level)config->log_level);
}

struct config *setup_current(void)
{
    return current;
}

struct advice_identity setup_identity(void)
{
    struct advice_identity identity = {.repeats = true};
    uint64_t digest = current->digest;
    for (size_t i = 0; i < current->environment_count; i++) {
        const struct policy *policy = current->environments[i].policy;
        digest = hash_bytes(digest, &policy->digest, sizeof digest);
        identity.repeats &= !policy->may_vary;
    }
    snprintf(identity.text, sizeof identity.text, "%016" PRIx64, digest);
    return identity;
}
