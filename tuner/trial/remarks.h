/* LLVM's own inlining advisor names no function, but its remarks do. No I/O. */
#pragma once

#include "tuner/trial/snapshot.h"

/* Gives each call that has no names those of its remark. Calls whose remark is missing share one
 * caller. */
void remarks_name_calls(struct snapshot *snapshot, const struct buf *yaml);
