// The two ways to spend a budget. Each returns the trials among which to choose.
#pragma once

#include "clients/halide/measure/judge.hpp"

namespace ccgym
{

/// ccgym's own search. `first` has clocks, and the other guesses are tried early.
std::vector<Trial *> search_groups(const Graph &graph, const Options &options, Judge &judge,
                                   Trial &first, const std::vector<Schedule> &guesses);
/// Episodes with the daemon's policy.
std::vector<Trial *> play_episodes(const Graph &graph, const Options &options, Judge &judge,
                                   Trial &first);

} // namespace ccgym
