/* Runs a rollout. There is no fallback. */
#pragma once

#include "tuner/trial/rollout.h"

/* Fails if it needs the plugin, and the compiler has none. */
bool rollout_check(const struct rollout *rollout, struct err *err);
bool rollout_run(struct rollout *rollout, struct err *err);
