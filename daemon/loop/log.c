#include "daemon/loop/log.h"

#include "base/text.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

static _Atomic enum ccgym_log_level threshold = CCGYM_LOG_INFO;
static atomic_bool to_journal;
static atomic_uint dropped;

void log_open(enum ccgym_log_level level)
{
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat status;
    char identity[64] = "";
    if (stream && fstat(STDERR_FILENO, &status) == 0)
        snprintf(identity, sizeof identity, "%ju:%ju", (uintmax_t)status.st_dev,
                 (uintmax_t)status.st_ino);
    to_journal = stream && !strcmp(stream, identity);
    threshold = level;
}

enum ccgym_log_level log_level(void)
{
    return threshold;
}

void log_at(enum ccgym_log_level level, const char *format, ...)
{
    static const char *const journal[] = {"<3>", "<4>", "<6>", "<7>"};
    static const char *const plain[] = {
        "ccgymd: error: ", "ccgymd: warning: ", "ccgymd: ", "ccgymd: debug: "};
    if ((unsigned)level > (unsigned)threshold)
        return;
    int number = errno;
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);

    struct buf line = {0};
    unsigned missed = atomic_exchange(&dropped, 0);
    buf_puts(&line, to_journal ? journal[level] : plain[level]);
    if (missed)
        buf_printf(&line, "(%u lines were dropped before this one) ", missed);
    text_escape(&line, text);
    /* A pipe that polls as writable takes this much without blocking. */
    if (line.size >= PIPE_BUF)
        line.size = PIPE_BUF - 1;
    buf_puts(&line, "\n");
    struct pollfd ready = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&ready, 1, 0) <= 0 || write(STDERR_FILENO, line.data, line.size) < 0)
        dropped += missed + 1;
    buf_free(&line);
    errno = number;
}

void log_for_policy(enum ccgym_log_level level, const char *message)
{
    log_at(level, "policy: %s", message ? message : "");
}
