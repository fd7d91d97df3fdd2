// The machine that a schedule is for.
#pragma once

#include "clients/halide/support/shim.hpp"

namespace ccgym
{

/// The number of threads that a pipeline runs on here.
int thread_count();

struct Machine {
    static Machine here();
    /// One that is typical of the target, wherever this runs.
    static Machine usual(const Target &target, int threads);

    int threads;
    double first_cache, second_cache, last_cache; ///< in bytes
    bool is_remote = false;                       ///< candidates run there through a runner
};

} // namespace ccgym
