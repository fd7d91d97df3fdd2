#include "clients/cli/launcher/capture.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

static bool open_terminal(int like, int *ours, int *theirs)
{
    struct termios modes;
    struct winsize size;
    *ours = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (*ours < 0 || unlockpt(*ours) < 0 ||
        (*theirs = ioctl(*ours, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0) {
        file_close(ours);
        return false;
    }
    /* The real terminal translates newlines when the bytes reach it. */
    tcgetattr(*theirs, &modes);
    cfmakeraw(&modes);
    tcsetattr(*theirs, TCSANOW, &modes);
    if (ioctl(like, TIOCGWINSZ, &size) == 0)
        ioctl(*theirs, TIOCSWINSZ, &size);
    return true;
}

static bool open_stream(int like, int *ours, int *theirs)
{
    int ends[2];
    if (like < 0 || !isatty(like) || !open_terminal(like, ours, theirs)) {
        if (pipe2(ends, O_CLOEXEC) < 0)
            return false;
        *ours = ends[0];
        *theirs = ends[1];
    }
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

static bool share_a_place(void)
{
    struct stat output, errors;
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           output.st_dev == errors.st_dev && output.st_ino == errors.st_ino;
}

bool capture_open(struct capture *capture, bool is_data, struct err *err)
{
    *capture = (struct capture){.ours = {-1, -1}, .theirs = {-1, -1}};
    int *ours = capture->ours, *theirs = capture->theirs;
    bool ok = open_stream(STDERR_FILENO, &ours[CAPTURE_ERRORS], &theirs[CAPTURE_ERRORS]);
    if (ok && !is_data && share_a_place())
        ok = (theirs[CAPTURE_OUTPUT] = fcntl(theirs[CAPTURE_ERRORS], F_DUPFD_CLOEXEC, 3)) >= 0;
    else if (ok)
        ok = open_stream(is_data ? -1 : STDOUT_FILENO, &ours[CAPTURE_OUTPUT],
                         &theirs[CAPTURE_OUTPUT]);
    return ok || FAIL_SYSTEM(err, "cannot hold the compiler's output");
}

void capture_detach(struct capture *capture)
{
    for (size_t i = 0; i < CAPTURE_STREAMS; i++)
        file_close(&capture->theirs[i]);
}

void capture_read(struct capture *capture)
{
    enum { STEP = 16384, MOST_STEPS = 256 };
    for (size_t i = 0; i < CAPTURE_STREAMS; i++) {
        for (int step = 0; capture->ours[i] >= 0 && step < MOST_STEPS; step++) {
            ssize_t got = read(capture->ours[i], buf_reserve(&capture->bytes[i], STEP), STEP);
            if (got < 0 && errno == EAGAIN)
                break;
            if (got > 0)
                buf_commit(&capture->bytes[i], (size_t)got);
            else
                file_close(&capture->ours[i]);
        }
    }
}

void capture_release_through(struct capture *capture, const char *ending, bool again)
{
    const char *errors = buf_text(&capture->bytes[CAPTURE_ERRORS]);
    const char *line = ending && !capture->released ? strstr(errors, ending) : NULL;
    const char *end = line ? strchr(line, '\n') : NULL;
    if (!end)
        return;
    capture->released = (size_t)(end + 1 - errors);
    if (!again)
        file_write_fd(STDERR_FILENO, errors, capture->released);
}

bool capture_release(const struct capture *capture)
{
    const struct buf *output = &capture->bytes[CAPTURE_OUTPUT],
                     *errors = &capture->bytes[CAPTURE_ERRORS];
    bool wrote_errors = file_write_fd(STDERR_FILENO, buf_text(errors) + capture->released,
                                      errors->size - capture->released);
    return (wrote_errors || !share_a_place()) &&
           file_write_fd(STDOUT_FILENO, output->data, output->size);
}

void capture_close(struct capture *capture)
{
    capture_detach(capture);
    for (size_t i = 0; i < CAPTURE_STREAMS; i++) {
        file_close(&capture->ours[i]);
        buf_free(&capture->bytes[i]);
    }
}
