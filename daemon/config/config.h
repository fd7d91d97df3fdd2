/* The config: what the YAML file and the command line say. docs/config.md is the reference. */
#pragma once

#include "daemon/config/users.h"
#include "proto/job_message.h"
#include "proto/log_reader.h"

struct policy_spec {
    char *name; /* a built-in, a plugin's name, or the absolute path of a plugin */
    struct mark mark;
    uint64_t seed;
    enum { ISOLATE_UNLESS_SHIPPED, ISOLATE_NEVER, ISOLATE_ALWAYS } isolation;
    bool is_for_all; /* --policy gave it to every environment, whatever their kinds */
    struct ccgym_option *options;
    struct mark *option_marks;
    size_t option_count;
};

struct environment {
    char *name;
    const struct kind *kind;
    struct policy_spec spec;
    enum reward reward;
    bool is_implicit; /* neither the config nor the command line names it */
    uint64_t most_decisions, deadline_ms;
    double growth;               /* negative if the config does not say; 0 for no limit */
    uint64_t llvm;               /* the version to assume of a bare compiler, or 0 */
    struct users trusted_agents; /* whose agents get every user's jobs */

    /* Set once the config is in use. */
    struct policy *policy;
    uint64_t policy_stamp; /* of the files from which a policy was last tried */
    struct metrics *metrics;
};

enum match_key { MATCH_COMPILER, MATCH_SOURCE, MATCH_ARGS, MATCH_CWD, MATCH_PIPE, MATCH_KEY_COUNT };

/* At most one environment of each kind. */
struct route {
    struct environment *environments[JOB_MOST_PAIRS];
    size_t count;
    bool follows_policies; /* those that want jobs take the place of these */
};

struct rule {
    struct strv patterns[MATCH_KEY_COUNT]; /* an empty list is no condition */
    struct users users;
    struct route route;
};

enum keep { KEEP_NONE, KEEP_FAILURES, KEEP_ALL };

struct record_settings {
    char *dir;
    enum keep keep;
    uint64_t most_bytes, most_age_ms;
};

struct config {
    char *path;     /* as it was given, or NULL without a file */
    char *base_dir; /* from which its relative paths start */
    char *dir;
    int log_level; /* an enum ccgym_log_level */
    struct strv plugin_dirs;
    struct mark plugins_mark;
    struct users pipe_users;
    struct record_settings records;
    struct log_limits stream_limits;
    uint64_t most_jobs, most_jobs_per_user, stall_ms, drain_ms, poll_micros;

    struct environment *environments;
    size_t environment_count;
    struct rule *rules;
    size_t rule_count;
    struct environment unmatched; /* answers a bare compiler that no rule claims */

    /* Set once the config is in use. */
    uint64_t digest; /* of its text, the daemon, and the environments that the command line chose */
    struct store *store;                   /* NULL if nothing is recorded */
    void (*unload)(struct config *config); /* undoes that, before it is freed */
    unsigned users;
};

/* What the command line says. It overrides the file. */
struct settings {
    const char *config, *dir, *policy, *seed, *record, *log_level;
    struct strv environments, plugin_dirs;
    uint64_t most_config_size, most_config_depth;
};
