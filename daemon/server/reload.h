/* Live reload. A config is read again when asked, and a policy when its plugin or file changes.
 * Loading runs on another thread, and whatever fails to load leaves the old one serving. */
#pragma once

#include "daemon/config/config.h"

/* `settings` outlives the loop. `reloaded` is told each time that a reload of the config ends. */
void reload_open(const struct settings *settings, void (*reloaded)(void));
void reload_config(void);
/* Why the last attempt to load the config or a policy failed, or NULL if all is current. */
const char *reload_problem(void);
void reload_close(void);
