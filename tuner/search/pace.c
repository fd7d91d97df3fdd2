#include "tuner/search/pace.h"

#include <math.h>

static const double least_fixed_share = 0.1;

double pace_job_ms(const struct snapshot *base)
{
    return (double)(base->link_millis ? base->link_millis : base->millis);
}

double pace_least_ms(const struct pace *pace, const struct snapshot *base)
{
    return pace->is_paused && pace->late_ms > 0 ? pace->fixed_ms : pace_job_ms(base);
}

double pace_longest_run_ms(const struct snapshot *base, double own_ms)
{
    enum { JOBS_IN_A_RUN = 3 };
    return fmin(JOBS_IN_A_RUN * pace_job_ms(base), own_ms);
}

double pace_confirming_ms(const struct pace *pace, const struct snapshot *base, enum phase phase)
{
    return phase == PHASE_EARLY ? (double)base->millis
           : phase == PHASE_LATE && pace->is_paused && pace->late_ms > 0
               ? pace->late_ms + pace->fixed_ms
               : pace_job_ms(base);
}

/* A change before the code generator spoils some of what late moves have found, so it is best made
 * first, while there is time to find that again. */
static double head_start_for(double jobs_left)
{
    enum { JOBS_FOR_NONE = 40 };
    return fmin(fmax(jobs_left / JOBS_FOR_NONE, 1), 1.5);
}

/* Going from late trials to others, or back, costs a new pause. So each sort comes in a run. */
struct durations pace_durations(const struct pace *pace, const struct snapshot *base,
                                double left_ms, double own_ms, unsigned runners)
{
    double all = (double)base->millis, job = fmax(pace_job_ms(base), 1);
    struct durations durations = {
        {job, job, INFINITY}, .most_ms = left_ms / 1.2, .head_start = head_start_for(own_ms / job)};
    /* Early moves that win are compiled once more. */
    if (base->early_units && left_ms >= 2.5 * all)
        durations.ms[PHASE_EARLY] = all + (all - job) / 2;
    if (pace->late_ms <= 0)
        return durations;
    double pausing = fmax(job - pace->late_ms, 0);
    durations.late_ms = pace->late_ms;
    durations.ms[PHASE_LATE] =
        pace->fixed_ms + pace->late_ms +
        (pace->is_paused ? 0 : pausing / fmax(pace_longest_run_ms(base, own_ms) / job, 1));
    for (enum phase phase = PHASE_MIDDLE; phase < PHASES; phase++)
        durations.ms[phase] += pace->fixed_ms + (pace->is_paused ? pausing * runners / 2 : 0);
    if (left_ms < 1.5 * job + pausing)
        durations.ms[PHASE_MIDDLE] = INFINITY;
    return durations;
}

static void smooth(double *mean, double value)
{
    *mean = *mean > 0 ? 0.7 * *mean + 0.3 * value : value;
}

void pace_learn(struct pace *pace, const struct lap *lap, double share, double planning_ms)
{
    if (!lap->late_ms)
        return;
    if (share >= 1)
        smooth(&pace->late_ms, (double)lap->late_ms);
    if (share < 1 || pace->fixed_ms <= 0)
        smooth(&pace->fixed_ms, fmax(planning_ms + (double)lap->late_ms - share * pace->late_ms,
                                     least_fixed_share * pace->late_ms));
}
