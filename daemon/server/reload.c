#include "daemon/server/reload.h"

#include "base/file.h"
#include "daemon/config/parse.h"
#include "daemon/loop/cache_key.h"
#include "daemon/loop/log.h"
#include "daemon/loop/watch.h"
#include "daemon/policy/policy.h"
#include "daemon/policy/setup.h"

/* Long enough for most copies to finish. One that has not is tried again when it does. */
enum { SETTLE_MS = 100 };

struct renewal {
    uint64_t stamp;
    struct policy *policy;
    char *problem;
};

/* What the other thread is given, and what it makes. */
struct attempt {
    uv_work_t work;
    struct config *old, *new;
    bool reads_config, was_asked;
    struct err err;
    struct renewal *renewals; /* one for each environment of `old` */
    struct strv dirs;
};

static const struct settings *settings;
static void (*reloaded)(void);
static struct watch watch;
static bool is_busy, is_closed, config_is_asked, files_changed;
static char *config_problem, *policy_problem;
static uint64_t refused_stamp; /* of a config file that failed, which a new plugin may mend */

static struct strv dirs_to_watch(const struct config *config)
{
    struct strv dirs = {0};
    strv_extend(&dirs, config->plugin_dirs.items);
    for (size_t i = 0; i < config->environment_count; i++)
        policy_add_dirs(config, &config->environments[i], &dirs);
    return dirs;
}

/* A policy that was given to every environment is renewed in all or in none. Some would take a
 * broken one for one that is not for their kind, and drop what they have. */
static void renew_policies(struct attempt *attempt)
{
    const struct config *config = attempt->old;
    bool is_refused_for_all = false;
    for (size_t i = 0; i < config->environment_count; i++) {
        const struct environment *environment = &config->environments[i];
        struct renewal *renewal = &attempt->renewals[i];
        struct err err;
        renewal->stamp = policy_stamp(config, environment);
        if (renewal->stamp == environment->policy_stamp)
            continue;
        renewal->policy = policy_load(config, environment, &err);
        if (!renewal->policy)
            renewal->problem = mem_string(err.text);
        is_refused_for_all |= !renewal->policy && environment->spec.is_for_all;
    }
    for (size_t i = 0; is_refused_for_all && i < config->environment_count; i++) {
        struct renewal *renewal = &attempt->renewals[i];
        if (renewal->policy && config->environments[i].spec.is_for_all) {
            policy_release(renewal->policy);
            renewal->policy = NULL;
        }
    }
}

static void load(uv_work_t *work)
{
    struct attempt *attempt = OWNER(work, struct attempt, work);
    uint64_t stamp = file_stamp(settings->config);
    attempt->reads_config = attempt->was_asked || (refused_stamp && stamp == refused_stamp);
    if (attempt->reads_config) {
        attempt->new = setup_load(settings, &attempt->err);
        refused_stamp = attempt->new ? 0 : stamp;
    }
    if (attempt->new)
        setup_open_store(attempt->new);
    else
        renew_policies(attempt);
    attempt->dirs = dirs_to_watch(attempt->new ? attempt->new : attempt->old);
}

static void apply_renewal(struct environment *environment, struct renewal *renewal)
{
    environment->policy_stamp = renewal->stamp;
    if (renewal->problem) {
        log_error("environment \"%s\" keeps its old policy: %s", environment->name,
                  renewal->problem);
        mem_replace(&policy_problem, renewal->problem);
        free(renewal->problem);
    } else if (renewal->policy) {
        log_info("environment \"%s\" has reloaded its policy", environment->name);
        policy_release(environment->policy);
        environment->policy = renewal->policy;
        cache_key_renew();
        mem_replace(&policy_problem, NULL);
    }
}

static void apply_config(struct attempt *attempt)
{
    const char *old_dir = attempt->old->dir, *new_dir = attempt->new->dir;
    if (strcmp(old_dir ? old_dir : "", new_dir ? new_dir : "") != 0)
        log_warning("a new \"dir\" takes a restart");
    setup_install(attempt->new);
    cache_key_renew();
    mem_replace(&config_problem, NULL);
    mem_replace(&policy_problem, NULL);
    log_info("reloaded the config");
}

static void start(void);

static void on_loaded(uv_work_t *work, int status)
{
    (void)status;
    struct attempt *attempt = OWNER(work, struct attempt, work);
    for (size_t i = 0; !attempt->new && i < attempt->old->environment_count; i++)
        apply_renewal(&attempt->old->environments[i], &attempt->renewals[i]);
    if (is_closed) {
        config_release(attempt->new);
        strv_free(&attempt->dirs);
    } else {
        if (attempt->new) {
            apply_config(attempt);
        } else if (attempt->was_asked) {
            log_error("keeping the old config: %s", attempt->err.text);
            mem_replace(&config_problem, attempt->err.text);
        }
        watch_set(&watch, attempt->dirs);
        /* A file may have changed between its loading and the start of its watch. */
        files_changed |= attempt->new != NULL;
        if (attempt->new || attempt->was_asked)
            reloaded();
    }
    config_release(attempt->old);
    free(attempt->renewals);
    free(attempt);
    is_busy = false;
    start();
}

static void start(void)
{
    if (is_busy || is_closed || !(config_is_asked || files_changed))
        return;
    struct attempt *attempt = mem_alloc(sizeof *attempt);
    attempt->old = config_hold(setup_current());
    attempt->was_asked = config_is_asked;
    attempt->renewals = mem_alloc(attempt->old->environment_count * sizeof *attempt->renewals);
    config_is_asked = files_changed = false;
    is_busy = true;
    uv_queue_work(uv_default_loop(), &attempt->work, load, on_loaded);
}

static void on_files_changed(void)
{
    files_changed = true;
    start();
}

void reload_open(const struct settings *given, void (*on_reloaded)(void))
{
    settings = given;
    reloaded = on_reloaded;
    watch_open(&watch, SETTLE_MS, on_files_changed);
    watch_set(&watch, dirs_to_watch(setup_current()));
}

void reload_config(void)
{
    config_is_asked = true;
    start();
}

const char *reload_problem(void)
{
    return config_problem ? config_problem : policy_problem;
}

void reload_close(void)
{
    is_closed = true;
    watch_close(&watch);
    mem_replace(&config_problem, NULL);
    mem_replace(&policy_problem, NULL);
}
