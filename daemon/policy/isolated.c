#include "daemon/policy/isolated.h"

#include "base/list.h"
#include "daemon/loop/log.h"
#include "daemon/loop/peer.h"
#include "daemon/policy/builtin.h"
#include "daemon/policy/ticket.h"
#include "proto/policy_message.h"

#include <signal.h>

enum { MOST_QUEUED = 64 << 20, LEAST_PATIENCE_MS = 1000, EXIT_GRACE_MS = 2000 };

/* One worker's life, which goes on past the policy's until it has been reaped. */
struct shift {
    struct worker worker;
    struct peer *peer;
    uv_timer_t timer;
    uv_work_t reaping;
    uint64_t sent, handled_at_last_look;
    char *environment;
    bool died;
    struct err how;
};

struct isolated {
    int plugin;
    char *environment;
    struct buf attach;
    uint64_t patience_ms, last_number;
    struct shift *shift;
    struct list episodes;
};

struct proxy {
    struct list link;
    struct isolated *isolated;
    const struct ccgym_episode *episode;
    uint64_t number, ticket; /* the ticket is 0 once it has been answered */
    struct buf question;     /* the last OBSERVATION, to put to a new worker */
    char *failure;
};

static void free_shift(uv_handle_t *timer)
{
    struct shift *shift = OWNER(timer, struct shift, timer);
    free(shift->environment);
    free(shift);
}

static void reap(uv_work_t *work)
{
    struct shift *shift = OWNER(work, struct shift, reaping);
    worker_stop(&shift->worker, EXIT_GRACE_MS, &shift->how);
}

static void on_reaped(uv_work_t *work, int status)
{
    (void)status;
    struct shift *shift = OWNER(work, struct shift, reaping);
    if (shift->died)
        log_warning("environment \"%s\": its plugin's process %s, and is restarted as needed",
                    shift->environment, shift->how.text);
    uv_close((uv_handle_t *)&shift->timer, free_shift);
}

static void end_shift(struct isolated *isolated)
{
    struct shift *shift = isolated->shift;
    isolated->shift = NULL;
    uv_timer_stop(&shift->timer);
    peer_close(shift->peer);
    uv_queue_work(uv_default_loop(), &shift->reaping, reap, on_reaped);
}

static void fail_proxy(struct proxy *proxy, const char *cause)
{
    proxy->failure = mem_string(cause);
    if (proxy->ticket)
        ticket_host.give_up(proxy->ticket, cause);
}

static void send_begin(struct proxy *proxy);
static void send_question(struct proxy *proxy);

static void restart(struct isolated *isolated, const char *cause)
{
    /* With no episode to blame, trying them all again could go on for ever. */
    uint64_t culprit = isolated->shift->worker.progress->episode;
    end_shift(isolated);
    LIST_EACH (link, &isolated->episodes) {
        struct proxy *proxy = OWNER(link, struct proxy, link);
        if (proxy->failure)
            continue;
        if (!culprit || proxy->number == culprit) {
            fail_proxy(proxy, cause);
            continue;
        }
        send_begin(proxy);
        if (!proxy->failure && proxy->ticket)
            send_question(proxy);
    }
}

static void check_progress(uv_timer_t *timer)
{
    struct isolated *isolated = timer->data;
    struct shift *shift = isolated->shift;
    uint64_t handled = shift->worker.progress->handled;
    if (handled == shift->sent)
        return;
    if (handled != shift->handled_at_last_look) {
        shift->handled_at_last_look = handled;
        uv_timer_start(timer, check_progress, isolated->patience_ms, 0);
        return;
    }
    log_warning("environment \"%s\": its plugin hangs, and is restarted", isolated->environment);
    kill(shift->worker.pid, SIGKILL);
    restart(isolated, "its process hung");
}

/* Sends the one message that was just added to the peer's output. */
static void send_message(struct isolated *isolated)
{
    struct shift *shift = isolated->shift;
    shift->sent++;
    if (!uv_is_active((uv_handle_t *)&shift->timer)) {
        shift->handled_at_last_look = shift->worker.progress->handled;
        uv_timer_start(&shift->timer, check_progress,
                       shift->sent == 1 ? WORKER_START_MS : isolated->patience_ms, 0);
    }
    peer_flush(shift->peer);
}

static void settle(struct isolated *isolated, uint64_t ticket)
{
    LIST_EACH (link, &isolated->episodes)
        if (OWNER(link, struct proxy, link)->ticket == ticket)
            OWNER(link, struct proxy, link)->ticket = 0;
}

static void on_message(void *owner, const struct message *message)
{
    struct isolated *isolated = owner;
    struct policy_advice pair;
    if (message->type == MESSAGE_ADVICE) {
        for (size_t i = 0; policy_advice_read(&pair, message, i); i++) {
            settle(isolated, pair.ticket);
            ticket_host.answer(pair.ticket, pair.advice);
        }
    } else if (message->type == MESSAGE_GIVE_UP) {
        pair.ticket = json_get_count(message->json, "ticket", 0);
        settle(isolated, pair.ticket);
        ticket_host.give_up(pair.ticket, json_get_text(message->json, "error", NULL));
    } else if (message->type == MESSAGE_READY) {
        uv_timer_start(&isolated->shift->timer, check_progress, isolated->patience_ms, 0);
    } else {
        restart(isolated, json_get_text(message->json, "error", "its process sent nonsense"));
    }
}

static void on_gone(void *owner, const char *cause)
{
    (void)cause;
    struct isolated *isolated = owner;
    isolated->shift->died = true;
    restart(isolated, "its process crashed");
}

static bool start_shift(struct isolated *isolated, struct err *err)
{
    static const struct peer_events events = {on_message, on_gone};
    struct worker worker;
    if (!worker_start(&worker, isolated->plugin, err))
        return false;
    struct shift *shift = isolated->shift = mem_alloc(sizeof *shift);
    shift->worker = worker;
    shift->environment = mem_string(isolated->environment);
    shift->peer = peer_open(worker.socket, MOST_QUEUED, &events, isolated);
    uv_timer_init(uv_default_loop(), &shift->timer);
    shift->timer.data = isolated;
    buf_append(&shift->peer->out, isolated->attach.data, isolated->attach.size);
    send_message(isolated);
    return true;
}

static void send_begin(struct proxy *proxy)
{
    struct isolated *isolated = proxy->isolated;
    struct err err;
    if (!isolated->shift && !start_shift(isolated, &err)) {
        fail_proxy(proxy, err.text);
        return;
    }
    policy_begin_write(&isolated->shift->peer->out, proxy->number, proxy->episode);
    send_message(isolated);
}

static void send_question(struct proxy *proxy)
{
    buf_append(&proxy->isolated->shift->peer->out, proxy->question.data, proxy->question.size);
    send_message(proxy->isolated);
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    (void)error;
    struct isolated *isolated = instance;
    struct proxy *proxy = *state = mem_alloc(sizeof *proxy);
    *proxy =
        (struct proxy){.isolated = isolated, .episode = episode, .number = ++isolated->last_number};
    list_append(&isolated->episodes, &proxy->link);
    send_begin(proxy);
    return CCGYM_OK;
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)advice;
    struct proxy *proxy = state;
    if (proxy->failure)
        return ccgym_fail(error, "%s", proxy->failure);
    proxy->ticket = decision->ticket;
    buf_clear(&proxy->question);
    policy_observation_write(&proxy->question, proxy->number, proxy->episode, decision);
    send_question(proxy);
    return CCGYM_LATER;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    struct proxy *proxy = state;
    if (!proxy->failure) {
        policy_end_write(&proxy->isolated->shift->peer->out, proxy->number, outcome);
        send_message(proxy->isolated);
    }
    list_remove(&proxy->link);
    buf_free(&proxy->question);
    free(proxy->failure);
    free(proxy);
}

static void destroy(void *instance)
{
    struct isolated *isolated = instance;
    if (isolated->shift)
        end_shift(isolated);
    buf_free(&isolated->attach);
    free(isolated->environment);
    free(isolated);
}

static int wants_jobs(void *instance)
{
    (void)instance;
    return true;
}

struct instance isolated_create(int plugin, const struct ccgym_settings *settings,
                                struct worker_traits traits, uint64_t deadline_ms)
{
    struct isolated *isolated = mem_alloc(sizeof *isolated);
    isolated->plugin = plugin;
    isolated->environment = mem_string(settings->environment);
    isolated->patience_ms = deadline_ms > LEAST_PATIENCE_MS ? deadline_ms : LEAST_PATIENCE_MS;
    list_init(&isolated->episodes);
    worker_write_attach(&isolated->attach, settings);
    return (struct instance){{POLICY_HEAD, .destroy = destroy, .begin = begin, .decide = decide,
                              .end = end, .flags = traits.flags,
                              .wants_jobs = traits.wants_jobs ? wants_jobs : NULL},
                             isolated};
}
