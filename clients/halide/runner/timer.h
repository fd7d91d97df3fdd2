/* How the tuner talks to a runner: a process that has loaded one candidate's library and nothing
 * else, so that it pays for memory as a user's program does. */
#pragma once

#include <HalideRuntime.h>

/* The descriptors that a runner starts with. Requests come on 0, and replies go back there. */
enum { TIMER_LIBRARY_FD = 3, TIMER_CONTROL_FD, TIMER_DATA_FD };
enum { TIMER_MOST_ARGUMENTS = 1024, TIMER_MOST_DIMENSIONS = 16, TIMER_MOST_PARTS = 8192 };

enum verdict { GOOD, INVALID, WRONG, CRASHED, SLOW };

/* Around each buffer. It is a whole number of pages on any machine. */
#define TIMER_GUARD_BYTES ((size_t)64 << 10)
/* What guards and outputs are filled with before a run. It makes an ordinary number in every type.
 */
enum { TIMER_JUNK = 0x3f };

/* These structs also cross to another machine, so their layout is the same with 32 bits and 64. */

struct timer_argument {
    char name[256];
    struct halide_type_t type;
    int32_t is_buffer, dimensions;
    int32_t follows; /* on the way to another machine: its data comes after the control */
    int64_t offset;  /* in the data, or -1 to ask what size is needed */
    uint64_t bytes;
    struct halide_dimension_t dims[TIMER_MOST_DIMENSIONS];
    struct halide_scalar_value_t scalar;
};

/* Shared memory, which the tuner fills in before each request. */
struct timer_control {
    uint32_t argument_count, input_count, part_count;
    uint32_t are_inputs_new; /* otherwise they are as they last were at those offsets */
    uint64_t outputs_size;   /* they come first in the data, and the rest is read-only */
    struct timer_argument arguments[TIMER_MOST_ARGUMENTS];
    double parts[TIMER_MOST_PARTS]; /* the mean time of each */
};

/* In seconds. */
struct timer_request {
    double duration; /* for how long to repeat the run, or 0 for one run */
    double limit;
};

/* A runner also replies once it has loaded its library. */
struct timer_reply {
    enum verdict verdict;
    __attribute__((aligned(8))) double seconds; /* the mean for one run */
    char cause[400];
};

/* A program on another machine prints the greeting, reads the features, and answers with a hello.
 */
#define TIMER_GREETING "\001ccgym's candidate\n"

struct timer_features {
    uint64_t count, words[4];
};

struct timer_hello {
    int32_t threads, has_features;
};

/* How much of it goes to another machine. */
static inline size_t timer_control_size(const struct timer_control *control)
{
    return offsetof(struct timer_control, arguments) +
           control->argument_count * sizeof *control->arguments;
}

/* Whether an argument's data and guards come back from there. */
static inline bool timer_returns(const struct timer_control *control, uint32_t argument,
                                 const struct timer_request *request)
{
    return argument >= control->input_count && control->arguments[argument].offset >= 0 &&
           !request->duration;
}

struct timer_pipeline {
    int (*call)(void **arguments);
    const struct halide_filter_metadata_t *about;
};

/* Opens each library in $CCGYM_LINK_0 and so on, and then the candidate, whose pipeline may have
 * any name. Returns what went wrong, or NULL. */
const char *timer_load(struct timer_pipeline *pipeline);
void timer_serve(void);
/* Runs the pipeline as the control says. `data` may be NULL for a bounds query. */
struct timer_reply timer_run(const struct timer_pipeline *pipeline, struct timer_control *control,
                             uint8_t *data, double duration);
/* A candidate calls this as it starts on each root Func. */
int ccgym_enter(int part);
/* Any of its threads calls these before and after an inner Func. `share` of the time between them
 * moves to its part from the one around it. */
double ccgym_now(void);
int ccgym_count(int part, int around, double since, double share);
