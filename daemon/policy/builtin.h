/* The policies that are part of the daemon. They use the same interface as plugins. */
#pragma once

#include "kinds/risk.h"
#include "proto/ccgym_policy.h"

#include <stdbool.h>

/* Reports how well an advice file fitted the job, if one was used and the job ended well. */
void replay_end_job(uint64_t job, bool is_complete);
/* Whether all of the instance's advice has passed the guards. */
/* Whether its file has rules for the unit with this tidy path. */
bool replay_has_rules(const void *instance, const char *path);
bool replay_is_guarded(const void *instance);
/* Says whether the advice that an episode's state has just given may take that risk. If not, the
 * rule that gave it is counted as unsafe. */
bool replay_may_risk(void *state, enum risk risk);

extern const struct ccgym_policy policy_default, policy_random, policy_sequence, policy_replay;

#define POLICY_HEAD .abi_version = CCGYM_ABI_VERSION, .size = sizeof(struct ccgym_policy)
