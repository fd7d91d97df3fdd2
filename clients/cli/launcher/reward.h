/* The reward of a compile in a user's build. */
#pragma once

#include "driver/compiler/compile.h"

/* For `measure` in struct compile. Only the compile of one source to one object has a reward.
 */
bool launcher_reward(const struct compile *compile, const struct job_grant *grant,
                     const struct buf *output, double *reward);
