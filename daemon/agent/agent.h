/* An agent: a process on the daemon's socket that stands in for an environment's policy.
 *
 * It is given the jobs that name it, and unless it is private, a share of those that the rules send
 * to its environment. Observations leave once in each turn of the loop, and so come in batches. At
 * most a window of them is unanswered; the other compilers wait. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/loop/peer.h"

struct agent;
struct attachment;

/* Takes an ATTACH message, and replies with READY. NULL if it is refused. */
struct agent *agent_open(struct peer *peer, uid_t uid, const struct message *message,
                         struct err *err);
/* Takes a later message. False if an agent should not have sent it. */
bool agent_take(struct agent *agent, const struct message *message);
/* Its peer has gone. Its episodes run on safe advice from here on. */
void agent_close(struct agent *agent);

/* The agent with that number, if it is this user's, and its environments in the current config. */
struct agent *agent_named(uint64_t number, uid_t uid, struct route *route, struct err *err);
/* The least busy agent that may have this user's job and is keeping up, or NULL. */
struct agent *agent_for(const struct environment *environment, uid_t uid);
/* What stands for it in a job. */
struct policy *agent_policy(const struct agent *agent);
/* What it asked for. NULL for another user's job, which keeps the config's guarantees. */
const struct attachment *agent_wishes(const struct agent *agent, uid_t uid);
