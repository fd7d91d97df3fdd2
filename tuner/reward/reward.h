/* Rewards: 1 - measure / the plain compile's measure, so that 0 is no change and more is better. */
#pragma once

#include "base/buf.h"
#include "base/err.h"
#include "proto/job_message.h"

struct score {
    double reward, value, baseline;
    bool has_values; /* a command is not run for an object that is the plain one */
};

/* A plain compile, which is done only if the cache does not have what is needed of it. */
struct plain_compile {
    uint64_t key; /* of everything that its object depends on */
    const char *name;
    bool (*run)(const void *owner, struct buf *object, struct err *err);
    const void *owner;
};

/* What it writes, from the cache if that has it. */
bool plain_output(const struct plain_compile *plain, struct buf *output, struct err *err);

/* REWARD_SIZE measures the object alone. REWARD_COMMAND takes its command from the environment, so
 * that neither a config nor a daemon can choose what a user runs. */
bool reward_measure(enum reward reward, const struct buf *object, const struct plain_compile *plain,
                    struct score *score, struct err *err);
