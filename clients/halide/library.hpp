// A schedule compiled as the generator would compile it, into a library that a runner can load.
#pragma once

#include "clients/halide/child.hpp"
#include "clients/halide/plan.hpp"

namespace ccgym
{

/// Each of these starts a child, which writes the library to `into` and then replies.

/// With clocks, the library says when it starts on each root Func.
std::unique_ptr<Child> build_plan(const Graph &graph, const Plan &plan, bool has_clocks,
                                  const MemoryFile &into);
/// With the schedule of one of Halide's autoschedulers, which gets at most `memory` bytes.
std::unique_ptr<Child> build_rival(const Graph &graph, const std::string &name, size_t memory,
                                   const MemoryFile &into);

/// Schedules the graph's own pipeline with one of Halide's autoschedulers, and returns the source.
std::string follow_rival(const Graph &graph, const std::string &name);

} // namespace ccgym
