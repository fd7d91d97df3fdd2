#include "driver/client/pairs.h"

#include "base/file.h"
#include "driver/compiler/advise.h"
#include "driver/system/signals.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

/* Any number would do that is below every limit on descriptors and not in use. */
enum { FIXED_DIR_FD = 200 };

/* A pair on which the launcher itself asks. */
struct line {
    struct connection *connection;
    int advice, observations;
    int requests; /* to stop, which are left pending for the caller */
};

/* The compiler reaches the pairs through a descriptor, as no path leads there for other users. By
 * default that is this process's own, which a wrapper script cannot close. */
static char *path_to_pairs(const struct compile *compile, int *dir)
{
    char self[32] = "";
    if (compile->reading.same_path) {
        int fixed = fcntl(*dir, F_DUPFD, FIXED_DIR_FD);
        file_close(dir);
        *dir = fixed;
        return mem_string(file_fd_path(fixed).text);
    }
    /* Not getpid(), in case /proc belongs to another PID namespace. */
    return mem_format("/proc/%s/fd/%d",
                      readlink("/proc/self", self, sizeof self - 1) > 0 ? self : "self", *dir);
}

static int open_end(const struct hookup *hookup, const char *suffix, int mode)
{
    char *path = mem_format("%s%s", hookup->base, suffix);
    int fd = open(path, mode | O_NONBLOCK | O_CLOEXEC);
    free(path);
    return fd;
}

static bool exchange(struct hookup *hookup, const struct buf *log, int64_t *advice, struct err *err)
{
    struct line *line = hookup->owner;
    struct message message;
    /* With the read end open too, a daemon that has gone cannot raise SIGPIPE. */
    if (line->advice < 0) {
        line->advice = open_end(hookup, ".in", O_RDWR);
        line->observations = open_end(hookup, ".out", O_RDWR);
        line->requests = signals_open_requests();
    }
    if (line->advice < 0 || !file_write_fd(line->observations, log->data, log->size))
        return FAIL_SYSTEM(err, "cannot ask the daemon about %s", hookup->kind->name);
    struct pollfd fds[] = {{line->advice, POLLIN, 0}, {line->requests, POLLIN, 0}};
    while (poll(fds, COUNT(fds), CONNECTION_TICK_MS) <= 0) {
        enum arrival arrival = connection_take(line->connection, &message, err);
        if (arrival == ARRIVED)
            err_set(err, "%s", json_get_text(message.json, "error", "the daemon makes no sense"));
        if (arrival != NOTHING_YET || !connection_tick(line->connection, err))
            return false;
    }
    if (fds[1].revents)
        return FAIL(err, "interrupted");
    return read(line->advice, advice, sizeof *advice) == sizeof *advice ||
           FAIL(err, "the daemon's advice was cut short");
}

bool pairs_advise(const struct compile *compile, const struct job_grant *grant,
                  struct connection *connection, struct advised *advised, struct err *err)
{
    struct hookup hookups[JOB_MOST_PAIRS];
    struct line lines[JOB_MOST_PAIRS];
    char *dir = path_to_pairs(compile, &connection->passed);
    bool ok = true;
    for (size_t i = 0; i < grant->pair_count; i++) {
        const struct job_pair *pair = &grant->pairs[i];
        char *base = mem_format("%s/%s", dir, pair->name), *fifo = mem_format("%s.out", base);
        lines[i] = (struct line){connection, -1, -1, -1};
        hookups[i] = (struct hookup){kind_named(pair->kind),
                                     base,
                                     pair->growth,
                                     exchange,
                                     &lines[i],
                                     .subjects = pair->subjects,
                                     .is_guarded = pair->is_guarded};
        ok = ok && (hookups[i].kind || FAIL(err, "this ccgym has no kind %s", pair->kind)) &&
             (access(fifo, W_OK) == 0 ||
              FAIL_SYSTEM(err, "cannot reach the job's pair through /proc"));
        free(fifo);
    }
    *advised = (struct advised){0};
    ok = ok && compile_advise(compile, hookups, grant->pair_count, advised, err);
    for (size_t i = 0; i < grant->pair_count; i++) {
        file_close(&lines[i].observations);
        file_close(&lines[i].advice);
        file_close(&lines[i].requests);
        free((char *)hookups[i].base);
    }
    free(dir);
    return ok;
}

void pairs_remove(const struct connection *connection)
{
    int dir = connection->passed;
    char *path = realpath(file_fd_path(dir).text, NULL);
    struct strv names = {0};
    file_list(dir, ".", &names);
    for (size_t i = 0; i < names.count; i++) {
        struct stat status;
        if (fstatat(dir, names.items[i], &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISFIFO(status.st_mode))
            unlinkat(dir, names.items[i], 0);
    }
    if (path)
        rmdir(path);
    strv_free(&names);
    free(path);
}
