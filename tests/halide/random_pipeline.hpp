// A seeded pipeline of stencils, boundary conditions, tuples and reductions. Its arithmetic is
// exact or strict, so that every right schedule gives the same bits.
#pragma once

#include "clients/halide/support/shim.hpp"

namespace property
{

struct RandomPipeline {
    explicit RandomPipeline(unsigned seed);

    Halide::Target target;
    Halide::ImageParam input;
    Halide::Param<int> taps{"taps"};
    std::vector<Halide::Func> outputs;
    std::vector<int> estimate; ///< of the input, and of each output that has dimensions
    /// Those that loop over the whole input. Unscheduled, they do so for each point of the output.
    std::vector<Halide::Func> totals;
    bool needs_whole_numbers = false; ///< for its floats to be exact
};

} // namespace property
