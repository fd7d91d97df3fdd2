#include "daemon/loop/rundir.h"

#include "base/file.h"
#include "base/sock.h"
#include "daemon/loop/log.h"
#include "daemon/loop/trust.h"
#include "proto/job_message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define LOCK_NAME "ccgym.lock"

static char *default_path(void)
{
    const char *given = getenv("CCGYM_DIR"), *runtime = getenv("XDG_RUNTIME_DIR");
    if (given && *given)
        return file_resolve(NULL, given);
    return runtime && *runtime && geteuid() != 0 ? file_resolve(runtime, "ccgym")
                                                 : mem_string(SOCK_SYSTEM_DIR);
}

/* Whether the name still leads to what is open. */
static bool is_at(int fd, int dir, const char *name)
{
    struct stat held, named;
    return fstat(fd, &held) == 0 && fstatat(dir, name, &named, 0) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

/* A daemon that stops removes the file, so a lock counts only on the one that is there now. */
static bool take_lock(struct rundir *rundir, struct err *err)
{
    while (!is_at(rundir->lock, rundir->dir, LOCK_NAME)) {
        file_close(&rundir->lock);
        rundir->lock =
            openat(rundir->dir, LOCK_NAME, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (rundir->lock < 0)
            return FAIL_SYSTEM(err, "cannot write in %s", rundir->path);
        if (flock(rundir->lock, LOCK_EX | LOCK_NB) == 0)
            continue;
        file_close(&rundir->lock);
        rundir->is_taken = errno == EWOULDBLOCK;
        if (!rundir->is_taken)
            return FAIL_SYSTEM(err, "cannot lock %s/" LOCK_NAME, rundir->path);
        if (faccessat(rundir->dir, SOCK_NAME, F_OK, 0) < 0)
            return FAIL(err,
                        "another ccgymd holds %s, and its socket is missing (stop it: fuser "
                        "%s/" LOCK_NAME " gives its pid)",
                        rundir->path, rundir->path);
        return FAIL(err, "another ccgymd is serving %s (stop it, or choose another --dir)",
                    rundir->path);
    }
    return true;
}

/* Opens a directory as *held. A descriptor that is there keeps its number, as jobs know it. */
static bool own_dir(const struct rundir *rundir, int *held, const char *name, struct err *err)
{
    struct stat status;
    mkdirat(rundir->dir, name, 0700);
    int fd = openat(rundir->dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool ok = ((fd >= 0 && fstat(fd, &status) == 0) ||
               FAIL_SYSTEM(err, "cannot use %s/%s as a directory", rundir->path, name)) &&
              (status.st_uid == geteuid() || status.st_uid == 0 ||
               FAIL(err, "%s/%s belongs to another user", rundir->path, name));
    if (ok && *held < 0) {
        *held = fd;
        return true;
    }
    ok = ok && (dup3(fd, *held, O_CLOEXEC) >= 0 || FAIL_SYSTEM(err, "%s/%s", rundir->path, name));
    file_close(&fd);
    return ok;
}

static bool own_jobs(struct rundir *rundir, struct err *err)
{
    return own_dir(rundir, &rundir->jobs, "jobs", err) &&
           (fchmod(rundir->jobs, 0700) == 0 || FAIL_SYSTEM(err, "%s/jobs", rundir->path));
}

/* Touches only what looks like a job's, in case the user had a jobs/ of their own there. */
static void clear_jobs(int jobs)
{
    struct strv names = {0};
    file_list(jobs, ".", &names);
    for (size_t i = 0; i < names.count; i++)
        if (!strncmp(names.items[i], RUNDIR_JOB_PREFIX, strlen(RUNDIR_JOB_PREFIX)))
            file_remove(jobs, names.items[i]);
    strv_free(&names);
}

bool rundir_open(struct rundir *rundir, const char *path, struct err *err)
{
    *rundir = (struct rundir){.path = path ? mem_string(path) : default_path(),
                              .dir = -1,
                              .lock = -1,
                              .jobs = -1,
                              .pipes_dir = -1};
    rundir->pipes = file_resolve(rundir->path, "pipes");
    struct stat status;
    if (!file_make_dirs(rundir->path, 0755, err))
        return FAIL(err, "%s (choose another with --dir)", err->text);
    rundir->dir = open(rundir->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (rundir->dir < 0 || fstat(rundir->dir, &status) < 0)
        return FAIL_SYSTEM(err, "%s", rundir->path);
    if (trust_others_can_write(&status) && !(status.st_mode & S_ISVTX))
        log_warning("others can write in %s, and so could replace the socket", rundir->path);
    rundir->mode = status.st_mode & ALLPERMS;
    rundir->owner = status.st_uid;
    if (!take_lock(rundir, err) || !own_dir(rundir, &rundir->pipes_dir, "pipes", err) ||
        !own_jobs(rundir, err))
        return false;
    clear_jobs(rundir->jobs);
    return true;
}

/* In a place such as /tmp, someone else may have taken the name meanwhile. */
static bool remake(struct rundir *rundir, struct err *err)
{
    struct stat status;
    char *parent = file_dirname(rundir->path);
    bool ok = file_make_dirs(parent, 0755, err) && file_make_dirs(rundir->path, rundir->mode, err);
    free(parent);
    int dir = ok ? open(rundir->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    ok = ok && ((dir >= 0 && fstat(dir, &status) == 0) || FAIL_SYSTEM(err, "%s", rundir->path)) &&
         (status.st_uid == geteuid() || status.st_uid == rundir->owner ||
          FAIL(err, "%s now belongs to another user", rundir->path)) &&
         (dup3(dir, rundir->dir, O_CLOEXEC) >= 0 || FAIL_SYSTEM(err, "%s", rundir->path));
    file_close(&dir);
    return ok;
}

bool rundir_is_whole(const struct rundir *rundir)
{
    return is_at(rundir->dir, AT_FDCWD, rundir->path) &&
           is_at(rundir->lock, rundir->dir, LOCK_NAME) &&
           is_at(rundir->pipes_dir, rundir->dir, "pipes") &&
           is_at(rundir->jobs, rundir->dir, "jobs");
}

bool rundir_mend(struct rundir *rundir, struct err *err)
{
    if ((!is_at(rundir->dir, AT_FDCWD, rundir->path) && !remake(rundir, err)) ||
        !take_lock(rundir, err))
        return false;
    if (!is_at(rundir->pipes_dir, rundir->dir, "pipes")) {
        if (!own_dir(rundir, &rundir->pipes_dir, "pipes", err))
            return false;
        rundir_share_pipes(rundir, rundir->shares_pipes);
    }
    return is_at(rundir->jobs, rundir->dir, "jobs") || own_jobs(rundir, err);
}

uint64_t rundir_socket_id(const struct rundir *rundir)
{
    struct stat status;
    return fstatat(rundir->dir, SOCK_NAME, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_ino : 0;
}

int rundir_listen(struct rundir *rundir, struct err *err)
{
    struct stat status;
    if (fstatat(rundir->dir, SOCK_NAME, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISSOCK(status.st_mode))
        unlinkat(rundir->dir, SOCK_NAME, 0);
    mode_t mask = umask(0111);
    int fd = sock_listen(rundir->dir);
    umask(mask);
    if (fd < 0)
        err_system(err, "cannot listen on %s/" SOCK_NAME, rundir->path);
    rundir->owns_socket |= fd >= 0;
    return fd;
}

void rundir_share_pipes(struct rundir *rundir, bool shared)
{
    rundir->shares_pipes = shared;
    /* Shared: anyone may add a file but not list, or remove another's. New files get the daemon's
     * group, so a mode of 660 lets it in. */
    if (fchmod(rundir->pipes_dir, shared ? S_ISGID | S_ISVTX | 0733 : 0700) < 0)
        log_warning("cannot set the mode of %s: %s", rundir->pipes, strerror(errno));
}

void rundir_close(struct rundir *rundir, bool vanish)
{
    if (is_at(rundir->lock, rundir->dir, LOCK_NAME)) {
        if (rundir->owns_socket)
            unlinkat(rundir->dir, SOCK_NAME, 0);
        unlinkat(rundir->dir, "jobs", AT_REMOVEDIR);
        if (vanish)
            file_remove(rundir->dir, "pipes");
        unlinkat(rundir->dir, CACHE_KEY_FILE, 0);
        unlinkat(rundir->dir, LOCK_NAME, 0);
        if (vanish)
            rmdir(rundir->path);
    }
    file_close(&rundir->pipes_dir);
    file_close(&rundir->jobs);
    file_close(&rundir->lock);
    file_close(&rundir->dir);
    free(rundir->pipes);
    free(rundir->path);
}
