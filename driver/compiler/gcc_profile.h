/* A profile for gcc, which reads a source's .gcda file from among the command's side files. One
 * file holds those of a whole target. */
#pragma once

#include "driver/compiler/compile.h"

/* Adds the options for any enum profile_choice but the first. The side files then go to `dir`, with
 * the command's part of the profile. */
bool gcc_add_profile(const struct compile *compile, int choice, const char *dir, struct strv *argv,
                     struct err *err);
/* Writes a profile, from what a build that counts has left in `dir`. */
bool gcc_gather_profile(const char *dir, const char *path, struct err *err);
