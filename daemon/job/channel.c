#include "daemon/job/channel.h"

#include "daemon/job/version_search.h"
#include "daemon/loop/busy_poll.h"
#include "daemon/policy/setup.h"

#include <inttypes.h>
#include <unistd.h>
#include <uv.h>

/* Time for an evicted compiler to reach its next write. The next compiler waits in open(). */
enum { EVICTION_MS = 1000 };

enum state {
    READING,
    WAITING, /* for the answer to the reader's last observation */
    DEAF,
    CLOSED,
};

struct channel {
    struct pair pair;
    enum state state;
    uv_poll_t poll;
    uv_timer_t timer; /* the deadline, or the end of an eviction */
    int open_handles;

    struct log_reader reader;
    struct buf held;   /* bytes that came while waiting */
    struct seat *seat; /* NULL between streams */
    struct episode *episode;
    struct advice blind_advice;
    struct version_search *search;
    bool may_miss_hangup;
    uint64_t stuck_ms, offset_at_last_tick;

    const struct channel_events *events;
    void *owner;
};

static void on_readable(uv_poll_t *poll, int status, int ready);
static bool look(void *channel);

static void forget_stream(struct channel *channel)
{
    if (channel->search)
        version_search_cancel(channel->search);
    if (channel->seat)
        episode_stop_waiting(channel->episode);
    uv_timer_stop(&channel->timer);
    busy_poll_forget(channel);
    channel->search = NULL;
    channel->seat = NULL;
    channel->stuck_ms = 0;
}

static void forget_bytes(struct channel *channel)
{
    log_reader_reset(&channel->reader);
    buf_free(&channel->held);
}

static void fail(struct channel *channel, const char *cause)
{
    forget_stream(channel);
    uv_poll_stop(&channel->poll);
    channel->state = DEAF;
    channel->events->ended(channel->owner, cause, false);
}

static void fail_here(struct channel *channel, const char *cause)
{
    struct err err;
    err_set(&err, "at byte %" PRIu64 ": %s", channel->reader.offset, cause);
    fail(channel, err.text);
}

static void send_advice(struct channel *channel, struct advice advice)
{
    if (write(channel->pair.advice, advice.bytes, advice.size) < 0)
        fail_here(channel, "the compiler does not read its advice");
    else
        busy_poll_expect(look, channel);
}

static void consume(struct channel *channel, const char *bytes, size_t size);

static void resume(struct channel *channel)
{
    if (channel->state != READING || !channel->held.size)
        return;
    struct buf held = channel->held;
    channel->held = (struct buf){0};
    uv_poll_start(&channel->poll, UV_READABLE, on_readable);
    consume(channel, held.data, held.size);
    buf_free(&held);
}

static void on_answered(void *owner, struct advice advice)
{
    struct channel *channel = owner;
    uv_timer_stop(&channel->timer);
    channel->state = READING;
    send_advice(channel, advice);
    resume(channel);
}

static void on_deadline(uv_timer_t *timer)
{
    struct channel *channel = OWNER(timer, struct channel, timer);
    on_answered(channel, episode_expire(channel->episode));
}

static void ask(struct channel *channel)
{
    struct advice advice;
    if (episode_observe(channel->episode, &channel->reader, &advice)) {
        send_advice(channel, advice);
        return;
    }
    channel->state = WAITING;
    uv_timer_start(&channel->timer, on_deadline, channel->seat->deadline_ms, 0);
}

static void on_version_found(void *owner, unsigned llvm)
{
    struct channel *channel = owner;
    channel->search = NULL;
    channel->seat->job->llvm = llvm;
    channel->state = READING;
    ask(channel);
    resume(channel);
}

static void take_observation(struct channel *channel)
{
    if (!channel->seat->job->is_bare ||
        !episode_wants_version(channel->episode, channel->reader.tensors.data)) {
        ask(channel);
        return;
    }
    channel->state = WAITING;
    channel->search = version_search(&channel->pair.observations_file, on_version_found, channel);
}

static void take_header(struct channel *channel)
{
    const struct log_header *header = &channel->reader.header;
    if (channel->seat) {
        forget_stream(channel);
        channel->events->ended(channel->owner, NULL, false);
    }
    /* Whatever is there was meant for a compiler that died. */
    pair_discard_advice(&channel->pair);
    struct err err;
    const struct kind *kind = kind_of(header, &err);
    struct seat *seat = kind ? channel->events->started(channel->owner, kind, &err) : NULL;
    if (!seat ||
        !(channel->episode = episode_open(seat, kind, header, on_answered, channel, &err))) {
        fail_here(channel, err.text);
        return;
    }
    channel->seat = seat;
    channel->blind_advice = episode_blind_advice(channel->episode);
}

static void consume(struct channel *channel, const char *bytes, size_t size)
{
    struct log_reader *reader = &channel->reader;
    /* A header in place of waiting for advice: that compiler died, and this is the next. */
    if (channel->state == WAITING && log_starts_header(bytes, size)) {
        forget_stream(channel);
        channel->state = READING;
        channel->events->ended(channel->owner, NULL, false);
    }
    if (!reader->offset) {
        reader->limits = setup_current()->stream_limits;
        if (channel->events->woken)
            channel->events->woken(channel->owner);
    }
    while (size && channel->state == READING) {
        struct err err;
        enum log_event_type event = log_reader_next(reader, &bytes, &size, &err);
        if (event == LOG_BROKEN)
            fail(channel, err.text);
        else if (event == LOG_HEADER)
            take_header(channel);
        else if (event == LOG_OBSERVATION && channel->seat && !log_starts_header(bytes, size))
            take_observation(channel);
        else if (event == LOG_OUTCOME && channel->seat && reader->header.score.count)
            episode_reward(channel->episode,
                           ccgym_value(&reader->header.score, reader->tensors.data, 0));
    }
    if (size && channel->state == WAITING) {
        buf_append(&channel->held, bytes, size);
        uv_poll_stop(&channel->poll);
    }
}

static void on_eviction_over(uv_timer_t *timer);

static void listen_again(struct channel *channel)
{
    uv_poll_stop(&channel->poll);
    if (!pair_listen_again(&channel->pair)) {
        channel->state = DEAF;
        uv_timer_start(&channel->timer, on_eviction_over, EVICTION_MS, 0);
        return;
    }
    channel->state = READING;
    /* Polling never reports the end of a writer that came and went just before that. */
    channel->may_miss_hangup = true;
    uv_poll_start(&channel->poll, UV_READABLE, on_readable);
}

static void take_end(struct channel *channel)
{
    struct err err;
    bool had_bytes = channel->reader.offset, ok = log_reader_at_boundary(&channel->reader, &err);
    bool is_unread = pair_unread_advice(&channel->pair);
    if (ok && had_bytes && (is_unread || channel->state == WAITING))
        ok = FAIL(&err, "at byte %" PRIu64 ": the compiler left without reading its advice",
                  channel->reader.offset);
    if (is_unread)
        pair_discard_orphaned_advice(&channel->pair);
    forget_stream(channel);
    forget_bytes(channel);
    channel->blind_advice = episode_blind_advice(NULL);
    listen_again(channel);
    if (had_bytes)
        channel->events->ended(channel->owner, ok ? NULL : err.text, true);
}

static bool is_listening(const struct channel *channel)
{
    return uv_is_active((const uv_handle_t *)&channel->poll);
}

/* Returns what read() did. */
static ssize_t read_some(struct channel *channel)
{
    static char bytes[65536];
    ssize_t got = read(channel->pair.observations, bytes, sizeof bytes);
    if (got > 0)
        consume(channel, bytes, (size_t)got);
    else if (got == 0)
        take_end(channel);
    return got;
}

static bool look(void *channel)
{
    return is_listening(channel) && read_some(channel) >= 0;
}

static void on_readable(uv_poll_t *poll, int status, int ready)
{
    (void)status;
    (void)ready;
    struct channel *channel = OWNER(poll, struct channel, poll);
    bool looks_twice = channel->may_miss_hangup;
    if (read_some(channel) > 0 && looks_twice && is_listening(channel) && read_some(channel) < 0)
        channel->may_miss_hangup = false;
}

struct channel *channel_open(const struct pair *pair, const struct channel_events *events,
                             void *owner)
{
    struct channel *channel = mem_alloc(sizeof *channel);
    *channel = (struct channel){.pair = *pair,
                                .open_handles = 2,
                                .blind_advice = episode_blind_advice(NULL),
                                .may_miss_hangup = true,
                                .events = events,
                                .owner = owner};
    if (uv_poll_init(uv_default_loop(), &channel->poll, pair->observations) < 0)
        abort(); /* only for want of kernel memory */
    uv_timer_init(uv_default_loop(), &channel->timer);
    channel->poll.data = channel->timer.data = channel;
    uv_poll_start(&channel->poll, UV_READABLE, on_readable);
    return channel;
}

const struct pair *channel_pair(const struct channel *channel)
{
    return &channel->pair;
}

bool channel_is_in_use(const struct channel *channel)
{
    return channel->reader.offset || channel->state == DEAF;
}

bool channel_catch_up(struct channel *channel)
{
    ssize_t got = 1;
    for (int i = 0; i < 32 && got > 0 && is_listening(channel); i++)
        got = read_some(channel);
    return got != 0;
}

void channel_tick(struct channel *channel, uint64_t elapsed_ms)
{
    struct err err;
    bool has_moved = channel->reader.offset != channel->offset_at_last_tick;
    bool is_cut = !log_reader_at_boundary(&channel->reader, &err);
    channel->offset_at_last_tick = channel->reader.offset;
    if (has_moved || channel->state != READING || !(is_cut || pair_unread_advice(&channel->pair))) {
        channel->stuck_ms = 0;
        return;
    }
    channel->stuck_ms += elapsed_ms;
    if (channel->stuck_ms >= setup_current()->stall_ms)
        fail_here(channel, is_cut ? "the stream has stopped inside a record for limits.stall"
                                  : "the compiler has not read its advice for limits.stall");
}

static void on_eviction_over(uv_timer_t *timer)
{
    struct channel *channel = OWNER(timer, struct channel, timer);
    pair_discard_advice(&channel->pair);
    forget_bytes(channel);
    listen_again(channel);
}

void channel_evict(struct channel *channel)
{
    forget_stream(channel);
    uv_poll_stop(&channel->poll);
    channel->state = DEAF;
    pair_evict(&channel->pair, channel->blind_advice.bytes, channel->blind_advice.size);
    uv_timer_start(&channel->timer, on_eviction_over, EVICTION_MS, 0);
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct channel *channel = handle->data;
    if (--channel->open_handles)
        return;
    forget_bytes(channel);
    free(channel);
}

void channel_close(struct channel *channel)
{
    char byte;
    forget_stream(channel);
    channel->state = CLOSED;
    uv_close((uv_handle_t *)&channel->poll, on_handle_closed);
    uv_close((uv_handle_t *)&channel->timer, on_handle_closed);
    if (read(channel->pair.observations, &byte, 1) != 0)
        pair_evict(&channel->pair, channel->blind_advice.bytes, channel->blind_advice.size);
    pair_close(&channel->pair);
}
