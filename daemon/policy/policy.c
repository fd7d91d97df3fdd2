#include "daemon/policy/policy.h"

#include "base/file.h"
#include "base/hash.h"
#include "daemon/config/environment.h"
#include "daemon/config/parse.h"
#include "daemon/policy/builtin.h"
#include "daemon/policy/isolated.h"
#include "daemon/policy/ticket.h"
#include "daemon/policy/worker.h"
#include "kinds/kind.h"
#include <sys/stat.h>

static const struct {
    const char *name;
    const struct ccgym_policy *ops;
} builtins[] = {
    {"default", &policy_default},
    {"random", &policy_random},
    {"sequence", &policy_sequence},
    {"replay", &policy_replay},
};

static const struct ccgym_policy *find_builtin(const char *name)
{
    for (size_t i = 0; i < COUNT(builtins); i++)
        if (!strcmp(name, builtins[i].name))
            return builtins[i].ops;
    return NULL;
}

static char *find_plugin(const struct config *config, const char *name)
{
    if (find_builtin(name))
        return NULL;
    return *name == '/' ? mem_string(name) : plugin_find(&config->plugin_dirs, name);
}

static void report_unknown(const struct config *config, const struct environment *environment,
                           struct err *err)
{
    const char *name = environment->spec.name;
    struct strv names = {0};
    for (size_t i = 0; i < COUNT(builtins); i++)
        strv_add(&names, builtins[i].name);
    plugin_list(&config->plugin_dirs, &names);
    if (text_ends(name, ".so"))
        err_set(err, "unknown policy \"%s\" (for a file here, write ./%s)", name, name);
    else if (text_ends(name, ".advice"))
        err_set(err, "unknown policy \"%s\" (for an advice file, write replay:%s)", name, name);
    else
        err_set(err, "unknown policy \"%s\"%s", name,
                text_hint(name, (const char *const *)names.items).text);
    strv_free(&names);
    config_locate(config, environment->spec.mark, err);
}

static void report_failure(const struct config *config, const struct environment *environment,
                           const char *path, const struct ccgym_error *error, struct err *err)
{
    const struct policy_spec *spec = &environment->spec;
    struct mark mark = spec->mark;
    for (size_t i = spec->option_count; i-- > 0;)
        if (!strcmp(spec->options[i].key, error->option))
            mark = spec->option_marks[i];
    if (path && !*error->option)
        err_set(err, "policy \"%s\" (%s): %s", text_basename(spec->name), path, error->message);
    else
        err_set(err, "policy \"%s\": %s", text_basename(spec->name), error->message);
    config_locate(config, mark, err);
}

static bool is_shipped(const char *path)
{
    struct strv dirs = {0};
    plugin_add_shipped_dirs(&dirs);
    char *dir = file_dirname(path);
    bool is = strv_contains(&dirs, dir);
    free(dir);
    strv_free(&dirs);
    return is;
}

/* A plugin runs in a worker first, so that one which is cut short, or crashes or hangs as it loads,
 * cannot take the daemon with it. */
static bool start_plugin(struct policy *policy, const char *path,
                         const struct environment *environment,
                         const struct ccgym_settings *settings, struct ccgym_error *error)
{
    struct err err;
    struct worker_traits traits;
    if (plugin_copy(&policy->plugin, path, &err)) {
        if (!worker_try(policy->plugin.copy, settings, &traits, error))
            return false;
        if (environment->spec.isolation ? environment->spec.isolation == ISOLATE_ALWAYS
                                        : !is_shipped(path)) {
            policy->instance =
                isolated_create(policy->plugin.copy, settings, traits, environment->deadline_ms);
            return true;
        }
        if (plugin_open(&policy->plugin, &err))
            return instance_create(&policy->instance, &policy->plugin.ops, &ticket_host, settings,
                                   error);
    }
    ccgym_fail(error, "%s", err.text);
    return false;
}

static bool check_files(const struct config *config, const struct environment *environment,
                        struct err *err)
{
    const char *name = environment->spec.name, *file = environment_file(environment);
    struct stat status;
    if (text_ends(name, ".lua"))
        err_set(err, "a Lua file needs its policy's name before it, as in script:%s", name);
    else if (file && !*file)
        err_set(err, "the name of the file for \"%s\" is empty", name);
    else if (file && stat(file, &status) == 0 &&
             (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || S_ISCHR(status.st_mode)))
        err_set(err, "%s is a pipe or a device, and the daemon reads only files (save it first)",
                file);
    else if (file && stat(file, &status) == 0 && S_ISREG(status.st_mode) &&
             status.st_mode & S_IWOTH)
        err_set(err, "%s: refused, because others can write it (chmod o-w)", file);
    else
        return true;
    config_locate(config, environment->spec.mark, err);
    return false;
}

static uint64_t digest_of(const struct policy_spec *spec, const char *plugin)
{
    uint64_t digest = file_digest(hash_text(spec->seed, text_basename(spec->name)), plugin);
    for (const struct ccgym_option *option = spec->options;
         option < spec->options + spec->option_count; option++)
        digest =
            file_digest(hash_text(digest, strcmp(option->key, "file") != 0 ? option->value : ""),
                        option->value);
    return digest;
}

struct policy *policy_load(const struct config *config, const struct environment *environment,
                           struct err *err)
{
    const struct policy_spec *spec = &environment->spec;
    const struct ccgym_policy *builtin = find_builtin(spec->name);
    char *path = find_plugin(config, spec->name);
    if (!check_files(config, environment, err)) {
        free(path);
        return NULL;
    }
    if (!builtin && !path) {
        report_unknown(config, environment, err);
        return NULL;
    }

    const struct ccgym_settings settings = {.size = sizeof settings,
                                            .environment = environment->name,
                                            .kind =
                                                environment->kind ? environment->kind->name : "",
                                            .seed = spec->seed,
                                            .options = spec->options,
                                            .option_count = spec->option_count};
    struct ccgym_error error = {0};
    struct policy *policy = policy_hold(mem_alloc(sizeof *policy));

    bool ok = builtin ? instance_create(&policy->instance, builtin, &ticket_host, &settings, &error)
                      : start_plugin(policy, path, environment, &settings, &error);
    if (!ok && spec->is_for_all && !strcmp(error.option, "kind")) {
        builtin = &policy_default;
        policy->instance = (struct instance){policy_default};
        ok = true;
    }
    if (!ok) {
        report_failure(config, environment, path, &error, err);
        policy_release(policy);
        policy = NULL;
    } else {
        policy->digest = digest_of(spec, path);
        policy->may_vary = !builtin && !is_shipped(path);
        policy->is_default = builtin == &policy_default;
        policy->is_replay = builtin == &policy_replay;
        policy->heeds_rewards = !builtin && !(policy->instance.ops.flags & CCGYM_IGNORES_REWARDS);
    }
    free(path);
    return policy;
}

uint64_t policy_stamp(const struct config *config, const struct environment *environment)
{
    char *path = find_plugin(config, environment->spec.name);
    const uint64_t stamps[] = {file_stamp(path), file_stamp(environment_file(environment))};
    free(path);
    return hash_bytes(0, stamps, sizeof stamps);
}

/* A file may be a symlink, and change at either end. */
static void add_dirs_of(const char *path, struct strv *dirs)
{
    if (!path)
        return;
    char *target = realpath(path, NULL);
    strv_adopt(dirs, file_dirname(path));
    if (target)
        strv_adopt(dirs, file_dirname(target));
    free(target);
}

void policy_add_dirs(const struct config *config, const struct environment *environment,
                     struct strv *dirs)
{
    char *path = find_plugin(config, environment->spec.name);
    add_dirs_of(path, dirs);
    add_dirs_of(environment_file(environment), dirs);
    free(path);
}

struct policy *policy_hold(struct policy *policy)
{
    policy->users++;
    return policy;
}

void policy_release(struct policy *policy)
{
    if (!policy || --policy->users)
        return;
    instance_destroy(&policy->instance);
    plugin_close(&policy->plugin);
    free(policy);
}
