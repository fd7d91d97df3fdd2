/* A temporary folder, and the compilers that work in it. However this process ends, the compilers
 * are killed and the folder is removed. A compiler that lost its host would spin for ever. */
#pragma once

#include "base/err.h"

#include <sys/types.h>

struct scratch {
    char *dir;

    /* Private. */
    pid_t janitor;
    int pipe;
};

/* Before any thread starts. Close it whether or not this succeeds. */
bool scratch_open(struct scratch *scratch, struct err *err);
/* Any thread may say that a process group has started, and must then say when it has gone. */
void scratch_note_group(const struct scratch *scratch, pid_t group, bool is_running);
void scratch_close(struct scratch *scratch);
