/* The thread on which one episode's script runs, so that a slow script holds up neither the host's
 * loop nor any other job. These are the policy's `begin`, `decide` and `end`. None waits for Lua.
 */
#pragma once

#include "script.h"

enum ccgym_status runner_begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error);
enum ccgym_status runner_decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error);
void runner_end(void *state, const struct ccgym_outcome *outcome);
/* Waits for the threads of the episodes that have ended, and cuts a long `finish` short. */
void runners_close(struct script *script);
