/* The compile commands of a project, from watching its build. */
#pragma once

#include "clients/cli/capture/entries.h"

/* Runs the build, and adds each compile that any clang did for it, or with `sees_gcc` any gcc.
 * Fails if the build does. */
bool watch_build(struct entries *entries, char *const *command, bool sees_gcc, struct err *err);
