/* What a module's trials cost, by how much of its build they have to do again. No I/O. */
#pragma once

#include "tuner/trial/trial.h"

/* Where a trial's first departure from the base is. */
enum phase {
    PHASE_LATE,   /* after the optimiser, where a paused compiler can go on */
    PHASE_MIDDLE, /* in the optimiser of the module's last job */
    PHASE_EARLY,  /* in a unit before the module's link */
    PHASES
};

struct pace {
    double late_ms;  /* from the pause to the end, or 0 if the module's compiler does not pause */
    double fixed_ms; /* what a late trial takes however few functions it generates */
    bool is_paused;  /* the next late trial is likely to find a compiler that waits */
    double wholesale_ms; /* spent on moves that alter every function */
};

/* The prices, in milliseconds, that a batch is chosen by. */
struct durations {
    double ms[PHASES]; /* of a trial that generates every function, or INFINITY to rule it out */
    double late_ms; /* the part of a late trial that goes on its functions, or 0 to take them all */
    double most_ms; /* that a late trial may take */
    double head_start; /* how many times the gain of a batch counts if it is not late */
    bool takes_wholesale;
};

/* The job that makes the module's code, from its start. */
double pace_job_ms(const struct snapshot *base);
double pace_least_ms(const struct pace *pace, const struct snapshot *base);
/* How long the module may keep a runner, so that one pause serves several trials. `own_ms` is its
 * share of all runners' time from now on. */
double pace_longest_run_ms(const struct snapshot *base, double own_ms);
/* `runners` is how many may have a pause of the module. */
struct durations pace_durations(const struct pace *pace, const struct snapshot *base,
                                double left_ms, double own_ms, unsigned runners);
/* What it takes to compile the base as it stands, after changes from that phase on. */
double pace_confirming_ms(const struct pace *pace, const struct snapshot *base, enum phase phase);
/* `share` is the part of the module's code that the trial generated. */
void pace_learn(struct pace *pace, const struct lap *lap, double share, double planning_ms);
