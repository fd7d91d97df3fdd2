#include "base/file.h"
#include "base/flags.h"
#include "base/text.h"
#include "daemon/loop/log.h"
#include "daemon/loop/metrics.h"
#include "daemon/loop/systemd.h"
#include "daemon/policy/setup.h"
#include "daemon/policy/worker.h"
#include "daemon/server/server.h"
#include "kinds/kind.h"

#include <fcntl.h>
#include <signal.h>

static const char usage[] =
    "usage: ccgymd [--dir DIR] [--check] [SETTINGS]\n"
    "\n"
    "Answers compilers' optimisation questions with a policy. SIGHUP reloads the config, and\n"
    "SIGTERM stops the daemon once its running jobs have finished.\n"
    "\n"
    "  --dir DIR              where ccgym.sock and pipes/ go\n"
    "  --check                load the config and its policies, report, and exit\n"
    "  --log-level LEVEL      error, warning, info or debug\n"
    "  --max-config-size SIZE, --max-config-depth N\n"
    "                         limits on the config itself (1M and 32)\n"
    "  --owner-fd N           be private: send a byte to this socket when ready, and when it\n"
    "                         closes, stop and remove DIR\n"
    "\n";

struct options {
    struct settings settings;
    bool check, worker;
    int owner;
};

static bool parse(char **args, struct options *options, struct err *err)
{
    struct settings *settings = &options->settings;
    const char *size = "1M", *depth = "32", *owner = NULL;
    const struct flag flags[] = {{"--dir", .value = &settings->dir},
                                 {"--check", .present = &options->check},
                                 {"--config", .value = &settings->config},
                                 {"--env", .values = &settings->environments},
                                 {"--policy", .value = &settings->policy},
                                 {"--seed", .value = &settings->seed},
                                 {"--record", .value = &settings->record},
                                 {"--plugins", .values = &settings->plugin_dirs},
                                 {"--log-level", .value = &settings->log_level},
                                 {"--max-config-size", .value = &size},
                                 {"--max-config-depth", .value = &depth},
                                 {"--owner-fd", .value = &owner},
                                 {"--worker", .present = &options->worker},
                                 {0}};
    struct command_line line = {
        .usage = kind_usage(usage), .flags = flags, .stop_at_operand = true};
    uint64_t number = 0;
    if (!flags_parse(&line, args, err))
        return false;
    if (line.command)
        return FAIL(err, "unexpected argument \"%s\" (a config goes after --config)",
                    *line.command);
    if (!text_to_bytes(size, &settings->most_config_size))
        return FAIL(err, "--max-config-size takes a size such as 4M, not \"%s\"", size);
    if (!text_to_count(depth, &settings->most_config_depth) || settings->most_config_depth > 1000)
        return FAIL(err, "--max-config-depth takes a number up to 1000, not \"%s\"", depth);
    if (owner && (!text_to_count(owner, &number) || number > INT32_MAX ||
                  fcntl((int)number, F_SETFD, FD_CLOEXEC) < 0))
        return FAIL(err, "--owner-fd takes an open descriptor, not \"%s\"", owner);
    options->owner = owner ? (int)number : -1;
    return true;
}

static bool run(const struct options *options, struct err *err)
{
    struct config *config = setup_load(&options->settings, err);
    if (!config)
        return false;
    setup_install(config);
    bool ok = true;
    if (options->check) {
        char *name = text_escaped(config->path ? config->path : "the default config");
        size_t count = 0;
        for (size_t i = 0; i < config->environment_count; i++)
            count += !config->environments[i].is_implicit;
        printf("%s is valid: %zu environment%s, %zu rule%s\n", name, count, text_plural(count),
               config->rule_count, text_plural(config->rule_count));
        free(name);
    } else {
        ok = server_run(&options->settings, options->owner, err);
    }
    setup_install(NULL);
    metrics_free_all();
    return ok;
}

int main(int count, char **args)
{
    struct options options = {0};
    struct err err;
    int status = 0;
    file_fill_stdio();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL); /* if it were inherited as ignored, a worker's exit would be lost */
    systemd_open();
    if (count < 1 || !parse(args + 1, &options, &err)) {
        status = 2;
    } else if (options.worker) {
        return worker_main();
    } else {
        log_open(options.owner >= 0 ? CCGYM_LOG_WARNING : CCGYM_LOG_INFO);
        status = !run(&options, &err);
    }
    if (status && count)
        log_error("%s", err.text);
    strv_free(&options.settings.environments);
    strv_free(&options.settings.plugin_dirs);
    return status;
}
