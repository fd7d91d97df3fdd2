/* A trial as two messages, for a runner in another process: the request, and the result. Both ends
 * run the same build of ccgym, and have the same models. A request names its module by the digest
 * of its inputs, so their paths and their order need not agree. A trial that keeps observations
 * cannot be sent. */
#pragma once

#include "tuner/trial/trial.h"

/* A trial as its runner has it. */
struct received {
    struct trial trial;
    const struct kind *kinds[JOB_MOST_PAIRS + 1];
};

void transfer_write_request(struct buf *out, struct trial *trial, uint64_t digest);
/* `modules` goes from digests to modules plus 1. Free the trial whether or not this succeeds. */
bool transfer_read_request(struct received *received, const struct buf *bytes,
                           const struct map *modules, const struct models *models, struct err *err);
void transfer_write_result(struct buf *out, struct trial *trial);
/* Into the trial that was requested. Damage becomes its failure. */
void transfer_read_result(struct trial *trial, const struct buf *bytes);
