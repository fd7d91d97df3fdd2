/* The keeper is a fork of this process that stands between it and the command. It adopts every
 * orphan, and takes the end of its socket for the order to stop. */
#include "driver/system/keeper.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "driver/system/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIDYING_MS = 5000, LONGEST_POLL_MS = 60000 };

struct outcome {
    int status;
    double seconds;
    struct err failure; /* to start */
};

static int millis_until(uint64_t deadline)
{
    uint64_t now = clock_millis();
    return now >= deadline                    ? 0
           : deadline - now > LONGEST_POLL_MS ? LONGEST_POLL_MS
                                              : (int)(deadline - now);
}

static int supervise(pid_t pid, int signals, int leash)
{
    int status = SIGKILL;
    uint64_t deadline = UINT64_MAX;
    while (waitpid(pid, &status, WNOHANG) == 0 && clock_millis() < deadline) {
        struct pollfd fds[] = {{signals, POLLIN, 0},
                               {deadline == UINT64_MAX ? leash : -1, POLLIN, 0}};
        poll(fds, COUNT(fds), millis_until(deadline));
        signals_take(signals, 0);
        if (!fds[1].revents)
            continue;
        kill(-pid, SIGTERM);
        deadline = clock_millis() + TIDYING_MS;
    }
    return status;
}

static _Noreturn void keep(struct process_setup setup, int leash)
{
    struct outcome outcome = {0};
    int signals = signals_open();
    setsid();
    process_adopt_orphans();
    setup.input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    setup.own_group = true;
    pid_t pid = process_start(&setup, &outcome.failure);
    uint64_t started = clock_nanos();
    if (pid > 0)
        outcome.status = supervise(pid, signals, leash);
    outcome.seconds = (double)(clock_nanos() - started) / 1e9;
    process_end_children(0);
    send(leash, &outcome, sizeof outcome, MSG_NOSIGNAL);
    _exit(0);
}

bool keeper_time(struct process_setup setup, uint64_t timeout_ms, double *seconds, struct err *err)
{
    const char *name = text_basename(setup.argv[0]);
    int ends[2] = {-1, -1};
    pid_t keeper = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (keeper < 0)
        err_system(err, "cannot run %s", name);
    if (!keeper) {
        close(ends[0]);
        keep(setup, ends[1]);
    }
    file_close(&ends[1]);
    struct pollfd fds[] = {{ends[0], POLLIN, 0}, {setup.cancel ? setup.cancel : -1, POLLIN, 0}};
    uint64_t deadline = clock_millis() + timeout_ms;
    while (keeper > 0 && poll(fds, COUNT(fds), millis_until(deadline)) <= 0 &&
           clock_millis() < deadline)
        continue;
    shutdown(ends[0], SHUT_WR);
    struct outcome outcome = {keeper > 0 ? process_wait(keeper) : 0};
    recv(ends[0], &outcome, sizeof outcome, MSG_DONTWAIT);
    file_close(&ends[0]);
    if (keeper < 0)
        return false;
    if (!fds[0].revents)
        return fds[1].revents
                   ? FAIL(err, "%s was cut short", name)
                   : FAIL(err, "%s did not finish within %g s", name, (double)timeout_ms / 1000);
    *seconds = outcome.seconds;
    *err = outcome.failure;
    if (outcome.status)
        process_describe(name, outcome.status, &(struct buf){0}, err);
    return !*err->text;
}

bool keeper_run(struct process_setup setup, uint64_t timeout_ms, struct err *err)
{
    return keeper_time(setup, timeout_ms, &(double){0}, err);
}
