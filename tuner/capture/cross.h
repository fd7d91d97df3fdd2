/* What a cross gcc knows without being told, and clang has to be told: its target and headers. */
#pragma once

#include "base/err.h"
#include "base/strv.h"

/* Adds the options that let clang stand in for the compiler of `argv`, which are none if that is
 * for this machine. One that is not installed is judged by its name, as in arm-none-eabi-gcc.
 * Fails only if the machine does. */
bool cross_options(const struct strv *argv, const char *directory, struct strv *options,
                   struct err *err);
