/* A profile for clang, from a build that counts its branches under --run. */
#pragma once

#include "tuner/speed/builds.h"

/* The option that its link needs. */
#define PROFILE_LINK_OPTION "-fprofile-generate"

/* Writes the file at `path`, and others beside it. */
bool profile_collect(struct builds *builds, const struct places *places, const char *path,
                     struct err *err);
