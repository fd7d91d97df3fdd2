/* Running and timing a pipeline, on this machine or on another. */
#include "clients/halide/runner/timer.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct halide_buffer_t buffers[TIMER_MOST_ARGUMENTS];
static struct timer_reply reply;
/* Each thread has a row. Halide's own limit is 256. */
enum { MOST_THREADS = 257 };
static double parts[MOST_THREADS][TIMER_MOST_PARTS], entered_at;
static double lag; /* of reading the clock */
static int current_part = -1;
static atomic_int thread_count;

double ccgym_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static double *own_parts(void)
{
    static _Thread_local double *own;
    return own ? own : (own = parts[thread_count++ % MOST_THREADS]);
}

int ccgym_count(int part, int around, double since, double share)
{
    const double time = ccgym_now() - since;
    double *own = own_parts();
    own[part] += (time - lag) * share;
    own[around] -= (time + lag) * share;
    return 0;
}

static double least_lag(void)
{
    enum { READINGS = 64 };
    double least = 1;
    for (int round = 0; round < 4; round++) {
        double start = ccgym_now(), end = start;
        for (int i = 0; i < READINGS; i++)
            end = ccgym_now();
        least = end - start < least ? end - start : least;
    }
    return least / READINGS;
}

/* Sets them back to 0. */
static void take_parts(struct timer_control *control, int runs)
{
    memset(control->parts, 0, control->part_count * sizeof *control->parts);
    for (int thread = 0; thread < thread_count && thread < MOST_THREADS; thread++) {
        for (uint32_t i = 0; i < control->part_count; i++) {
            control->parts[i] += parts[thread][i] / runs;
            parts[thread][i] = 0;
        }
    }
}

int ccgym_enter(int part)
{
    double time = ccgym_now();
    if (current_part >= 0)
        own_parts()[current_part] += time - entered_at;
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

/* A generator's library takes inputs in its own order, and even those that it does not use. */
static void bind_arguments(const struct halide_filter_metadata_t *about,
                           struct timer_control *control, void **bound)
{
    static struct halide_scalar_value_t zero;
    static struct halide_dimension_t no_dims[TIMER_MOST_DIMENSIONS];
    static struct halide_buffer_t unused = {.host = (uint8_t *)&zero, .dim = no_dims};
    struct halide_buffer_t *output = buffers + control->input_count;
    for (int i = 0; i < about->num_arguments; i++) {
        const struct halide_filter_argument_t *wanted = &about->arguments[i];
        bound[i] = wanted->kind == halide_argument_kind_output_buffer  ? (void *)output++
                   : wanted->kind == halide_argument_kind_input_buffer ? (void *)&unused
                                                                       : (void *)&zero;
        for (struct timer_argument *input = control->arguments;
             input < control->arguments + control->input_count; input++)
            if (wanted->kind != halide_argument_kind_output_buffer &&
                !strncmp(input->name, wanted->name, sizeof input->name - 1))
                bound[i] = input->is_buffer ? (void *)&buffers[input - control->arguments]
                                            : &input->scalar;
    }
}

struct timer_reply timer_run(const struct timer_pipeline *pipeline, struct timer_control *control,
                             uint8_t *data, double duration)
{
    static void **arguments;
    if (!arguments) {
        if (!(arguments =
                  (void **)calloc((size_t)pipeline->about->num_arguments, sizeof *arguments)))
            return (struct timer_reply){INVALID, 0, "it ran out of memory"};
        bind_arguments(pipeline->about, control, arguments);
        halide_set_error_handler(note_error);
        lag = least_lag();
    }
    for (uint32_t i = 0; i < control->argument_count; i++) {
        struct timer_argument *argument = &control->arguments[i];
        buffers[i] = (struct halide_buffer_t){
            .host = !data || argument->offset < 0 ? NULL : data + argument->offset,
            .type = argument->type,
            .dimensions = argument->dimensions,
            .dim = argument->dims};
    }
    reply = (struct timer_reply){0};
    /* The first run fills the caches and wakes the threads, so it counts only if it is the last. */
    double start = ccgym_now(), end = start + duration;
    for (int runs = 0; !reply.verdict; runs++) {
        if (runs < 2) {
            take_parts(control, 1);
            start = ccgym_now();
        }
        if (pipeline->call(arguments) && !reply.verdict)
            note_error(NULL, "it returned an error");
        ccgym_enter(-1);
        if (entered_at < end)
            continue;
        reply.seconds = (entered_at - start) / (runs ? runs : 1);
        take_parts(control, runs ? runs : 1);
        break;
    }
    return reply;
}
