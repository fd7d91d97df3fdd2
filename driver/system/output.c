#include "driver/system/output.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Beside the main file NAME is the folder .NAME.ccgym, which holds these. */
#define ASIDE ".ccgym"
#define LOCK "/lock"
#define DRAFTS "/drafts"
#define COMMITTED "/committed"

static char *aside_of(const char *path)
{
    char *target = file_follow(path), *near = file_dirname(target), *dir = file_resolve(NULL, near);
    char *aside = mem_format("%s/.%.200s" ASIDE, dir, text_basename(target));
    free(dir);
    free(near);
    free(target);
    return aside;
}

bool output_is_aside(const char *name)
{
    return *name == '.' && text_ends(name, ASIDE);
}

/* A writer that ends removes the lock's file, so a lock counts only on the one that is there now.
 */
static bool take_lock(struct output *output, const char *path, struct err *err)
{
    char *name = mem_format("%s" LOCK, output->aside);
    bool ok = true;
    for (struct stat status = {0}; ok && !status.st_nlink;) {
        file_close(&output->lock);
        ok = mkdir(output->aside, 0777) == 0 || errno == EEXIST;
        if (ok && (output->lock = open(name, O_RDWR | O_CREAT | O_CLOEXEC, 0666)) < 0)
            ok = errno == ENOENT && lstat(output->aside, &(struct stat){0}) < 0;
        else if (ok)
            ok = flock(output->lock, LOCK_EX | LOCK_NB) == 0 && fstat(output->lock, &status) == 0;
    }
    free(name);
    if (ok)
        return true;
    file_close(&output->lock);
    return errno == EWOULDBLOCK
               ? FAIL(err, "another ccgym is writing %s (wait for it, or write elsewhere)", path)
               : FAIL_SYSTEM(err, "cannot write %s", path);
}

typedef bool visitor(const char *draft, const char *place, struct err *err);

/* Visits each file under `drafts`, with its place under `dir`. Makes the folders that it needs. */
static bool walk(const char *drafts, const char *dir, visitor *visit, struct err *err)
{
    struct strv names = {0};
    bool ok = file_list(AT_FDCWD, drafts, &names) || FAIL_SYSTEM(err, "%s", drafts);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *draft = file_resolve(drafts, names.items[i]),
             *place = file_resolve(dir, names.items[i]);
        struct stat status;
        ok = stat(draft, &status) == 0 && S_ISDIR(status.st_mode)
                 ? file_make_dirs(place, 0777, err) && walk(draft, place, visit, err)
                 : visit(draft, place, err);
        free(place);
        free(draft);
    }
    strv_free(&names);
    return ok;
}

/* Whatever can go wrong should do so here, while the old result is still whole. */
static bool prepare(const char *draft, const char *place, struct err *err)
{
    struct stat status;
    char *target = file_follow(place), *dir = file_dirname(target);
    bool exists = stat(place, &status) == 0;
    int fd = open(draft, O_RDONLY | O_CLOEXEC);
    bool ok = (!exists || !S_ISDIR(status.st_mode) || FAIL(err, "%s is a folder", place)) &&
              ((fd >= 0 && fsync(fd) == 0 &&
                ((exists && !S_ISREG(status.st_mode)) || access(dir, W_OK) == 0)) ||
               FAIL_SYSTEM(err, "cannot write %s", place));
    file_close(&fd);
    free(dir);
    free(target);
    return ok;
}

/* A link may lead to another file system, or to a device. */
static bool move(const char *draft, const char *place, struct err *err)
{
    struct stat status;
    struct buf bytes = {0};
    char *target = file_follow(place);
    bool is_plain = stat(place, &status) < 0 || S_ISREG(status.st_mode);
    bool ok = (is_plain && file_move(draft, target)) ||
              (file_read(draft, SIZE_MAX / 2, &bytes, err) &&
               file_replace(place, bytes.data, bytes.size, err));
    buf_free(&bytes);
    free(target);
    return ok;
}

static bool finish_moves(const struct output *output, struct err *err)
{
    char *committed = mem_format("%s" COMMITTED, output->aside);
    bool ok = access(committed, F_OK) < 0 || walk(committed, output->dir, move, err);
    if (ok)
        file_remove(AT_FDCWD, committed);
    file_remove(AT_FDCWD, output->drafts);
    free(committed);
    return ok && file_make_dirs(output->drafts, 0777, err);
}

static void do_nothing(int number)
{
    (void)number;
}

/* Children would inherit SIG_IGN, but do not inherit a handler. */
static void survive_failed_writes(void)
{
    const struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_RESTART};
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
}

bool output_claim(struct output *output, const char *path, struct err *err)
{
    struct stat status;
    char *dir = file_dirname(path);
    *output = (struct output){.dir = file_resolve(NULL, dir), .aside = aside_of(path), .lock = -1};
    free(dir);
    bool exists = stat(path, &status) == 0, is_device = exists && S_ISCHR(status.st_mode);
    /* Such as /dev/null, which has nothing to keep whole and no room beside it. */
    if (is_device) {
        free(output->aside);
        if (!(output->aside = file_make_temp_dir(err)))
            return false;
    }
    output->drafts = mem_format("%s" DRAFTS, output->aside);
    if (text_ends(path, "/") || (exists && !is_device && !S_ISREG(status.st_mode)))
        return FAIL(err, "cannot write %s: it is not a regular file", path);
    survive_failed_writes();
    return take_lock(output, path, err) && finish_moves(output, err);
}

bool output_write(const struct output *output, const char *name, const void *bytes, size_t size,
                  struct err *err)
{
    char *path = mem_format("%s/%s", output->drafts, name), *dir = file_dirname(path);
    bool ok = (file_make_dirs(dir, 0777, err) && file_replace(path, bytes, size, err)) ||
              FAIL_SYSTEM(err, "cannot write %s/%s", output->dir, name);
    free(dir);
    free(path);
    return ok;
}

bool output_commit(const struct output *output, struct err *err)
{
    char *committed = mem_format("%s" COMMITTED, output->aside);
    bool ok = walk(output->drafts, output->dir, prepare, err) &&
              (rename(output->drafts, committed) == 0 ||
               FAIL_SYSTEM(err, "cannot write in %s", output->dir)) &&
              finish_moves(output, err);
    free(committed);
    return ok;
}

void output_release(struct output *output)
{
    if (output->aside && output->lock >= 0) {
        char *lock = mem_format("%s" LOCK, output->aside);
        file_remove(AT_FDCWD, output->drafts);
        unlink(lock);
        rmdir(output->aside);
        file_close(&output->lock);
        free(lock);
    }
    free(output->drafts);
    free(output->aside);
    free(output->dir);
    *output = (struct output){0};
}

bool output_settle(const char *path, struct err *err)
{
    struct output output = {0};
    char *aside = aside_of(path), *committed = mem_format("%s" COMMITTED, aside);
    bool ok = access(committed, F_OK) < 0 || output_claim(&output, path, err);
    output_release(&output);
    free(committed);
    free(aside);
    return ok;
}
