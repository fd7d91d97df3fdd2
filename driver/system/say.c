#include "driver/system/say.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool has_progress_line;

void say_progress_done(void)
{
    if (has_progress_line)
        file_write_fd(STDERR_FILENO, "\r\033[K", 4);
    has_progress_line = false;
}

__attribute__((format(printf, 2, 0))) static void say_list(bool stays_open, const char *format,
                                                           va_list args)
{
    say_progress_done();
    char text[2048];
    struct buf line = {0};
    vsnprintf(text, sizeof text, format, args);
    buf_puts(&line, "ccgym: ");
    text_escape(&line, text);
    buf_puts(&line, stays_open ? "" : "\n");
    if (stays_open)
        has_progress_line = true;
    file_write_fd(STDERR_FILENO, line.data, line.size); /* in one piece, for parallel builds */
    buf_free(&line);
}

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_list(false, format, args);
    va_end(args);
}

void say_lines(const char *prefix, const char *text)
{
    enum { MOST_LINES = 40 };
    struct strv lines = {0};
    char *copy = mem_string(text), *rest = copy;
    for (const char *line; (line = text_next_line(&rest));)
        strv_add(&lines, line);
    for (size_t i = lines.count > MOST_LINES ? lines.count - MOST_LINES : 0; i < lines.count; i++)
        say("%s%s", prefix, lines.items[i]);
    strv_free(&lines);
    free(copy);
}

unsigned say_progress(const char *format, ...)
{
    bool is_terminal = isatty(STDERR_FILENO);
    va_list args;
    va_start(args, format);
    say_list(is_terminal, format, args);
    va_end(args);
    return is_terminal ? 200 : 15000;
}

int say_failure(const struct err *err)
{
    say("%s", err->text);
    return 1;
}

void exit_with_usage(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    say_list(false, format, args);
    va_end(args);
    _exit(EXIT_USAGE);
}

void parse_or_exit(struct command_line *line, char **args, size_t least, size_t most)
{
    struct err err;
    if (!flags_parse(line, args, &err))
        exit_with_usage("%s", err.text);
    if (line->operands.count > most)
        exit_with_usage("unexpected argument \"%s\" (see --help)", line->operands.items[most]);
    if (line->operands.count < least)
        exit_with_usage("%.*s", (int)strcspn(line->usage, "\n"), line->usage);
}

void print_buf(struct buf *text)
{
    if (!file_write_fd(STDOUT_FILENO, text->data, text->size)) {
        say("cannot write: %s", strerror(errno));
        _exit(1);
    }
    buf_free(text);
}

void print_json(json_t *json, size_t flags)
{
    struct buf text = {0};
    json_append(&text, json, flags | JSON_ENSURE_ASCII);
    buf_puts(&text, "\n");
    print_buf(&text);
    json_decref(json);
}

uint64_t count_or_exit(const char *option, const char *text)
{
    uint64_t count;
    if (!text_to_count(text, &count))
        exit_with_usage("%s takes a whole number, not \"%s\"", option, text);
    return count;
}
