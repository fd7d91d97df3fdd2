#include "clients/halide/runner/timer.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static struct timer_reply reply;
static double parts[TIMER_MOST_PARTS], entered_at;
static int current_part = -1;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

int ccgym_enter(int part)
{
    double time = now();
    if (current_part >= 0)
        parts[current_part] += time - entered_at;
    current_part = part;
    entered_at = time;
    return 0;
}

static void note_error(void *context, const char *message)
{
    (void)context;
    reply.verdict = INVALID;
    snprintf(reply.cause, sizeof reply.cause, "%s", message);
}

void *timer_load(void)
{
    char name[40];
    for (int i = 0;; i++) {
        snprintf(name, sizeof name, "CCGYM_LINK_%d", i);
        const char *path = getenv(name);
        if (!path)
            break;
        if (!dlopen(path, RTLD_NOW | RTLD_GLOBAL))
            return NULL;
    }
    snprintf(name, sizeof name, "/proc/self/fd/%d", TIMER_LIBRARY_FD);
    return dlopen(name, RTLD_NOW);
}

/* NULL if the file is empty. */
static void *map(int fd)
{
    struct stat file;
    if (fstat(fd, &file) < 0 || !file.st_size)
        return NULL;
    void *memory = mmap(NULL, (size_t)file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        _exit(1);
    return memory;
}

static void run(int (*function)(void **), struct timer_control *control, uint8_t *data,
                double duration)
{
    void *arguments[TIMER_MOST_ARGUMENTS];
    for (uint32_t i = 0; i < control->argument_count; i++) {
        struct timer_argument *argument = &control->arguments[i];
        argument->buffer.dim = argument->dims;
        argument->buffer.host = !data || argument->offset < 0 ? NULL : data + argument->offset;
        arguments[i] = argument->is_buffer ? (void *)&argument->buffer : &argument->scalar;
    }
    reply = (struct timer_reply){0};
    /* The first run fills the caches and wakes the threads, so it counts only if it is the last. */
    double start = now(), end = start + duration;
    for (int runs = 0; !reply.verdict; runs++) {
        if (runs < 2) {
            memset(parts, 0, control->part_count * sizeof *parts);
            start = now();
        }
        if (function(arguments) && !reply.verdict)
            note_error(NULL, "it returned an error");
        ccgym_enter(-1);
        if (entered_at < end)
            continue;
        reply.seconds = (entered_at - start) / (runs ? runs : 1);
        for (uint32_t i = 0; i < control->part_count; i++)
            control->parts[i] = parts[i] / (runs ? runs : 1);
        break;
    }
}

void timer_serve(void)
{
    struct timer_control *control = map(TIMER_CONTROL_FD);
    uint8_t *data = map(TIMER_DATA_FD);
    if (data)
        mprotect(data + control->outputs_size,
                 (size_t)lseek(TIMER_DATA_FD, 0, SEEK_END) - control->outputs_size, PROT_READ);
    halide_set_error_handler(note_error);
    void *library = timer_load();
    int (*function)(void **) =
        library ? (int (*)(void **))dlsym(library, "ccgym_candidate_argv") : NULL;
    if (!function)
        note_error(NULL, dlerror());
    double duration;
    while (write(STDIN_FILENO, &reply, sizeof reply) > 0 && function &&
           read(STDIN_FILENO, &duration, sizeof duration) > 0)
        run(function, control, data, duration);
    _exit(0);
}
