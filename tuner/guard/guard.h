/* A guard is a property of the plain build that the tuned one must keep. It is read from the code
 * of both. No I/O. A new guard is one file here and one row in guard.c. */
#pragma once

#include "tuner/guard/faults.h"
#include "tuner/guard/terms.h"

/* With an outline, `tuned` is only a part of the target, and `plain` the same part or the whole. */
struct faults guards_check(const struct binary *plain, const struct binary *tuned,
                           const struct guard_terms *terms, const struct stack_outline *outline);
