#include "driver/client/connection.h"

#include "base/file.h"
#include "base/sock.h"
#include "base/text.h"
#include "driver/system/process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { DEFAULT_PATIENCE_MS = 10000 };

static int connect_at(const char *path)
{
    int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int fd = dir < 0 ? -1 : sock_connect(dir);
    file_close(&dir);
    return fd;
}

/* Sets `where` to the folders that it has tried. */
static int connect_by_default(struct err *where)
{
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    char *own = runtime && *runtime ? file_resolve(runtime, "ccgym") : NULL;
    err_set(where, "%s%s" SOCK_SYSTEM_DIR, own ? own : "", own ? " or " : "");
    int fd = own ? connect_at(own) : -1;
    free(own);
    return fd >= 0 ? fd : connect_at(SOCK_SYSTEM_DIR);
}

bool connection_open(struct connection *connection, const char *dir, struct err *err)
{
    *connection = (struct connection){.fd = -1, .passed = -1, .patience_ms = DEFAULT_PATIENCE_MS};
    const char *patience = getenv("CCGYM_TIMEOUT");
    if (patience && *patience && !text_to_millis(patience, &connection->patience_ms))
        return FAIL(err, "CCGYM_TIMEOUT must be a time such as 10s, not \"%s\"", patience);
    if (!dir)
        dir = getenv("CCGYM_DIR");
    struct err tried;
    connection->fd = dir && *dir ? connect_at(dir) : connect_by_default(&tried);
    const char *where = dir && *dir ? dir : tried.text;
    if (connection->fd < 0 && (errno == ENOENT || errno == ECONNREFUSED))
        return FAIL(err, "no daemon is running in %s (start ccgymd, or use ccgym run)", where);
    if (connection->fd < 0)
        return FAIL_SYSTEM(err, "cannot reach the daemon in %s", where);
    struct ucred who;
    if (getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){sizeof who}) == 0)
        connection->pid = who.pid;
    return true;
}

void connection_close(struct connection *connection)
{
    file_close(&connection->fd);
    file_close(&connection->passed);
    buf_free(&connection->out);
    message_reader_free(&connection->reader);
    json_decref(connection->granted);
    connection->granted = NULL;
}

/* Counts ticks and not the clock, so that time spent under Ctrl-Z is nobody's fault. */
static bool bear_silence(struct connection *connection, struct err *err)
{
    struct process_facts facts;
    if (connection->silent_ms && process_look(connection->pid, &facts) && facts.state == 'T')
        return FAIL(err, "the daemon is stopped (kill -CONT %d resumes it)", (int)connection->pid);
    if (connection->silent_ms >= connection->patience_ms && connection->silent_ms)
        return FAIL(err, "the daemon has not answered for %g s",
                    (double)connection->patience_ms / 1000);
    connection->silent_ms += CONNECTION_TICK_MS;
    return true;
}

bool connection_send(struct connection *connection, struct err *err)
{
    while (connection->out.size) {
        ssize_t sent = sock_send(connection->fd, connection->out.data, connection->out.size, -1);
        struct pollfd room = {.fd = connection->fd, .events = POLLOUT};
        if (sent >= 0)
            buf_consume(&connection->out, (size_t)sent);
        else if (errno != EAGAIN && errno != EINTR)
            buf_clear(&connection->out); /* the next read finds its last words, or the end */
        else if (poll(&room, 1, CONNECTION_TICK_MS) > 0)
            connection->silent_ms = 0;
        else if (!bear_silence(connection, err))
            return false;
    }
    return true;
}

enum arrival connection_take(struct connection *connection, struct message *message,
                             struct err *err)
{
    enum { STEP = 16384 };
    for (;;) {
        enum message_status status = message_take(&connection->reader, message, err);
        if (status == MESSAGE_MALFORMED) {
            err_prefix(err, "the daemon makes no sense");
            return LOST;
        }
        if (status == MESSAGE_TAKEN && message->type != MESSAGE_PONG)
            return ARRIVED;
        if (status == MESSAGE_TAKEN)
            continue;
        struct buf *input = &connection->reader.input;
        ssize_t got =
            sock_receive(connection->fd, buf_reserve(input, STEP), STEP, &connection->passed);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            return NOTHING_YET;
        if (got <= 0) {
            err_set(err, "the daemon has gone");
            return LOST;
        }
        buf_commit(input, (size_t)got);
        connection->silent_ms = 0;
    }
}

bool connection_tick(struct connection *connection, struct err *err)
{
    if (!connection->silent_ms)
        message_write(&connection->out, MESSAGE_PING, NULL, NULL, 0);
    return connection_send(connection, err) && bear_silence(connection, err);
}

bool connection_await(struct connection *connection, struct message *message, struct err *err)
{
    if (!connection_send(connection, err))
        return false;
    enum arrival arrival;
    while ((arrival = connection_take(connection, message, err)) == NOTHING_YET) {
        struct pollfd input = {.fd = connection->fd, .events = POLLIN};
        if (poll(&input, 1, CONNECTION_TICK_MS) == 0 && !connection_tick(connection, err))
            return false;
    }
    return arrival == ARRIVED;
}

/* As connection_await, but an ERROR is a failure, and so is any other type than `wanted`. */
static bool expect(struct connection *connection, enum message_type wanted, struct message *message,
                   struct err *err)
{
    return connection_await(connection, message, err) &&
           (message->type == wanted ||
            FAIL(err, "%s", json_get_text(message->json, "error", "the daemon makes no sense")));
}

bool connection_expect_grant(struct connection *connection, struct job_grant *grant,
                             struct err *err)
{
    struct message reply;
    if (!expect(connection, MESSAGE_GRANT, &reply, err))
        return false;
    connection->granted = json_incref(reply.json);
    return job_grant_read(grant, &reply, err);
}

json_t *connection_status(const char *dir, struct err *err)
{
    struct connection connection;
    struct message reply;
    json_t *status = NULL;
    if (connection_open(&connection, dir, err)) {
        message_write(&connection.out, MESSAGE_STATUS,
                      json_pack("{si}", "version", PROTOCOL_VERSION), NULL, 0);
        if (expect(&connection, MESSAGE_STATUS, &reply, err))
            status = reply.json ? json_incref(reply.json) : json_object();
    }
    connection_close(&connection);
    return status;
}
