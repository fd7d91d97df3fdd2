/* Unix stream sockets. Each call returns -1 and sets errno on failure. */
#pragma once

#include <sys/types.h>

#define SOCK_NAME "ccgym.sock"
#define SOCK_SYSTEM_DIR "/run/ccgym"

/* Both name the socket through its directory's descriptor, so that a path of any length works.
 * The sockets are non-blocking. */
int sock_listen(int dir);
int sock_connect(int dir);

/* Sends with no SIGPIPE. `passed` is a descriptor to send along, or -1. */
ssize_t sock_send(int fd, const void *bytes, size_t size, int passed);
/* Stores a descriptor that came along in *passed, closing the one that was there. */
ssize_t sock_receive(int fd, void *bytes, size_t size, int *passed);
