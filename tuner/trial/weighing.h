/* What each function of a trial comes to in its target. A weight is all code here, as every loaded
 * byte counts alike. No I/O. */
#pragma once

#include "tuner/measure/bodies.h"
#include "tuner/measure/target.h"
#include "tuner/trial/snapshot.h"

/* For a snapshot whose bytes are one object of the target. */
bool weigh_object(struct snapshot *snapshot, struct unwinding unwinding, struct err *err);
/* For one whose bytes are the target, linked from these objects. A function that the link dropped
 * is not emitted, and those that it folded into one share that one's weight. With no bytes, every
 * function counts. */
bool weigh_linked(struct snapshot *snapshot, const struct buf *objects, size_t count,
                  struct unwinding unwinding, enum measure measure, struct err *err);
/* The same where the link leaves no objects. Only the functions that the snapshot has are weighed.
 */
bool weigh_by_symbols(struct snapshot *snapshot, enum measure measure, struct err *err);
