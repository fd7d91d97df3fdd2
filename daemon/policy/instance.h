/* Calls into a policy, with the defaults for the callbacks that it leaves out. The daemon and the
 * worker process both call policies through here. */
#pragma once

#include "base/err.h"
#include "proto/ccgym_policy.h"

struct instance {
    struct ccgym_policy ops;
    void *data;
};

/* Checks the option keys, then calls `create`. */
bool instance_create(struct instance *instance, const struct ccgym_policy *ops,
                     const struct ccgym_host *host, const struct ccgym_settings *settings,
                     struct ccgym_error *error);
void instance_destroy(struct instance *instance);
bool instance_begin(const struct instance *instance, const struct ccgym_episode *episode,
                    void **state, struct ccgym_error *error);
enum ccgym_status instance_decide(const struct instance *instance, void *state,
                                  const struct ccgym_decision *decision, double *advice,
                                  struct ccgym_error *error);
void instance_end(const struct instance *instance, void *state,
                  const struct ccgym_outcome *outcome);
