/* How the tuner talks to a runner: a process that has loaded one candidate's library and nothing
 * else, so that it pays for memory as a user's program does. */
#pragma once

#include <HalideRuntime.h>

/* The descriptors that a runner starts with. Requests come on 0, and replies go back there. */
enum { TIMER_LIBRARY_FD = 3, TIMER_CONTROL_FD, TIMER_DATA_FD };
enum { TIMER_MOST_ARGUMENTS = 1024, TIMER_MOST_DIMENSIONS = 16, TIMER_MOST_PARTS = 8192 };

enum verdict { GOOD, INVALID, WRONG, CRASHED, SLOW };

struct timer_argument {
    char name[256];
    bool is_buffer;
    int64_t offset; /* in the data, or -1 to ask what size is needed */
    struct halide_buffer_t buffer;
    struct halide_dimension_t dims[TIMER_MOST_DIMENSIONS];
    struct halide_scalar_value_t scalar;
};

/* Shared memory, which the tuner fills in before each request. */
struct timer_control {
    uint32_t argument_count, input_count, part_count;
    uint64_t outputs_size; /* they come first in the data, and the rest is read-only */
    struct timer_argument arguments[TIMER_MOST_ARGUMENTS];
    double parts[TIMER_MOST_PARTS]; /* the mean time after each call of ccgym_enter(part) */
};

/* A request is a double: for how many seconds to repeat the run. A runner also replies once it has
 * loaded its library. */
struct timer_reply {
    enum verdict verdict;
    double seconds; /* the mean for one run */
    char cause[400];
};

struct timer_pipeline {
    int (*call)(void **arguments);
    const struct halide_filter_metadata_t *about;
};

/* Opens each library in $CCGYM_LINK_0 and so on, and then the candidate, whose pipeline may have
 * any name. Returns what went wrong, or NULL. */
const char *timer_load(struct timer_pipeline *pipeline);
void timer_serve(void);
/* A candidate calls this as it starts on each root Func. */
int ccgym_enter(int part);
