/* The user's command for a reward, and one run of it on an object. */
#pragma once

#include "base/buf.h"
#include "base/err.h"

enum { METER_MOST_REPEATS = 1000 };

struct meter {
    const char *command, *name;
    const char *build; /* if not NULL, it runs first, and the number is the command's time */
    const char *epoch;
    uint64_t repeats, timeout_ms;
    bool maximise, remeasure;
    bool counts; /* that time is in instructions, of the programs that the build leaves */
};

struct measurement {
    double value;
    uint64_t output; /* where it counts, a hash of what the command printed */
};

/* From the environment. It leaves `name`. */
bool meter_read(struct meter *meter, struct err *err);
bool meter_run(const struct meter *meter, const struct buf *object, struct measurement *measurement,
               struct err *err);
