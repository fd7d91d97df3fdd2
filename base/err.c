#include "base/err.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Goes through a copy, so that an argument may be the error's own text. */
__attribute__((format(printf, 3, 0))) static void compose(struct err *err, const char *cause,
                                                          const char *format, va_list args)
{
    struct err next;
    vsnprintf(next.text, sizeof next.text, format, args);
    size_t used = strlen(next.text);
    if (cause && snprintf(next.text + used, sizeof next.text - used, ": %s", cause) < 0)
        next.text[used] = '\0';
    *err = next;
}

void err_set(struct err *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    compose(err, NULL, format, args);
    va_end(args);
}

void err_system(struct err *err, const char *format, ...)
{
    int number = errno;
    va_list args;
    va_start(args, format);
    compose(err, strerror(number), format, args);
    va_end(args);
    errno = number;
}

void err_prefix(struct err *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const struct err cause = *err;
    compose(err, cause.text, format, args);
    va_end(args);
}
