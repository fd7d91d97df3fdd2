// Episodes with the daemon's policy.
#pragma once

#include "clients/halide/measure/judge.hpp"

namespace ccgym
{

/// The most promising comes first.
std::vector<Schedule> starting_schedules(const Graph &graph, const Options &options);
/// Until the budget is spent. Returns the trials among which to choose.
std::vector<Trial *> play_episodes(const Graph &graph, const Options &options, Judge &judge,
                                   Trial &first);
/// With the cost model's times, until the daemon has gone. Nothing is compiled.
void play_by_model(const Graph &graph, const Options &options);

} // namespace ccgym
