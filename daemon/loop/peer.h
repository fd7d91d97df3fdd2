/* One end of a socket that carries messages, on the loop. */
#pragma once

#include "proto/message.h"

#include <uv.h>

struct peer_events {
    void (*message)(void *owner, const struct message *message);
    /* The other end hung up (`cause` is NULL) or broke the protocol. The owner closes the peer. */
    void (*gone)(void *owner, const char *cause);
};

struct peer {
    struct buf out; /* add messages here, then flush */
    int passing;    /* a descriptor to send with them and close, or -1 */
    size_t *held;   /* if set, counts the bytes of unfinished messages across a user's peers */

    /* Private. */
    uv_poll_t poll;
    int fd, polled;
    size_t most_queued, counted;
    struct message_reader reader;
    const struct peer_events *events;
    void *owner;
};

/* Takes over a non-blocking socket. A peer that lets more than `most_queued` bytes wait is gone. */
struct peer *peer_open(int fd, size_t most_queued, const struct peer_events *events, void *owner);
/* Raises no event itself, whatever goes wrong. */
void peer_flush(struct peer *peer);
/* May be called from an event. None follows. */
void peer_close(struct peer *peer);
