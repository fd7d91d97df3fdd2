/* The runner's start, before the main of Halide's RunGen. With no arguments it serves the tuner.
 * Otherwise it hands the candidate to RunGen. */
#include "clients/halide/runner/timer.h"

#include <stdio.h>
#include <unistd.h>

__attribute__((constructor)) static void start(int count)
{
    if (count == 1)
        timer_serve();
    struct timer_pipeline pipeline;
    const char *failure = timer_load(&pipeline);
    if (failure) {
        fprintf(stderr, "%s\n", failure);
        _exit(1);
    }
    halide_register_argv_and_metadata(pipeline.call, pipeline.about, NULL);
}
