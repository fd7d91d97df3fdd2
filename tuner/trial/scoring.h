/* What a rollout's output earns, against the module's plain compile. */
#pragma once

#include "proto/json.h"
#include "tuner/trial/rollout.h"

/* Sets the rollout's score. */
bool scoring_measure(struct rollout *rollout, const struct buf *output, struct err *err);
/* The object, or the count of instructions, without advice. It is cached. */
bool scoring_plain(const struct rollout *rollout, struct buf *output, struct err *err);
/* An output's "total", and the size of each of its "functions". NULL on failure. */
json_t *scoring_sizes(const struct rollout *rollout, const struct buf *output, struct err *err);
