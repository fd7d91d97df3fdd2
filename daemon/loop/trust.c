#include "daemon/loop/trust.h"

#include "base/file.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

static bool is_private_group(uid_t uid, gid_t gid)
{
    struct passwd user, *found_user = NULL;
    struct group group, *found_group = NULL;
    char user_text[4096], group_text[4096];
    getpwuid_r(uid, &user, user_text, sizeof user_text, &found_user);
    getgrgid_r(gid, &group, group_text, sizeof group_text, &found_group);
    if (!found_user || !found_group || user.pw_gid != gid ||
        strcmp(user.pw_name, group.gr_name) != 0)
        return false;
    for (char **member = group.gr_mem; *member; member++)
        if (strcmp(*member, user.pw_name) != 0)
            return false;
    return true;
}

bool trust_others_can_write(const struct stat *status)
{
    return (status->st_mode & S_IWOTH) ||
           ((status->st_mode & S_IWGRP) && !is_private_group(status->st_uid, status->st_gid));
}

static bool is_trusted_owner(uid_t uid)
{
    struct stat self;
    return uid == 0 || uid == geteuid() ||
           (stat("/proc/self/exe", &self) == 0 && uid == self.st_uid);
}

static bool check_dir_of(const char *path, struct err *err)
{
    struct stat status;
    char *dir = file_dirname(path);
    bool ok = stat(dir, &status) < 0 || (status.st_mode & S_ISVTX) ||
              !trust_others_can_write(&status) ||
              FAIL(err, "refused, because others can replace it (chmod go-w %s)", dir);
    free(dir);
    return ok;
}

static bool check(int fd, const char *path, struct err *err)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return FAIL_SYSTEM(err, "cannot read");
    if (S_ISDIR(status.st_mode))
        return FAIL(err, "is a directory");
    if (!is_trusted_owner(status.st_uid))
        return FAIL(err, "refused, because it belongs to another user (uid %u)", status.st_uid);
    if (!S_ISCHR(status.st_mode) && trust_others_can_write(&status))
        return FAIL(err, "refused, because others can write it (chmod go-w)");
    char *target = S_ISREG(status.st_mode) ? realpath(path, NULL) : NULL;
    bool ok = !target || (check_dir_of(path, err) && check_dir_of(target, err));
    free(target);
    return ok;
}

bool trust_read(const char *path, size_t limit, struct buf *out, struct err *err)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return FAIL_SYSTEM(err, "%s", path);
    bool ok =
        (check(fd, path, err) && file_read_fd(fd, limit, out, err)) || FAIL_WITHIN(err, "%s", path);
    file_close(&fd);
    return ok;
}
