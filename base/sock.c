#include "base/sock.h"

#include "base/file.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

static int open_socket(int dir, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(address->sun_path, sizeof address->sun_path, "%s/" SOCK_NAME, file_fd_path(dir).text);
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int sock_listen(int dir)
{
    struct sockaddr_un address;
    int fd = open_socket(dir, &address);
    if (fd >= 0 &&
        (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0))
        file_close(&fd);
    return fd;
}

int sock_connect(int dir)
{
    struct sockaddr_un address;
    int fd = open_socket(dir, &address);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        file_close(&fd);
    return fd;
}

union rights {
    struct cmsghdr aligned;
    char bytes[CMSG_SPACE(sizeof(int))];
};

ssize_t sock_send(int fd, const void *bytes, size_t size, int passed)
{
    union rights rights = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size}, .msg_iovlen = 1};
    if (passed >= 0) {
        message.msg_control = rights.bytes;
        message.msg_controllen = sizeof rights.bytes;
        rights.aligned.cmsg_level = SOL_SOCKET;
        rights.aligned.cmsg_type = SCM_RIGHTS;
        rights.aligned.cmsg_len = CMSG_LEN(sizeof passed);
        memcpy(CMSG_DATA(&rights.aligned), &passed, sizeof passed);
    }
    return sendmsg(fd, &message, MSG_NOSIGNAL);
}

ssize_t sock_receive(int fd, void *bytes, size_t size, int *passed)
{
    union rights rights = {.bytes = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = rights.bytes,
                             .msg_controllen = CMSG_LEN(sizeof *passed)};
    ssize_t got = recvmsg(fd, &message, MSG_CMSG_CLOEXEC);
    if (got > 0 && message.msg_controllen && rights.aligned.cmsg_type == SCM_RIGHTS) {
        file_close(passed);
        memcpy(passed, CMSG_DATA(&rights.aligned), sizeof *passed);
    }
    return got;
}
