/* The user's --run commands, on any build of the target. */
#pragma once

#include "tuner/capture/targets.h"
#include "tuner/timing/emulator.h"

/* A line that starts with this, on stdout or stderr, gives a command's own figure for its time. */
#define FIGURE_MARK "ccgym-time:"

enum timer {
    BY_CLOCK,
    BY_FIGURE,
    BY_COUNT, /* the commands start an emulator, whose time is not the chip's */
};

struct runs {
    const struct strv *commands;
    const struct target *target;
    int cancel; /* a run gives up once this is readable */

    enum timer timer;
    bool is_exact;        /* the timer gives the same each time */
    double plain_time;    /* by the timer */
    double plain_seconds; /* that taking it takes */
    struct counts counts; /* of the plain build. They are zeroed if there are none. */
    struct buf said;      /* the stderr of the last command */

    /* Private. */
    uint64_t *outputs; /* a hash for each command */
    struct emulator emulator;
};

/* Needs the first three fields. Runs the user's own build, and fails if that cannot be timed. Free
 * it either way. */
bool runs_open(struct runs *runs, struct err *err);
/* Counts the plain build, as it is with its symbols, and settles the timer. `lack` says why there
 * are no counts, if there are none. */
bool runs_begin(struct runs *runs, const struct buf *linked, const char *dir, struct err *lack,
                struct err *err);

/* After that: from now on, times are over those of this build. */
bool runs_compare_with(struct runs *runs, const struct buf *linked, struct err *err);
/* If so, it must get no build that has not passed the guards. */
bool runs_may_use_board(const struct runs *runs);

/* All of these fail if a command does, or prints what the plain build did not. */

/* With a NULL `linked`, on the target as it is. `variables` are NAME=VALUE, or NULL. */
bool runs_check(struct runs *runs, const struct buf *linked, char *const *variables,
                struct err *err);
/* Only if the plain build has counts. Free their map. */
bool runs_count(struct runs *runs, const struct buf *linked, struct counts *counts,
                struct err *err);
/* By the timer. */
bool runs_time(struct runs *runs, const struct buf *linked, double *time, struct err *err);
void runs_free(struct runs *runs);
