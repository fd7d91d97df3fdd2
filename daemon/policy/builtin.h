/* The policies that are part of the daemon. They use the same interface as plugins. */
#pragma once

#include "proto/ccgym_policy.h"

#include <stdbool.h>

/* Reports how well an advice file fitted the job, if one was used and the job ended well. */
void replay_end_job(uint64_t job, bool is_complete);

extern const struct ccgym_policy policy_default, policy_random, policy_sequence, policy_replay;

#define POLICY_HEAD .abi_version = CCGYM_ABI_VERSION, .size = sizeof(struct ccgym_policy)
