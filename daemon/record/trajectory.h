/* An episode as an MLGO training log: the advice is the last feature, and the score is "reward".
 * MLGO's reader takes one header to a file, and wants an outcome after every observation. */
#pragma once

#include "daemon/record/record.h"
#include "proto/log_header.h"

struct trajectory;

struct trajectory *trajectory_open(struct record *record, const struct ccgym_episode *episode);
/* `reward` is for the step before this one. */
void trajectory_step(struct trajectory *trajectory, const struct ccgym_decision *decision,
                     const void *advice);
/* `reward` is for the last step. */
void trajectory_close(struct trajectory *trajectory, double reward);
