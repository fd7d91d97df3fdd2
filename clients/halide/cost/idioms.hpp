// Changes to several directives or Funcs that make sense only together.
#pragma once

#include "clients/halide/schedule/schedule.hpp"

namespace ccgym
{

bool is_transposing_wrapper(const Graph &graph, int number);

/// Where a Func can go: its COMPUTE, STORE and SLICE.
struct Place {
    Location location;
    bool slides = false, is_in_slice = false;
};
void put(Directives &directives, Place place);
/// For a Func in its consumer's vector loop. A wrapper there makes the block square, to transpose
/// it.
void fit_to_block(const Graph &graph, Schedule &schedule, int node);
/// Brings the root Funcs that only this one reads into its tile, and transposes them in registers.
void pull_producers(const Graph &graph, Schedule &schedule, int node);

/// A root stage does this many rows at a time, and so do the Funcs at its rows. They then load
/// what neighbouring rows share only once.
void thicken_rows(const Graph &graph, Schedule &schedule, const Placement &placement, int host,
                  int rows);

/// All that is in a root stage's tile slides along its rows, so many at a time.
void slide_all(const Graph &graph, Schedule &schedule, const Placement &placement, int host,
               int rows);
/// A reduction does each term for a whole tile or row, and the Funcs that differ from term to term
/// are computed for that one alone.
void slice_terms(const Graph &graph, Schedule &schedule, const Placement &placement, int update,
                 Location location);

} // namespace ccgym
