/* Making sure that a build under `ccgym run` holds what its policy decided. */
#pragma once

#include "clients/cli/client/advised_run.h"
#include "clients/cli/client/built.h"

/* Adds the variables that keep a compiler cache from serving what another policy built. With
 * `recompiles`, it serves nothing, so that every compile is seen. */
void verify_keep_caches_apart(const struct daemon_settings *settings, bool recompiles,
                              struct strv *environment);
/* Fails, with the cause and the way out, unless the finished run was advised throughout. */
bool verify_run(const struct advised_run *run, struct err *err);
/* The same, unless each of its targets that was tuned on a build has come out at its tuned size. */
bool verify_sizes(const struct daemon_settings *settings, const struct built *built,
                  struct err *err);
/* False if the policy is `small`, and it has left every job of the run as it was. */
bool verify_small(const struct daemon_settings *settings, const struct advised_run *run,
                  struct err *err);
