#include "daemon/server/session.h"

#include "base/file.h"
#include "base/sock.h"
#include "daemon/agent/agent.h"
#include "daemon/job/admission.h"
#include "daemon/job/launched.h"
#include "daemon/loop/log.h"
#include "daemon/server/status.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_QUEUED = 16 << 20, ACCEPTS_PER_TURN = 32, ACCEPT_PAUSE_MS = 50 };

struct session {
    struct list link;
    struct account *account;
    struct peer *peer;
    struct launched *launched;
    struct agent *agent;
};

static struct list sessions = LIST_EMPTY_AT(sessions);
static int listener, jobs_dir;
static void (*before_job)(void);
static uv_poll_t listener_poll;
static uv_timer_t pause_timer;

static void close_session(void *owner, const char *cause)
{
    struct session *session = owner;
    if (cause) {
        log_debug("closing a connection of uid %u: %s", session->account->uid, cause);
        message_write_error(&session->peer->out, cause);
        peer_flush(session->peer);
    }
    if (session->launched)
        launched_close(session->launched);
    if (session->agent)
        agent_close(session->agent);
    peer_close(session->peer);
    release_connection(session->account);
    list_remove(&session->link);
    free(session);
}

static bool take(struct session *session, const struct message *message, struct err *err)
{
    struct peer *peer = session->peer;
    uid_t uid = session->account->uid;
    if (message->type == MESSAGE_PING)
        message_write(&peer->out, MESSAGE_PONG, NULL, NULL, 0);
    if (session->launched) {
        if (launched_take(session->launched, message))
            return true;
    } else if (session->agent) {
        if (agent_take(session->agent, message))
            return true;
    } else if (message->type == MESSAGE_ATTACH) {
        return (session->agent = agent_open(peer, uid, message, err));
    } else if (message->type == MESSAGE_JOB) {
        before_job();
        session->launched = launched_open(peer, uid, jobs_dir, message);
        return true;
    } else if (message->type == MESSAGE_STATUS) {
        if (!message_check_version(message, err))
            return false;
        message_write(&peer->out, MESSAGE_STATUS, status_for(uid), NULL, 0);
        return true;
    }
    return message->type == MESSAGE_PING ||
           FAIL(err, "a message of type %u is not expected here", message->type);
}

static void on_message(void *owner, const struct message *message)
{
    struct session *session = owner;
    struct err err;
    if (take(session, message, &err))
        peer_flush(session->peer);
    else
        close_session(session, err.text);
}

static void welcome(int fd)
{
    static const struct peer_events events = {on_message, close_session};
    struct ucred who;
    struct err err = {"the daemon cannot tell who is calling"};
    struct account *account = NULL;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){sizeof who}) == 0)
        account = admit_connection(who.uid, fd, &err);
    if (!account) {
        struct buf refusal = {0};
        message_write_error(&refusal, err.text);
        sock_send(fd, refusal.data, refusal.size, -1);
        buf_free(&refusal);
        file_close(&fd);
        return;
    }
    struct session *session = mem_alloc(sizeof *session);
    session->account = account;
    session->peer = peer_open(fd, MOST_QUEUED, &events, session);
    session->peer->held = &account->held_bytes;
    list_append(&sessions, &session->link);
}

static void accept_again(uv_timer_t *timer);

static void on_connection(uv_poll_t *poll, int status, int ready)
{
    (void)status;
    (void)ready;
    int fd = 0;
    for (int i = 0; i < ACCEPTS_PER_TURN && fd >= 0; i++)
        if ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0)
            welcome(fd);
    /* The caller stays in the queue, so trying again at once would spin. */
    if (fd < 0 && errno != EAGAIN) {
        uv_poll_stop(poll);
        uv_timer_start(&pause_timer, accept_again, ACCEPT_PAUSE_MS, 0);
    }
}

static void accept_again(uv_timer_t *timer)
{
    (void)timer;
    uv_poll_start(&listener_poll, UV_READABLE, on_connection);
}

void sessions_open(int socket, int dir, void (*on_job)(void))
{
    before_job = on_job;
    listener = socket;
    jobs_dir = dir;
    uv_timer_init(uv_default_loop(), &pause_timer);
    uv_poll_init(uv_default_loop(), &listener_poll, listener);
    accept_again(NULL);
}

void sessions_move_to(int socket)
{
    /* The poll handle is tied to the descriptor's number. */
    uv_poll_stop(&listener_poll);
    dup3(socket, listener, O_CLOEXEC);
    file_close(&socket);
    accept_again(NULL);
}

void sessions_close(void)
{
    LIST_EACH (link, &sessions)
        close_session(OWNER(link, struct session, link), NULL);
    uv_close((uv_handle_t *)&pause_timer, NULL);
    uv_close((uv_handle_t *)&listener_poll, NULL);
    file_close(&listener);
}
