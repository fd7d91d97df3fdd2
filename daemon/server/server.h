/* The daemon's life: it starts, serves, reloads on SIGHUP, and drains on SIGTERM or SIGINT. */
#pragma once

#include "daemon/config/config.h"

/* Serves with the installed config until it has drained. `owner` is a socket or -1. It gets one
 * byte once the daemon is ready, and when it closes the daemon drains and removes its directory. */
bool server_run(const struct settings *settings, int owner, struct err *err);
