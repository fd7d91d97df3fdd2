#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/command/status_view.h"
#include "driver/client/connection.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static const char usage[] =
    "usage: ccgym top [--interval TIME] [-n COUNT] [--dir DIR]\n"
    "\n"
    "Shows the daemon's status live, until q or Ctrl-C. Into a pipe or a file,\n"
    "it prints one frame after another.\n"
    "\n"
    "  --interval TIME   between frames (1s)\n"
    "  -n COUNT          stop after this many\n"
    "  --dir DIR         watch the daemon in DIR\n";

/* The other screen, with no cursor and no wrapping of long lines. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"

static void draw(const struct buf *frame, struct buf *out)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    buf_puts(out, "\033[H");
    const char *line = buf_text(frame);
    for (unsigned row = 1; *line && row != size.ws_row; row++) {
        size_t length = strcspn(line, "\n");
        buf_printf(out, "\033[K%.*s\n", (int)length, line);
        line += length + (line[length] != '\0');
    }
    buf_puts(out, "\033[J");
}

static void show(const json_t *status, const struct err *err, bool on_screen, struct buf *out)
{
    struct buf frame = {0};
    if (status)
        status_view_table(&frame, status);
    else
        text_escape(&frame, err->text);
    if (on_screen)
        draw(&frame, out);
    else
        buf_printf(out, "%s\n", buf_text(&frame));
    print_buf(out);
    buf_free(&frame);
}

/* False if the user has had enough. */
static bool pause_for(int signals, bool reads_keys, uint64_t millis)
{
    struct pollfd fds[] = {{.fd = signals, .events = POLLIN},
                           {.fd = reads_keys ? STDIN_FILENO : -1, .events = POLLIN}};
    char key = 0;
    poll(fds, COUNT(fds), millis > INT32_MAX ? INT32_MAX : (int)millis);
    if (fds[1].revents && read(STDIN_FILENO, &key, 1) <= 0)
        return false;
    return key != 'q' && !signals_take(signals, 0);
}

int top_main(char **args)
{
    const char *dir = NULL;
    uint64_t millis = 1000, frames = UINT64_MAX;
    const struct flag flags[] = {{"--interval", .millis = &millis},
                                 {"-n", .count = &frames, .least = 1},
                                 {"--dir", .value = &dir},
                                 {0}};
    parse_or_exit(&(struct command_line){.usage = usage, .flags = flags}, args, 0, 0);

    struct err err;
    json_t *status = connection_status(dir, &err);
    if (!status)
        return say_failure(&err);
    struct buf out = {0};
    struct termios modes, quiet;
    bool on_screen = isatty(STDOUT_FILENO) && frames > 1;
    bool reads_keys = on_screen && tcgetattr(STDIN_FILENO, &modes) == 0;
    int signals = signals_open();
    if (reads_keys) {
        quiet = modes;
        quiet.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        quiet.c_cc[VSUSP] = _POSIX_VDISABLE;
        tcsetattr(STDIN_FILENO, TCSANOW, &quiet);
    }
    buf_puts(&out, on_screen ? ENTER_SCREEN : "");
    for (;; status = connection_status(dir, &err)) {
        show(status, &err, on_screen, &out);
        json_decref(status);
        if (!--frames || !pause_for(signals, reads_keys, millis))
            break;
    }
    buf_puts(&out, on_screen ? LEAVE_SCREEN : "");
    print_buf(&out);
    if (reads_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    return 0;
}
