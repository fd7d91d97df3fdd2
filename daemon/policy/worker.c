#include "daemon/policy/worker.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/sock.h"
#include "daemon/loop/log.h"
#include "proto/message.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* The data is the environment, the kind, the seed, and then each option's key and value. */
void worker_write_attach(struct buf *out, const struct ccgym_settings *settings)
{
    struct strv strings = {0};
    struct buf data = {0};
    STRV_ADD(&strings, settings->environment, settings->kind);
    strv_adopt(&strings, mem_format("%" PRIu64, settings->seed));
    for (size_t i = 0; i < settings->option_count; i++)
        STRV_ADD(&strings, settings->options[i].key, settings->options[i].value);
    strv_pack(&strings, &data);
    message_write(out, MESSAGE_ATTACH, json_pack("{si}", "log_level", (int)log_level()), data.data,
                  data.size);
    buf_free(&data);
    strv_free(&strings);
}

/* Gives the child `fds` as 3, 4 and 5. They go by way of higher numbers, so that placing one cannot
 * close another. */
static bool spawn(pid_t *pid, const int fds[3])
{
    int copies[3], result = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++) {
        copies[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, WORKER_PROGRESS_FD + 1);
        if (copies[i] < 0)
            result = errno;
        else
            posix_spawn_file_actions_adddup2(&actions, copies[i], WORKER_SOCKET_FD + i);
    }
    if (!result)
        result = posix_spawn(pid, "/proc/self/exe", &actions, NULL,
                             (char *[]){"ccgymd", "--worker", NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < 3; i++)
        file_close(&copies[i]);
    errno = result;
    return !result;
}

bool worker_start(struct worker *worker, int plugin, struct err *err)
{
    static const struct worker_progress zero;
    int ends[2] = {-1, -1}, page = file_in_memory("ccgym-worker", &zero, sizeof zero, err);
    if (page < 0)
        return false;
    void *progress = mmap(NULL, sizeof zero, PROT_READ, MAP_SHARED, page, 0);
    pid_t pid = 0;
    bool ok =
        progress != MAP_FAILED && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 &&
        fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0 && spawn(&pid, (int[]){ends[1], plugin, page});
    if (ok) {
        *worker = (struct worker){pid, ends[0], progress};
    } else {
        err_system(err, "cannot start a process for it");
        file_close(&ends[0]);
        if (progress != MAP_FAILED)
            munmap(progress, sizeof zero);
    }
    file_close(&ends[1]);
    file_close(&page);
    return ok;
}

void worker_stop(struct worker *worker, unsigned grace_ms, struct err *how)
{
    int status = 0;
    uint64_t deadline = clock_millis() + grace_ms;
    while (waitpid(worker->pid, &status, WNOHANG) == 0) {
        if (clock_millis() >= deadline)
            kill(worker->pid, SIGKILL);
        clock_sleep(1);
    }
    if (WIFSIGNALED(status))
        err_set(how, "died of signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        err_set(how, "exited with status %d", WEXITSTATUS(status));
    munmap(worker->progress, sizeof *worker->progress);
    *worker = (struct worker){0};
}

enum trial { REPLIED, DIED, HUNG };

static enum trial exchange(int socket, struct buf *out, struct message_reader *reader,
                           struct message *reply)
{
    struct err ignored;
    enum message_status status;
    while ((status = message_take(reader, reply, &ignored)) == MESSAGE_INCOMPLETE) {
        struct pollfd wanted = {.fd = socket, .events = out->size ? POLLOUT : POLLIN};
        if (poll(&wanted, 1, WORKER_START_MS) == 0)
            return HUNG;
        ssize_t moved = out->size ? sock_send(socket, out->data, out->size, -1)
                                  : read(socket, buf_reserve(&reader->input, 4096), 4096);
        if (moved == 0 || (moved < 0 && errno != EAGAIN && errno != EINTR))
            return DIED;
        if (moved > 0 && out->size)
            buf_consume(out, (size_t)moved);
        else if (moved > 0)
            buf_commit(&reader->input, (size_t)moved);
    }
    return status == MESSAGE_TAKEN ? REPLIED : DIED;
}

bool worker_try(int plugin, const struct ccgym_settings *settings, struct worker_traits *traits,
                struct ccgym_error *error)
{
    struct worker worker;
    struct err how;
    if (!worker_start(&worker, plugin, &how)) {
        ccgym_fail(error, "%s", how.text);
        return false;
    }
    struct buf out = {0};
    struct message_reader reader = {0};
    struct message reply;
    worker_write_attach(&out, settings);
    enum trial trial = exchange(worker.socket, &out, &reader, &reply);
    file_close(&worker.socket);
    worker_stop(&worker, trial == HUNG ? 0 : 2000, &how);

    bool ok = trial == REPLIED && reply.type == MESSAGE_READY;
    if (ok) {
        *traits = (struct worker_traits){json_get_count(reply.json, "flags", 0),
                                         json_get_flag(reply.json, "wants_jobs")};
    } else if (trial == HUNG) {
        ccgym_fail(error, "it did not load within %d s", WORKER_START_MS / 1000);
    } else if (trial == DIED) {
        ccgym_fail(error, "a process that loaded it %s", how.text);
    } else {
        ccgym_fail(error, "%s", json_get_text(reply.json, "error", ""));
        snprintf(error->option, sizeof error->option, "%s",
                 json_get_text(reply.json, "option", ""));
    }
    message_reader_free(&reader);
    buf_free(&out);
    return ok;
}
