/* One job's record, as a transaction: labelled artifacts go in, and it is then committed or
 * cancelled. Nothing here blocks or fails. Small records stay in memory until they are committed,
 * and the rest is written on other threads. */
#pragma once

#include "daemon/config/config.h"

struct record;

/* NULL if the config records nothing, or recording is off. */
struct record *record_open(struct config *config, uint64_t job, uid_t uid);
/* The label must be a plain file name. Bytes under the same label add up. */
void record_append(struct record *record, const char *label, const void *bytes, size_t size);

/* Told the record's path, or NULL if it could not be kept. */
struct record_listener {
    void (*kept)(struct record_listener *listener, const char *path);
    struct record *record; /* set while it waits */
};

/* Both end the record. `failure` goes to the log with the path, and makes the commit durable.
 * It and `listener` may be NULL. */
void record_commit(struct record *record, const char *failure, struct record_listener *listener);
void record_cancel(struct record *record);
void record_stop_listening(struct record_listener *listener);

/* Prunes the config's store on another thread. */
void record_prune(struct config *config);
