/* A daemon of this process's own, in a temporary directory. It stops when this process does,
 * however that comes about. */
#pragma once

#include "base/flags.h"

#include <sys/types.h>

/* What the command line says of it. */
struct daemon_settings {
    const char *config, *policy, *seed, *record, *log_level;
    struct strv environments, plugins;
};

/* Rows for a table of flags. */
#define DAEMON_FLAGS(settings)                                                                     \
    {"--config", .value = &(settings).config}, {"--env", .values = &(settings).environments},      \
        {"--policy", .value = &(settings).policy}, {"--seed", .value = &(settings).seed},          \
        {"--record", .value = &(settings).record}, {"--plugins", .values = &(settings).plugins},   \
    {                                                                                              \
        "--log-level", .value = &(settings).log_level                                              \
    }

struct private_daemon {
    pid_t pid;
    int leash;
    char *dir;
    char *variable;       /* "CCGYM_DIR=...", for its clients */
    bool is_unresponsive; /* set it, and stopping does not wait */
};

/* If the daemon refuses its settings, it has said why itself, and the error is empty. */
bool private_start(struct private_daemon *daemon, const struct daemon_settings *settings,
                   struct err *err);
/* Returns once its records are written and its directory is gone. */
void private_stop(struct private_daemon *daemon);
void daemon_settings_free(struct daemon_settings *settings);
