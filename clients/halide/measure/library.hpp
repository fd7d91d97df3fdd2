// A schedule compiled as the generator would compile it, into a library that a runner can load.
#pragma once

#include "clients/halide/measure/child.hpp"
#include "clients/halide/schedule/groups.hpp"
#include "clients/halide/schedule/plan.hpp"

namespace ccgym
{

enum Build {
    AS_SHIPPED,
    WITH_STRICT_FLOAT, ///< with strict_float
    ONLY_BOUNDS        ///< it answers bounds queries, and computes nothing
};

/// Each of these starts a child, which writes the library to `into` and then replies.

std::unique_ptr<Child> build_plan(const Graph &graph, const Plan &plan, Build build,
                                  const MemoryFile &into);
/// The plan is that of the schedule.
std::unique_ptr<Child> build_with_clocks(const Graph &graph, const Plan &plan,
                                         const Schedule &schedule, Clocks clocks,
                                         const MemoryFile &into);
/// With the schedule of one of Halide's autoschedulers, which gets at most `memory` bytes. If
/// `strict` is not null, the same schedule goes there WITH_STRICT_FLOAT.
std::unique_ptr<Child> build_rival(const Graph &graph, const std::string &name, size_t memory,
                                   const MemoryFile &into, const MemoryFile *strict);
/// From the objects or the static library that a generator wrote. The pattern is FOLDER/*SUFFIX.
std::unique_ptr<Child> build_emitted(const Graph &graph, const std::string &pattern,
                                     const MemoryFile &into);

/// Schedules the graph's own pipeline with one of Halide's autoschedulers, and returns the source.
std::string follow_rival(const Graph &graph, const std::string &name);

} // namespace ccgym
