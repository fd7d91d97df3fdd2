/* Which unit each function of gcc's LTO link came from. A function keeps its unit's options there,
 * so one trial can judge an option in every unit. No I/O. */
#pragma once

#include "tuner/trial/snapshot.h"

/* `objects` are those of the units before the link. */
void origins_find(struct snapshot *snapshot, const struct buf *objects, uint32_t count);
