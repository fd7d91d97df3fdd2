// ccgym's own search.
#pragma once

#include "clients/halide/measure/judge.hpp"

namespace ccgym
{

/// `first` has clocks, and the other guesses are tried early. Returns the trials among which to
/// choose.
std::vector<Trial *> search_groups(const Graph &graph, const Options &options, Judge &judge,
                                   Trial &first, const std::vector<Schedule> &guesses);

} // namespace ccgym
