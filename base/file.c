#include "base/file.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* An inherited descriptor may be non-blocking. */
static bool should_retry(int fd, short events)
{
    if (errno == EAGAIN)
        return poll(&(struct pollfd){.fd = fd, .events = events}, 1, -1) >= 0 || errno == EINTR;
    return errno == EINTR;
}

bool file_read_fd(int fd, size_t limit, struct buf *out, struct err *err)
{
    enum { STEP = 16384 };
    for (size_t total = 0; total <= limit;) {
        ssize_t got = read(fd, buf_reserve(out, STEP), STEP);
        if (got == 0)
            return true;
        if (got < 0 && !should_retry(fd, POLLIN))
            return FAIL_SYSTEM(err, "cannot read");
        if (got > 0) {
            buf_commit(out, (size_t)got);
            total += (size_t)got;
        }
    }
    errno = EFBIG;
    return FAIL(err, "larger than the limit of %zu bytes", limit);
}

bool file_read(const char *path, size_t limit, struct buf *out, struct err *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL_SYSTEM(err, "%s", path);
    bool ok = file_read_fd(fd, limit, out, err) || FAIL_WITHIN(err, "%s", path);
    file_close(&fd);
    return ok;
}

bool file_write_fd(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = write(fd, (const char *)bytes + done, size - done);
        if (put < 0 && !should_retry(fd, POLLOUT))
            return false;
        if (put > 0)
            done += (size_t)put;
    }
    return true;
}

char *file_tidy(const char *dir, const char *path)
{
    struct buf out = {0};
    char *whole = file_resolve(dir, path), *rest = whole;
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (!strcmp(part, "..") && out.size) {
            out.size = (size_t)(strrchr(out.data, '/') - out.data);
            out.data[out.size] = '\0';
        } else if (!text_among(part, NAMES("", ".", ".."))) {
            buf_printf(&out, "/%s", part);
        }
    }
    char *tidy = text_escaped(buf_text(&out));
    free(whole);
    buf_free(&out);
    return tidy;
}

char *file_follow(const char *path)
{
    enum { MOST_LINKS = 40 };
    char *current = mem_copy(path, strlen(path)), target[4096];
    ssize_t length;
    for (int i = 0; i < MOST_LINKS && (length = readlink(current, target, sizeof target - 1)) > 0;
         i++) {
        char *dir = file_dirname(current);
        target[length] = '\0';
        free(current);
        current = file_resolve(dir, target);
        free(dir);
    }
    return current;
}

/* Some file systems report a full disk only on close. */
static bool write_all(const char *path, int flags, const void *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (fd >= 0 && file_write_fd(fd, bytes, size))
        return close(fd) == 0;
    file_close(&fd);
    return false;
}

bool file_move(const char *from, const char *to)
{
    struct stat old;
    if (stat(to, &old) == 0)
        chmod(from, old.st_mode & 0777);
    return rename(from, to) == 0;
}

bool file_replace(const char *path, const void *bytes, size_t size, struct err *err)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return write_all(path, 0, bytes, size) || FAIL_SYSTEM(err, "cannot write %s", path);
    char *target = file_follow(path), *dir = file_dirname(target);
    char *draft = mem_format("%s/.ccgym-%d.tmp", dir, (int)gettid());
    unlink(draft);
    bool ok = write_all(draft, O_CREAT | O_EXCL, bytes, size) && file_move(draft, target);
    if (!ok) {
        int number = errno;
        unlink(draft);
        errno = number;
        err_system(err, "cannot write %s", path);
    }
    free(draft);
    free(dir);
    free(target);
    return ok;
}

int file_in_memory(const char *name, const void *bytes, size_t size, struct err *err)
{
    int fd = memfd_create(name, MFD_CLOEXEC);
    if (fd < 0 || !file_write_fd(fd, bytes, size) || lseek(fd, 0, SEEK_SET) < 0) {
        err_system(err, "cannot hold %s in memory", name);
        file_close(&fd);
    }
    return fd;
}

void file_close(int *fd)
{
    int number = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = number;
}

bool file_make_dirs(const char *path, mode_t mode, struct err *err)
{
    int made = mkdir(path, mode);
    if (made < 0 && errno == ENOENT && strchr(path, '/')) {
        char *parent = file_dirname(path);
        bool ok = file_make_dirs(parent, 0777, err);
        free(parent);
        if (!ok)
            return false;
        made = mkdir(path, mode);
    }
    struct stat status;
    if (made == 0 || (errno == EEXIST && stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return true;
    return FAIL_SYSTEM(err, "cannot create the directory %s", path);
}

char *file_make_temp_dir(struct err *err)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    char *absolute = file_resolve(NULL, parent);
    char *path = mem_format("%s/ccgym-XXXXXX", absolute);
    free(absolute);
    if (mkdtemp(path))
        return path;
    err_system(err, "cannot create a directory in %s", parent);
    free(path);
    return NULL;
}

bool file_list(int at, const char *path, struct strv *names)
{
    int fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *dir = fd < 0 ? NULL : fdopendir(fd);
    if (!dir) {
        file_close(&fd);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            strv_add(names, entry->d_name);
    closedir(dir);
    strv_sort(names);
    return true;
}

void file_remove(int at, const char *path)
{
    if (unlinkat(at, path, 0) == 0 || errno != EISDIR)
        return;
    struct strv names = {0};
    int dir = openat(at, path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (dir >= 0 && file_list(dir, ".", &names))
        for (size_t i = 0; i < names.count; i++)
            file_remove(dir, names.items[i]);
    strv_free(&names);
    file_close(&dir);
    unlinkat(at, path, AT_REMOVEDIR);
}

char *file_resolve(const char *dir, const char *path)
{
    if (*path == '/')
        return mem_copy(path, strlen(path));
    char *cwd = dir ? NULL : getcwd(NULL, 0);
    struct buf out = {0};
    buf_puts(&out, dir ? dir : cwd ? cwd : ".");
    free(cwd);
    while (text_starts(path, "./"))
        path += 2;
    if (strcmp(path, ".") != 0)
        buf_printf(&out, "%s%s", text_ends(buf_text(&out), "/") ? "" : "/", path);
    return buf_take(&out);
}

bool file_is_readable(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) > 0;
}

struct path file_in(const char *dir, const char *path)
{
    struct path whole;
    char *resolved = file_resolve(dir, path);
    snprintf(whole.text, sizeof whole.text, "%s", resolved);
    free(resolved);
    return whole;
}

char *file_dirname(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    while (length > 0 && path[length - 1] != '/')
        length--;
    return length ? mem_copy(path, length > 1 ? length - 1 : 1) : mem_copy(".", 1);
}

char *file_own_dir(void)
{
    char path[4096] = "";
    ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
    return file_dirname(length > 0 ? path : "");
}

struct fd_path file_fd_path(int fd)
{
    struct fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

uint64_t file_stamp(const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) < 0)
        return 0;
    const uint64_t facts[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                              (uint64_t)status.st_ctim.tv_sec, (uint64_t)status.st_ctim.tv_nsec};
    return hash_bytes(0, facts, sizeof facts) | 1;
}

char *file_shared_path(int fd)
{
    /* Not getpid(), in case /proc belongs to another PID namespace. */
    char self[32] = "";
    return mem_format("/proc/%s/fd/%d",
                      readlink("/proc/self", self, sizeof self - 1) > 0 ? self : "self", fd);
}

uint64_t file_digest(uint64_t hash, const char *path)
{
    struct buf bytes = {0};
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        file_read(path, SIZE_MAX / 2, &bytes, &(struct err){""}))
        hash = hash_bytes(hash, buf_text(&bytes), bytes.size);
    buf_free(&bytes);
    return hash;
}

static bool is_before(struct timespec one, struct timespec other)
{
    return one.tv_sec != other.tv_sec ? one.tv_sec < other.tv_sec : one.tv_nsec < other.tv_nsec;
}

bool file_is_since(const char *path, struct timespec start)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && !is_before(status.st_ctim, start);
}

bool file_is_born_since(const char *path, struct timespec start)
{
    struct statx status;
    return statx(AT_FDCWD, path, 0, STATX_BTIME, &status) == 0 && status.stx_mask & STATX_BTIME &&
           !is_before((struct timespec){status.stx_btime.tv_sec, status.stx_btime.tv_nsec}, start);
}

struct timespec file_next_tick(void)
{
    struct timespec now, tick;
    clock_gettime(CLOCK_REALTIME, &now);
    /* Not for ever, in case someone sets the clock back. */
    for (int waits = 0;
         clock_gettime(CLOCK_REALTIME_COARSE, &tick) == 0 && !is_before(now, tick) && waits < 100;
         waits++)
        clock_sleep(1);
    return tick;
}

void file_fill_stdio(void)
{
    for (int fd = 0; fd <= 2; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}
