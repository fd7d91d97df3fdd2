#include "driver/system/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const int requests[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

static int open_for(bool children)
{
    sigset_t wanted;
    sigemptyset(&wanted);
    signal(SIGCHLD, SIG_DFL);
    if (children)
        sigaddset(&wanted, SIGCHLD);
    for (size_t i = 0; i < COUNT(requests); i++) {
        struct sigaction action;
        if (sigaction(requests[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&wanted, requests[i]);
    }
    int fd = signalfd(-1, &wanted, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &wanted, NULL);
    return fd;
}

int signals_open(void)
{
    return open_for(true);
}

int signals_open_requests(void)
{
    return open_for(false);
}

int signals_take(int fd, pid_t child)
{
    int request = 0;
    for (struct signalfd_siginfo info; read(fd, &info, sizeof info) > 0;) {
        if (info.ssi_signo == SIGCHLD)
            continue;
        request = (int)info.ssi_signo;
        /* The terminal signals the whole group, and a second Ctrl-C means more than the first. */
        if (child > 0 &&
            (info.ssi_code != SI_KERNEL || request == SIGHUP || getpgid(child) != getpgrp()))
            kill(child, request);
    }
    return request;
}

void signals_close(int fd)
{
    sigset_t none;
    sigemptyset(&none);
    if (fd >= 0)
        close(fd);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

bool signals_is_request(int number)
{
    for (size_t i = 0; i < COUNT(requests); i++)
        if (number == requests[i])
            return true;
    return number == SIGKILL;
}

int signals_wait_for(int fd, pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, fd < 0 ? 0 : WNOHANG) == 0) {
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        signals_take(fd, child);
    }
    return status;
}

bool signals_run(const struct process_setup *setup, int *status, struct err *err)
{
    int signals = signals_open();
    pid_t pid = process_start(setup, err);
    *status = pid > 0 ? signals_wait_for(signals, pid) : *status;
    signals_close(signals);
    return pid > 0;
}

void signals_take_leash(void)
{
    signal(SIGTERM, SIG_DFL);
    fcntl(STDIN_FILENO, F_SETOWN, getpid());
    fcntl(STDIN_FILENO, F_SETSIG, SIGTERM);
    fcntl(STDIN_FILENO, F_SETFL, fcntl(STDIN_FILENO, F_GETFL) | O_ASYNC);
    if (poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, 0) > 0)
        raise(SIGTERM);
}
