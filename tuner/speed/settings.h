/* What is tried for a goal that takes time into account. One that a compiler lacks changes nothing.
 */
#pragma once

#include "tuner/speed/changes.h"

/* Each ends with a zeroed row. The plain levels are only for comparison. */
extern const struct setting smaller_settings[], faster_settings[], plain_levels[];
