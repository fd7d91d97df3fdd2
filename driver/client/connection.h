/* A client's connection to the daemon. No call waits for ever: a daemon that is stopped, or silent
 * for $CCGYM_TIMEOUT, counts as lost. Every error is a whole sentence about the daemon. */
#pragma once

#include "proto/job_message.h"
#include "proto/message.h"

#include <sys/types.h>

/* How often connection_tick should be called while waiting for something else. */
enum { CONNECTION_TICK_MS = 200 };

struct connection {
    int fd;
    struct buf out; /* add messages here, then send */
    int passed;     /* the last descriptor that came with a message, or -1 */

    /* Private. */
    struct message_reader reader;
    json_t *granted; /* which the grant points into */
    pid_t pid;
    uint64_t patience_ms, silent_ms;
};

/* With a NULL `dir`, it goes by the environment. Close it whether or not this succeeds. */
bool connection_open(struct connection *connection, const char *dir, struct err *err);
void connection_close(struct connection *connection);
bool connection_send(struct connection *connection, struct err *err);

enum arrival { ARRIVED, NOTHING_YET, LOST };

/* Does not wait. PONG is never returned. */
enum arrival connection_take(struct connection *connection, struct message *message,
                             struct err *err);
/* Pings the daemon, and fails if it has been silent for too many ticks. */
bool connection_tick(struct connection *connection, struct err *err);
/* Sends what is queued, and waits for the next message. */
bool connection_await(struct connection *connection, struct message *message, struct err *err);

/* The same for the GRANT that answers a JOB. The grant lasts until the connection is closed. */
bool connection_expect_grant(struct connection *connection, struct job_grant *grant,
                             struct err *err);

/* Connects, and returns the daemon's STATUS, or NULL. */
json_t *connection_status(const char *dir, struct err *err);
