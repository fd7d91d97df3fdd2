/* An episode: one stream's observations on their way to a policy, and its advice on the way back,
 * checked by the kind. Whatever the policy does, each observation gets one legal answer. No I/O. */
#pragma once

#include "daemon/job/job.h"
#include "kinds/questions.h"

struct advice {
    char bytes[TENSOR_LARGEST_ELEMENT];
    size_t size;
};

/* Gets the answer to an observation that had to wait. */
typedef void episode_answered(void *owner, struct advice advice);

/* Ends the last episode that this owner had in the seat, and starts its next. NULL if the header
 * does not suit the kind. */
struct episode *episode_open(struct seat *seat, const struct kind *kind,
                             const struct log_header *header, episode_answered *answered,
                             void *owner, struct err *err);
/* Those that are still open. The outcome's counts are filled in here. */
void episodes_close(struct job *job, const struct ccgym_outcome *outcome);

/* Whether it would help to find out the job's LLVM version before this observation is taken. */
bool episode_wants_version(struct episode *episode, const char *observation);
/* Returns true with the advice, or false if that will come later. The reader must then
 * stay as it is until it does, or until the episode stops waiting. Changes its observation. */
bool episode_observe(struct episode *episode, struct log_reader *reader, struct advice *advice);
/* The deadline has passed: gives the safe advice. */
struct advice episode_expire(struct episode *episode);
void episode_stop_waiting(struct episode *episode);
/* The stream's outcome for the last decision. */
void episode_reward(struct episode *episode, double reward);
/* Advice that is harmless whatever was asked. `episode` may be NULL. */
struct advice episode_blind_advice(const struct episode *episode);
