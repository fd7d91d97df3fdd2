/* The policies that are part of the daemon. They use the same interface as plugins. */
#pragma once

#include "proto/ccgym_policy.h"

extern const struct ccgym_policy policy_default, policy_random, policy_sequence, policy_replay;

#define POLICY_HEAD .abi_version = CCGYM_ABI_VERSION, .size = sizeof(struct ccgym_policy)
