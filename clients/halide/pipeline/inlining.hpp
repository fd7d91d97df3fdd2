// A stored Func is computed over a whole box, for all values of its tuple, and for both branches of
// each select. That can need more of an input than the unscheduled pipeline does.
#pragma once

#include "clients/halide/pipeline/graph.hpp"

namespace ccgym
{

/// The names of the Funcs that may not be stored for that reason, given the outputs' estimates.
std::set<std::string> must_be_inlined(const Graph &graph, const NamedShapes &outputs);

} // namespace ccgym
