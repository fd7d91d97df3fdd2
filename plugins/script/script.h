/* An environment's Lua file and its settings, which all of its episodes share. */
#pragma once

#include "base/list.h"
#include "base/strv.h"
#include "sandbox.h"

#include <pthread.h>

struct script {
    /* These do not change after `create`. */
    const struct ccgym_host *host;
    struct budget budget;
    uint64_t seed;
    char *name; /* as Lua wants a file's: with an @ before it */
    char *text;
    size_t size;
    struct ccgym_option *options;
    size_t option_count;

    struct list ended;      /* runners whose threads are not yet joined; for the host's thread */
    atomic_bool is_closing; /* `destroy` is waiting for them */
    pthread_mutex_t lock;   /* guards `unknown` */
    struct strv unknown;    /* names that the script was warned about */
};
