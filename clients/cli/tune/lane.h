/* One compile after another under given rules. Each is a `ccgym rollout` whose job comes back here,
 * to the agent of the lane's private daemon. */
#pragma once

#include "clients/cli/connection.h"
#include "clients/cli/corpus/corpus.h"
#include "clients/cli/private.h"
#include "clients/cli/tune/snapshot.h"
#include "proto/model/model.h"

#include <stdatomic.h>

struct trial {
    size_t module;
    struct snapshot *snapshot; /* starts with its rules, and is filled in */

    const struct model *model; /* scores each call, or is NULL */
    bool obeys_model;          /* instead of the compiler, where no rule decides */

    /* Inlining that runs away is stopped past these, where they are not 0. */
    uint64_t most_decisions, most_millis;
    struct err failure;       /* empty if it went well */
    bool was_stopped;         /* the failure is that it was called off, or passed a bound */
    struct err model_problem; /* why the model did not suit, and so went unheard */
    void *owner;
};

/* Sets those bounds from a compile of the same module. */
void trial_bound(struct trial *trial, const struct snapshot *base);

struct lane {
    const struct corpus *corpus;
    bool keeps_observations;
    atomic_bool is_cancelled; /* another thread may set it */
    char *scratch;

    /* Private. */
    struct private_daemon daemon;
    struct connection connection;
    char *agent;
};

/* Needs `corpus` set. Close it whether or not this succeeds. */
bool lane_open(struct lane *lane, struct err *err);
/* A trial's own failure is in the trial. This fails if the daemon is lost. */
bool lane_run(struct lane *lane, struct trial *trial, struct err *err);
void lane_close(struct lane *lane);
