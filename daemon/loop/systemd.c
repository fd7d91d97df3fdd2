#include "daemon/loop/systemd.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { FIRST_PASSED_FD = 3 };

static struct sockaddr_un manager = {.sun_family = AF_UNIX};
static size_t manager_length;
static int passed_socket = -1;
static uint64_t watchdog_ms;

static uint64_t take_number(const char *name)
{
    uint64_t number = 0;
    const char *text = getenv(name);
    if (text)
        text_to_count(text, &number);
    unsetenv(name);
    return number;
}

void systemd_open(void)
{
    uint64_t self = (uint64_t)getpid();
    uint64_t sockets = take_number("LISTEN_FDS"), watched = take_number("WATCHDOG_PID");
    uint64_t watchdog_us = take_number("WATCHDOG_USEC");
    if (take_number("LISTEN_PID") == self && sockets) {
        passed_socket = FIRST_PASSED_FD;
        fcntl(passed_socket, F_SETFD, FD_CLOEXEC);
        fcntl(passed_socket, F_SETFL, O_NONBLOCK);
    }
    if (!watched || watched == self)
        watchdog_ms = watchdog_us / 3000;

    const char *path = getenv("NOTIFY_SOCKET");
    if (path && strlen(path) < sizeof manager.sun_path) {
        manager_length = strlen(path);
        memcpy(manager.sun_path, path, manager_length);
        if (*path == '@') /* the abstract namespace */
            manager.sun_path[0] = '\0';
    }
    unsetenv("NOTIFY_SOCKET");
}

int systemd_socket(void)
{
    return passed_socket;
}

uint64_t systemd_watchdog_ms(void)
{
    return watchdog_ms;
}

void systemd_notify(const char *state)
{
    int fd = manager_length ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0) : -1;
    if (fd >= 0)
        sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&manager,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + manager_length));
    file_close(&fd);
}
