/* A pair on the loop. It reads one stream after another, hands each to an episode, and writes the
 * advice back.
 *
 * A stream fails if the reader rejects it, if it stops inside a record, or if it does not read its
 * advice. The channel then stays deaf until its owner evicts the writer or closes it. */
#pragma once

#include "daemon/job/episode.h"
#include "daemon/job/pair.h"

struct channel;

struct channel_events {
    /* A header has come. Returns whose episode it starts, or NULL to fail the stream. */
    struct seat *(*started)(void *owner, const struct kind *kind, struct err *err);
    /* The stream is over, and the channel no longer uses the seat. `failure` is NULL if it ended
     * well. A failure can come without a start. The owner may evict here, but not close. */
    void (*ended)(void *owner, const char *failure, bool writer_left);
    /* Optional: a writer's first bytes have come, so the channel needs ticks. */
    void (*woken)(void *owner);
};

/* Takes over an open pair. */
struct channel *channel_open(const struct pair *pair, const struct channel_events *events,
                             void *owner);
const struct pair *channel_pair(const struct channel *channel);
/* Whether it has bytes from a writer that has yet to leave. */
bool channel_is_in_use(const struct channel *channel);
/* Whether a compiler has the pair open. Reads what it has sent, and so may raise events. */
bool channel_catch_up(struct channel *channel);
/* Says that time has passed. A stream fails once it has been stuck for limits.stall. */
void channel_tick(struct channel *channel, uint64_t elapsed_ms);
/* Throws the writer out, and listens again a little later. */
void channel_evict(struct channel *channel);
/* Evicts a writer that is still there. No event follows. */
void channel_close(struct channel *channel);
