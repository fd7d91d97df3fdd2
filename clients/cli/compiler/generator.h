/* A Halide generator as a job. */
#pragma once

#include "clients/cli/compiler/compile.h"

extern const struct family family_generator;

/* The newest of ccgym's own files called STEM-VERSION SUFFIX that `make halide` built, or the one
 * for `*version` if that is not 0. From a wheel, it builds them first. NULL on failure. */
char *generator_find(const char *stem, const char *suffix, unsigned *version, struct err *err);
/* Adds `given` with what makes it load the autoscheduler and write its schedule. `plugin` may be
 * NULL. `*outputs` becomes the path of its outputs without their suffix. The caller adds
 * `-o DIR`. */
bool generator_command(char *const *given, const char *plugin, struct strv *argv, char **outputs,
                       struct err *err);
