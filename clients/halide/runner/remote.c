/* The main of a candidate on another machine. Requests come on stdin with the control and the new
 * inputs, and replies go to stdout with the outputs. measure/remote.cpp is the other end. */
#include "clients/halide/runner/timer.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* link-remote defines these. They are null in the program that has no candidate. */
extern int (*const ccgym_call)(void **);
extern const struct halide_filter_metadata_t *(*const ccgym_about)(void);

static struct timer_control control;
static int replies;

static void get(void *bytes, size_t size)
{
    if (fread(bytes, 1, size, stdin) != size)
        _exit(0);
}

static void put(const void *bytes, size_t size)
{
    for (const char *at = bytes, *end = at + size; at < end;) {
        ssize_t written = write(replies, at, (size_t)(end - at));
        if (written <= 0)
            _exit(1);
        at += written;
    }
}

/* The tuner cannot end a process here, so one that runs too long ends itself. */
static void give_up(int number)
{
    static const struct timer_reply reply = {SLOW, 0, "it ran out of time"};
    put(&reply, sizeof reply);
    _exit(number);
}

static void greet(void)
{
    struct timer_features features;
    const char *threads = getenv("HL_NUM_THREADS");
    put(TIMER_GREETING, strlen(TIMER_GREETING));
    get(&features, sizeof features);
    struct timer_hello hello = {
        (int32_t)(threads ? strtol(threads, NULL, 10) : sysconf(_SC_NPROCESSORS_ONLN)),
        halide_can_use_target_features((int)features.count, features.words)};
    put(&hello, sizeof hello);
}

static void get_data(uint8_t *data, size_t size, const struct timer_request *request)
{
    mprotect(data, size, PROT_READ | PROT_WRITE);
    for (uint32_t i = 0; i < control.argument_count; i++) {
        const struct timer_argument *argument = &control.arguments[i];
        if (argument->follows || timer_returns(&control, i, request))
            memset(data + argument->offset - TIMER_GUARD_BYTES, TIMER_JUNK,
                   argument->bytes + 2 * TIMER_GUARD_BYTES);
        if (argument->follows)
            get(data + argument->offset, argument->bytes);
    }
    mprotect(data + control.outputs_size, size - control.outputs_size, PROT_READ);
}

static void put_results(const uint8_t *data, const struct timer_request *request)
{
    put(control.parts, control.part_count * sizeof *control.parts);
    for (uint32_t i = 0; i < control.argument_count; i++) {
        const struct timer_argument *argument = &control.arguments[i];
        put(argument->dims, sizeof argument->dims);
        if (data && timer_returns(&control, i, request))
            put(data + argument->offset - TIMER_GUARD_BYTES,
                argument->bytes + 2 * TIMER_GUARD_BYTES);
    }
}

int main(int count, char **args)
{
    /* So that candidates do not pile up here, and the next can be copied to the same name. */
    if (count)
        unlink(args[0]);
    replies = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    signal(SIGALRM, give_up);
    greet();
    for (uint8_t *data = NULL; ccgym_call;) {
        struct timer_request request;
        uint64_t size;
        get(&request, sizeof request);
        get(&size, sizeof size);
        get(&control, offsetof(struct timer_control, arguments));
        get(control.arguments, control.argument_count * sizeof *control.arguments);
        if (size && !data)
            data = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (data == MAP_FAILED)
            return 1;
        if (data)
            get_data(data, size, &request);
        alarm((unsigned)request.limit + 1);
        const struct timer_reply reply = timer_run(
            &(struct timer_pipeline){ccgym_call, ccgym_about()}, &control, data, request.duration);
        alarm(0);
        put(&reply, sizeof reply);
        if (!reply.verdict)
            put_results(data, &request);
    }
}
