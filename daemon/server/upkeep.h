/* Puts back what is deleted from the daemon's directory, as by a cleaner of temporary files. It
 * waits on inotify, so an idle daemon stays asleep. */
#pragma once

#include "daemon/loop/rundir.h"

/* `rundir` outlives the module. `displaced` is called if another daemon has taken the directory. */
void upkeep_open(struct rundir *rundir, void (*displaced)(void));
/* Looks at the directory now. */
void upkeep_check(void);
void upkeep_close(void);
