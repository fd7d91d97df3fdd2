/* A Halide generator as a job. */
#pragma once

#include "driver/compiler/compile.h"

extern const struct family family_generator;

/* The newest of ccgym's own files called STEM-VERSION SUFFIX that `make halide` built, or the one
 * for `*version` if that is not 0. From a wheel, it builds them first. NULL on failure. */
char *generator_find(const char *stem, const char *suffix, unsigned *version, struct err *err);

struct generated {
    char *base;                 /* the path of a generator's outputs without their suffix */
    const char *library_suffix; /* of the one that has the machine code */
    bool is_library_unwanted;   /* it is written only to be checked */
    size_t targets;
};

/* Adds `given` with what makes it load the autoscheduler and write its schedule. `plugin` may be
 * NULL. The caller adds `-o DIR`. */
bool generator_command(char *const *given, const char *plugin, struct strv *argv,
                       struct generated *outputs, struct err *err);
