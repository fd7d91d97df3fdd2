#include "daemon/job/pair.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

struct file_name {
    char text[NAME_MAX + 8];
};

static struct file_name name_of(const char *name, const char *suffix)
{
    struct file_name file;
    snprintf(file.text, sizeof file.text, "%s%s", name, suffix);
    return file;
}

/* Open to all: what guards it is the directory. */
static bool make_fifo(int dir, struct file_name file)
{
    return mkfifoat(dir, file.text, 0666) == 0 && fchmodat(dir, file.text, 0666, 0) == 0;
}

bool pair_create(int dir, const char *name, struct err *err)
{
    return (make_fifo(dir, name_of(name, ".in")) && make_fifo(dir, name_of(name, ".out"))) ||
           FAIL_SYSTEM(err, "the daemon cannot make a FIFO");
}

static bool find_fifo(int dir, struct file_name file, int *fd, struct stat *status, struct err *err)
{
    *fd = openat(dir, file.text, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (*fd < 0 || fstat(*fd, status) < 0)
        return FAIL_SYSTEM(err, "%s", file.text);
    errno = EINVAL;
    if (!S_ISFIFO(status->st_mode))
        return FAIL(err, "%s is %s (make it with mkfifo)", file.text,
                    S_ISLNK(status->st_mode) ? "a symlink" : "not a FIFO");
    /* A hard link could be to a FIFO that its owner never meant for the daemon. */
    return status->st_nlink <= 1 || FAIL(err, "%s has another name elsewhere", file.text);
}

bool pair_find(struct pair *pair, int dir, const char *name, struct err *err)
{
    *pair = (struct pair){.observations = -1, .advice = -1};
    if (find_fifo(dir, name_of(name, ".in"), &pair->advice, &pair->advice_file, err) &&
        find_fifo(dir, name_of(name, ".out"), &pair->observations, &pair->observations_file, err) &&
        (pair->advice_file.st_uid == pair->observations_file.st_uid ||
         FAIL(err, "its two FIFOs have different owners")))
        return true;
    pair_close(pair);
    return false;
}

/* Goes by the descriptor, so it is the same FIFO whatever has happened to the name. */
static bool reopen(int fd, int mode)
{
    int next = open(file_fd_path(fd).text, mode | O_NONBLOCK | O_CLOEXEC);
    bool ok = next >= 0 && dup3(next, fd, O_CLOEXEC) >= 0;
    file_close(&next);
    return ok;
}

bool pair_open(struct pair *pair, struct err *err)
{
    return (reopen(pair->observations, O_RDONLY) && reopen(pair->advice, O_RDWR)) ||
           FAIL_SYSTEM(err, "the daemon cannot open its FIFOs");
}

static bool is_at(const struct stat *known, int dir, struct file_name file)
{
    struct stat status;
    return fstatat(dir, file.text, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           status.st_ino == known->st_ino && status.st_dev == known->st_dev &&
           status.st_uid == known->st_uid;
}

bool pair_is_at(const struct pair *pair, int dir, const char *name)
{
    return is_at(&pair->advice_file, dir, name_of(name, ".in")) &&
           is_at(&pair->observations_file, dir, name_of(name, ".out"));
}

void pair_close(struct pair *pair)
{
    file_close(&pair->observations);
    file_close(&pair->advice);
}

bool pair_listen_again(struct pair *pair)
{
    return reopen(pair->observations, O_RDONLY);
}

size_t pair_unread_advice(const struct pair *pair)
{
    int unread = 0;
    ioctl(pair->advice, FIONREAD, &unread);
    return (size_t)unread;
}

/* Bounded, because a writer may keep up. */
static void drain(int fd)
{
    static char bytes[65536];
    for (int i = 0; i < 32 && read(fd, bytes, sizeof bytes) > 0; i++)
        continue;
}

void pair_discard_advice(const struct pair *pair)
{
    drain(pair->advice);
}

void pair_discard_orphaned_advice(struct pair *pair)
{
    /* A FIFO forgets its bytes when the last one closes it. */
    if (reopen(pair->advice, O_PATH))
        reopen(pair->advice, O_RDWR);
}

void pair_evict(struct pair *pair, const void *advice, size_t size)
{
    char page[PIPE_BUF];
    size_t used = 0;
    for (; size && used + size <= sizeof page; used += size)
        memcpy(page + used, advice, size);
    drain(pair->observations);
    reopen(pair->observations, O_PATH);
    for (int i = 0; used && i < 16 && write(pair->advice, page, used) > 0; i++)
        continue;
}
