/* The records' directory. Every call blocks, and may be made from any thread.
 *
 * A record grows in a hidden staging directory, and one rename commits it. A daemon holds a lock on
 * its staging directory, so the next one can tell which were left by a daemon that was killed. */
#pragma once

#include "daemon/config/config.h"

#include <pthread.h>
#include <stdatomic.h>

struct store {
    struct record_settings settings; /* whose `dir` belongs to the config */
    atomic_bool is_off;              /* after an I/O error, until the next reload */

    /* Private. */
    int dir, staging;
    char *staging_name;
    pthread_mutex_t pruning;
    uint64_t used; /* under that lock */
};

/* A store that cannot be opened is off, and the log says why. */
struct store *store_open(const struct record_settings *settings);
void store_close(struct store *store);

/* A draft is named by its job. After a failure the store is off, and the log says why. */
bool store_append(struct store *store, uint64_t job, const char *label, const struct buf *bytes);
/* Lets `uid` read the record, and returns its path, or NULL. A durable one survives a power cut. */
char *store_commit(struct store *store, uint64_t job, uid_t uid, bool durable);
void store_cancel(struct store *store, uint64_t job);
/* Removes the records that are past the age limit, and the oldest while past the size limit. */
void store_prune(struct store *store);
