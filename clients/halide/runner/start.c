/* The runner's start, before the main of Halide's RunGen. With no arguments it serves the tuner.
 * Otherwise it hands the candidate to RunGen. */
#include "clients/halide/runner/timer.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

__attribute__((constructor)) static void start(int count)
{
    if (count == 1)
        timer_serve();
    void *library = timer_load();
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        _exit(1);
    }
    const struct halide_filter_metadata_t *(*metadata)(void) =
        (const struct halide_filter_metadata_t *(*)(void))dlsym(library,
                                                                "ccgym_candidate_metadata");
    halide_register_argv_and_metadata((int (*)(void **))dlsym(library, "ccgym_candidate_argv"),
                                      metadata(), NULL);
}
