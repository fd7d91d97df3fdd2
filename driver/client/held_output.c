#include "driver/client/held_output.h"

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
    if (!isatty(like) || !open_terminal(like, ours, theirs)) {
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

bool held_open(struct held_output *held, bool is_data, struct err *err)
{
    *held = (struct held_output){.ours = {-1, -1}, .theirs = {-1, -1}};
    int *ours = held->ours, *theirs = held->theirs;
    bool ok = open_stream(STDERR_FILENO, &ours[HELD_ERRORS], &theirs[HELD_ERRORS]);
    if (ok && is_data)
        ok = (held->file = file_in_memory("stdout", "", 0, err)) > 0 &&
             (theirs[HELD_OUTPUT] = fcntl(held->file, F_DUPFD_CLOEXEC, 3)) >= 0;
    else if (ok && share_a_place())
        ok = (theirs[HELD_OUTPUT] = fcntl(theirs[HELD_ERRORS], F_DUPFD_CLOEXEC, 3)) >= 0;
    else if (ok)
        ok = open_stream(STDOUT_FILENO, &ours[HELD_OUTPUT], &theirs[HELD_OUTPUT]);
    return ok || FAIL_SYSTEM(err, "cannot hold the compiler's output");
}

void held_detach(struct held_output *held)
{
    for (size_t i = 0; i < HELD_STREAMS; i++)
        file_close(&held->theirs[i]);
}

void held_read(struct held_output *held)
{
    enum { STEP = 16384, MOST_STEPS = 256 };
    for (size_t i = 0; i < HELD_STREAMS; i++) {
        for (int step = 0; held->ours[i] >= 0 && step < MOST_STEPS; step++) {
            ssize_t got = read(held->ours[i], buf_reserve(&held->bytes[i], STEP), STEP);
            if (got < 0 && errno == EAGAIN)
                break;
            if (got > 0)
                buf_commit(&held->bytes[i], (size_t)got);
            else
                file_close(&held->ours[i]);
        }
    }
}

void held_read_last(struct held_output *held)
{
    held_read(held);
    if (held->file > 0)
        file_read(file_fd_path(held->file).text, SIZE_MAX / 2, &held->bytes[HELD_OUTPUT],
                  &(struct err){""});
}

void held_release_through(struct held_output *held, const char *ending, bool again)
{
    const char *errors = buf_text(&held->bytes[HELD_ERRORS]);
    const char *line = ending && !held->released ? strstr(errors, ending) : NULL;
    const char *end = line ? strchr(line, '\n') : NULL;
    if (!end)
        return;
    held->released = (size_t)(end + 1 - errors);
    if (!again)
        file_write_fd(STDERR_FILENO, errors, held->released);
}

bool held_release(const struct held_output *held)
{
    const struct buf *output = &held->bytes[HELD_OUTPUT], *errors = &held->bytes[HELD_ERRORS];
    bool wrote_errors = file_write_fd(STDERR_FILENO, buf_text(errors) + held->released,
                                      errors->size - held->released);
    return (wrote_errors || !share_a_place()) &&
           file_write_fd(STDOUT_FILENO, output->data, output->size);
}

void held_close(struct held_output *held)
{
    held_detach(held);
    if (held->file > 0)
        file_close(&held->file);
    for (size_t i = 0; i < HELD_STREAMS; i++) {
        file_close(&held->ours[i]);
        buf_free(&held->bytes[i]);
    }
}
