/* A profile, from a build that counts its branches under --run. */
#pragma once

#include "tuner/speed/builds.h"

/* What differs between clang's and gcc's. */
struct profiler {
    struct setting count, use;
    const char *link_option; /* for the build that counts */
    bool (*merge)(const struct builds *builds, const char *dir, const char *path, struct err *err);
};

const struct profiler *profiler_for(const struct workload *workload);
/* Writes the file at `path`, and others beside it. */
bool profile_collect(struct builds *builds, const struct places *places, const char *path,
                     struct err *err);
