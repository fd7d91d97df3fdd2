/* Making sure that a build under `ccgym run` holds what its policy decided. */
#pragma once

#include "driver/client/advised_run.h"
#include "tuner/session/built.h"

/* Fails if the build had compiles, and no rule of the config took any. */
bool verify_matched(const struct advised_run *run, struct err *err);
/* Fails, with the cause and the way out, unless the finished run was advised throughout. */
bool verify_run(const struct advised_run *run, struct err *err);
/* The same, unless each of its targets that was tuned on a build has come out at its tuned size. */
bool verify_sizes(const struct advised_run *run, const struct built *built, struct err *err);
/* Fails if a link has taken an object that has rules, as an earlier build left it without them. */
bool verify_objects(const struct advised_run *run, const struct built *built, struct err *err);
/* False if the policy is `small`, and it has left every job of the run as it was. */
bool verify_small(const struct daemon_settings *settings, const struct advised_run *run,
                  struct err *err);
