/* What is tried for a goal that takes time into account. One that a compiler lacks changes nothing.
 */
#pragma once

#include "tuner/speed/changes.h"

/* Each ends with a zeroed row. The plain levels are only for comparison. */
extern const struct setting smaller_settings[], faster_levels[], faster_settings[], plain_levels[];

/* One for each function that it may pay to inline, with the most to gain first. It ends in the same
 * way. Free it. */
NEVER_NULL struct setting *inlining_settings(const struct places *places);
