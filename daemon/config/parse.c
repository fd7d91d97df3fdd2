#include "daemon/config/parse.h"

#include "base/file.h"
#include "daemon/config/environment.h"
#include "daemon/config/rule.h"

#define LOG_LEVELS NAMES("error", "warning", "info", "debug")

enum { LONGEST_POLL_US = 10000 };

static bool parse_limits(struct config *config, const struct node *map, struct err *err)
{
    struct log_limits *stream = &config->stream_limits;
    return field_keys(map, "\"limits\"",
                      NAMES("jobs", "jobs_per_user", "header_size", "line_length", "tensor_size",
                            "stall", "drain", "poll_us"),
                      err) &&
           field_quantity(map, "jobs", QUANTITY_COUNT, 1, &config->most_jobs, err) &&
           field_quantity(map, "jobs_per_user", QUANTITY_COUNT, 1, &config->most_jobs_per_user,
                          err) &&
           field_quantity(map, "header_size", QUANTITY_BYTES, 64, &stream->header_size, err) &&
           field_quantity(map, "line_length", QUANTITY_BYTES, 64, &stream->line_length, err) &&
           field_quantity(map, "tensor_size", QUANTITY_BYTES, 8, &stream->tensor_size, err) &&
           field_quantity(map, "stall", QUANTITY_MILLIS, 1, &config->stall_ms, err) &&
           field_quantity(map, "drain", QUANTITY_MILLIS, 1, &config->drain_ms, err) &&
           field_quantity(map, "poll_us", QUANTITY_COUNT, 0, &config->poll_micros, err) &&
           (config->poll_micros <= LONGEST_POLL_US ||
            FAIL_AT(err, node_get(map, "poll_us")->mark,
                    "\"poll_us\" must be from 0, which turns polling off, to %d", LONGEST_POLL_US));
}

static bool parse_records(struct config *config, const struct node *map,
                          const struct settings *settings, struct err *err)
{
    struct record_settings *records = &config->records;
    if (node_is_null(map))
        return true;
    int keep = KEEP_FAILURES;
    records->most_bytes = 1U << 30;
    records->most_age_ms = 30ULL * 24 * 3600 * 1000;
    if (!field_keys(map, "\"records\"", NAMES("dir", "keep", "max_size", "max_age"), err) ||
        !field_path(map, "dir", config->base_dir, &records->dir, err) ||
        !field_choice(map, "keep", NAMES("none", "failures", "all"), &keep, err) ||
        !field_quantity(map, "max_size", QUANTITY_BYTES, 1, &records->most_bytes, err) ||
        !field_quantity(map, "max_age", QUANTITY_MILLIS, 1, &records->most_age_ms, err))
        return false;
    records->keep = (enum keep)keep;
    return records->dir || keep == KEEP_NONE || settings->record ||
           FAIL_AT(err, map->mark, "\"records\" needs a \"dir\" to keep them in");
}

static bool parse_plugins(struct config *config, const struct node *root, struct err *err)
{
    struct strv dirs = {0};
    bool ok = field_texts(root, "plugins", &dirs, err);
    for (size_t i = 0; i < dirs.count; i++)
        strv_adopt(&config->plugin_dirs, field_resolve(config->base_dir, dirs.items[i]));
    if (dirs.count)
        config->plugins_mark = node_get(root, "plugins")->mark;
    strv_free(&dirs);
    return ok;
}

static bool parse_root(struct config *config, const struct node *root,
                       const struct settings *settings, struct err *err)
{
    return field_keys(root, "the config",
                      NAMES("environments", "jobs", "dir", "plugins", "records", "limits",
                            "pipe_users", "log"),
                      err) &&
           field_path(root, "dir", config->base_dir, &config->dir, err) &&
           field_choice(root, "log", LOG_LEVELS, &config->log_level, err) &&
           parse_plugins(config, root, err) &&
           users_parse(&config->pipe_users, root, "pipe_users", err) &&
           parse_limits(config, node_get(root, "limits"), err) &&
           parse_records(config, node_get(root, "records"), settings, err) &&
           environments_parse(config, node_get(root, "environments"), err) &&
           rules_parse(config, root, err);
}

static bool apply_log_level(struct config *config, const char *name, struct err *err)
{
    const char *const *levels = LOG_LEVELS;
    for (config->log_level = 0; levels[config->log_level]; config->log_level++)
        if (!strcmp(name, levels[config->log_level]))
            return true;
    return FAIL(err, "unknown log level \"%s\"%s", name, text_hint(name, levels).text);
}

static bool apply_settings(struct config *config, const struct settings *settings, struct err *err)
{
    if (settings->dir) {
        free(config->dir);
        config->dir = file_resolve(NULL, settings->dir);
    }
    if (settings->record) {
        free(config->records.dir);
        config->records.dir = file_resolve(NULL, settings->record);
        config->records.keep = KEEP_ALL;
    }
    if (settings->log_level && !apply_log_level(config, settings->log_level, err))
        return false;
    if (!settings->environments.count) {
        for (size_t i = 0; i < config->environment_count; i++) {
            if (config->environments[i].is_implicit)
                continue;
            if (!environment_override(&config->environments[i], settings, err))
                return false;
            config->environments[i].spec.is_for_all = settings->policy;
        }
        return true;
    }
    if (!rules_send_all_to(config, &settings->environments, err))
        return false;
    const struct route *route = &config->rules[0].route;
    for (size_t i = 0; i < route->count; i++)
        if (!environment_override(route->environments[i], settings, err))
            return false;
    return true;
}

struct config *config_parse(const char *text, size_t size, const struct settings *settings,
                            struct err *err)
{
    struct config *config = mem_alloc(sizeof *config);
    char *dir = file_dirname(settings->config ? settings->config : "");
    *config = (struct config){.path = mem_string(settings->config),
                              .base_dir = file_resolve(NULL, dir),
                              .log_level = -1,
                              .records = {.most_bytes = UNLIMITED, .most_age_ms = UNLIMITED},
                              .stream_limits = LOG_DEFAULT_LIMITS,
                              .most_jobs = 8192,
                              .most_jobs_per_user = 4096,
                              .stall_ms = 30000,
                              .drain_ms = 60000,
                              .poll_micros = 200};
    free(dir);
    for (size_t i = 0; i < settings->plugin_dirs.count; i++)
        strv_adopt(&config->plugin_dirs, file_resolve(NULL, settings->plugin_dirs.items[i]));

    struct yaml_tree tree;
    bool ok = yaml_tree_parse(&tree, text, size, settings->most_config_depth, err) &&
              parse_root(config, tree.root, settings, err);
    yaml_tree_free(&tree);
    if (!ok)
        err_set(err, "%s:%s", config->path ? config->path : "", err->text);
    if (ok && apply_settings(config, settings, err))
        return config;
    config_free(config);
    return NULL;
}

struct config *config_hold(struct config *config)
{
    config->users++;
    return config;
}

void config_release(struct config *config)
{
    if (!config || --config->users)
        return;
    config->unload(config);
    config_free(config);
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < config->environment_count; i++)
        environment_free(&config->environments[i]);
    free(config->environments);
    environment_free(&config->unmatched);
    rules_free(config);
    free(config->pipe_users.uids);
    strv_free(&config->plugin_dirs);
    free(config->records.dir);
    free(config->dir);
    free(config->base_dir);
    free(config->path);
    free(config);
}

void config_locate(const struct config *config, struct mark mark, struct err *err)
{
    if (mark.line)
        err_prefix(err, "%s:%u:%u", config->path, mark.line, mark.column);
}
