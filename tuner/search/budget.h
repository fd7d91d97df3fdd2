/* How long a search may go on. */
#pragma once

#include "base/clock.h"

#include <math.h>
#include <stdbool.h>

struct budget {
    uint64_t started_ms, deadline_ms;
    uint64_t trials, most_trials; /* the most before the last confirmations, or 0 for any number */
    unsigned width;
    /* What is kept back for after the search was measured on a machine that was this crowded. */
    double reserve_ms, crowding;
    double surcharge_ms; /* more than that, as the machine has slowed down since */
    bool is_too_short;   /* to leave any time for the search, and the user has been told */
};

static inline double budget_whole_ms(const struct budget *budget)
{
    return (double)budget->deadline_ms - (double)budget->started_ms;
}

static inline double budget_left_ms(const struct budget *budget)
{
    return (double)budget->deadline_ms - budget->surcharge_ms - (double)clock_millis();
}

static inline void budget_reserve(struct budget *budget, uint64_t millis)
{
    budget->deadline_ms -= millis;
    budget->reserve_ms += (double)millis;
}

static inline void budget_feel(struct budget *budget, double crowding)
{
    budget->crowding = budget->crowding > 0 ? budget->crowding : crowding;
    budget->surcharge_ms = fmin(budget->reserve_ms * fmax(crowding / budget->crowding - 1, 0),
                                budget_whole_ms(budget) / 3);
}

static inline bool budget_has_trials(const struct budget *budget)
{
    return !budget->most_trials || budget->trials < budget->most_trials;
}

/* From 0 at the start to 1 at the end. */
static inline double budget_progress(const struct budget *budget)
{
    double by_time = 1 - budget_left_ms(budget) / fmax(budget_whole_ms(budget), 1);
    double by_trials =
        budget->most_trials ? (double)budget->trials / (double)budget->most_trials : 0;
    return fmin(fmax(by_time, by_trials), 1);
}
