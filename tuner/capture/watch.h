/* The compile commands of a project, from watching its build. */
#pragma once

#include "tuner/capture/entries.h"

/* Runs the build, and adds each compile that any clang or gcc did for it. Fails if the build does.
 */
bool watch_build(struct entries *entries, char *const *command, struct err *err);
