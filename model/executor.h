/* One episode's use of one network. It is a single block, and a decision allocates nothing. */
#pragma once

#include "model/kernel.h"
#include "proto/ccgym_policy.h"

struct executor {
    const struct kernel *kernel; /* the fastest, unless it is changed */
    float *outputs;              /* of the last decision */
    size_t output_count;
    const struct model *model;

    /* Private. */
    const struct ccgym_episode *episode;
    const struct ccgym_allocator *allocator;
    size_t size;
    float *buffers[2];
    struct source {
        size_t offset;
        uint16_t type, step; /* from one candidate to the next, in bytes */
    } sources[];             /* one for each input */
};

/* Binds the model's features by name. All three must outlive it. NULL if they do not suit. */
struct executor *executor_open(const struct model *model, const struct ccgym_episode *episode,
                               const struct ccgym_allocator *allocator, struct err *err);

/* Sets the outputs. */
void executor_score(struct executor *executor, const struct ccgym_decision *decision);
/* The same, and gives the advice of a network that has no moves. */
double executor_decide(struct executor *executor, const struct ccgym_decision *decision);

/* Takes NULL too. */
void executor_close(struct executor *executor);
