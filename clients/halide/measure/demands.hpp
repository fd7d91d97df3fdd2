// What Halide will demand of a library's buffers. It can overestimate what a tile reads, and the
// library then refuses an input that is large enough. Finding that out takes no code for the
// target.
#pragma once

#include "clients/halide/schedule/schedule.hpp"

namespace ccgym
{

/// Whether it demands more than the unscheduled pipeline does, at some sizes around the estimates.
/// One that Halide cannot lower counts too.
bool demands_more(const Graph &graph, const Schedule &schedule);

} // namespace ccgym
