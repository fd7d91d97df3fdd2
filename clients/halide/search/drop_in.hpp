// The ordinary autoscheduler, which times nothing.
#pragma once

#include "clients/halide/search/stored.hpp"
#include "clients/halide/support/options.hpp"

namespace ccgym
{

/// Throws if the pipeline is past a limit, and says what will be left as it is.
Graph vetted(Graph graph);
/// Schedules the graph's own pipeline, and returns the source.
std::string apply_schedule(const Graph &graph, const Schedule &schedule);
/// Applies the stored schedule, or else the first guess. Returns the source.
std::string schedule_untimed(const Pipeline &pipeline, const Target &target, const Options &options,
                             const Stored &stored);

} // namespace ccgym
