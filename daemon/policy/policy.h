/* An environment's running policy, whether it is built in, a plugin or an isolated plugin. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/policy/instance.h"
#include "daemon/policy/plugin.h"

struct policy {
    struct instance instance;
    struct plugin plugin;
    unsigned users;
    bool is_default, is_replay;
    bool heeds_rewards;      /* so that one is worth a second compile */
    uint64_t digest;         /* of its code, its seed, its options and the files that those name */
    bool may_vary;           /* it is a plugin of the user's, which may go by anything */
    uint64_t last_complaint; /* a hash, so that a build's jobs do not each repeat it */
};

/* Blocks, so it runs before the loop starts or on another thread. NULL on failure. */
struct policy *policy_load(const struct config *config, const struct environment *environment,
                           struct err *err);
/* Changes whenever a file that policy_load would read does. */
uint64_t policy_stamp(const struct config *config, const struct environment *environment);
/* Adds the directories in which such a change can happen. */
void policy_add_dirs(const struct config *config, const struct environment *environment,
                     struct strv *dirs);

/* A loaded policy has one user. A job holds the policy that it started with. */
struct policy *policy_hold(struct policy *policy);
void policy_release(struct policy *policy);
