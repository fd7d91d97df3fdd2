#include "daemon/loop/peer.h"

#include "base/file.h"
#include "base/list.h"
#include "base/sock.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_HELD = 256 << 20 };

static void on_ready(uv_poll_t *poll, int status, int ready);

static bool is_closed(const struct peer *peer)
{
    return uv_is_closing((const uv_handle_t *)&peer->poll);
}

static void poll_for(struct peer *peer, int events)
{
    if (peer->polled != events)
        uv_poll_start(&peer->poll, peer->polled = events, on_ready);
}

static void count_held(struct peer *peer, size_t bytes)
{
    if (peer->held)
        *peer->held += bytes - peer->counted;
    peer->counted = bytes;
}

/* Returns whether there may be more to read. */
static bool receive(struct peer *peer)
{
    static char bytes[65536];
    ssize_t got = read(peer->fd, bytes, sizeof bytes);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return false;
    if (got <= 0) {
        peer->events->gone(peer->owner, NULL);
        return false;
    }
    buf_append(&peer->reader.input, bytes, (size_t)got);
    for (enum message_status status = MESSAGE_TAKEN; status == MESSAGE_TAKEN && !is_closed(peer);) {
        struct message message;
        struct err err;
        status = message_take(&peer->reader, &message, &err);
        if (status == MESSAGE_TAKEN)
            peer->events->message(peer->owner, &message);
        else if (status == MESSAGE_MALFORMED)
            peer->events->gone(peer->owner, err.text);
    }
    if (is_closed(peer))
        return false;
    count_held(peer, peer->reader.input.size);
    if (!peer->reader.input.size)
        buf_free(&peer->reader.input);
    else if (peer->held && *peer->held > MOST_HELD)
        peer->events->gone(peer->owner, "this user has more than 256M of unfinished messages");
    return !is_closed(peer);
}

static void on_ready(uv_poll_t *poll, int status, int ready)
{
    struct peer *peer = OWNER(poll, struct peer, poll);
    /* A peer that leaves bytes unread resets the connection, and libuv stops polling. What it said
     * before that still counts. */
    if (status < 0) {
        while (receive(peer))
            continue;
        if (!is_closed(peer))
            peer->events->gone(peer->owner, NULL);
        return;
    }
    if (ready & UV_WRITABLE)
        peer_flush(peer);
    if (ready & UV_READABLE)
        receive(peer);
}

struct peer *peer_open(int fd, size_t most_queued, const struct peer_events *events, void *owner)
{
    struct peer *peer = mem_alloc(sizeof *peer);
    *peer = (struct peer){
        .passing = -1, .fd = fd, .most_queued = most_queued, .events = events, .owner = owner};
    if (uv_poll_init(uv_default_loop(), &peer->poll, fd) < 0)
        abort(); /* only for want of kernel memory */
    poll_for(peer, UV_READABLE);
    return peer;
}

void peer_flush(struct peer *peer)
{
    if (is_closed(peer) || !peer->out.size)
        return;
    ssize_t sent = sock_send(peer->fd, peer->out.data, peer->out.size, peer->passing);
    if (sent > 0) {
        file_close(&peer->passing);
        buf_consume(&peer->out, (size_t)sent);
    }
    if ((sent < 0 && errno != EAGAIN && errno != EINTR) || peer->out.size > peer->most_queued) {
        shutdown(peer->fd, SHUT_RDWR); /* so that the next read reports it */
        buf_free(&peer->out);
    }
    poll_for(peer, UV_READABLE | (peer->out.size ? UV_WRITABLE : 0));
}

static void free_peer(uv_handle_t *poll)
{
    struct peer *peer = OWNER(poll, struct peer, poll);
    message_reader_free(&peer->reader);
    buf_free(&peer->out);
    free(peer);
}

void peer_close(struct peer *peer)
{
    count_held(peer, 0);
    uv_close((uv_handle_t *)&peer->poll, free_peer);
    file_close(&peer->passing);
    file_close(&peer->fd);
}
