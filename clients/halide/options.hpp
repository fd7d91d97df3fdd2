// What the tuner is asked to do, from the JSON in $CCGYM_HALIDE.
#pragma once

#include <string>
#include <vector>

namespace ccgym
{

struct Options {
    Options();

    std::string channel; ///< the pair's base, from $CCGYM_HALIDE_CHANNEL
    std::string report;  ///< a path without its suffix, or empty
    double budget;       ///< in seconds, or 0 for none
    int candidates;      ///< how many to time, or 0 for any number
    int steps, max_stage_directives, max_stages, seeded_inputs;
    std::vector<std::string> images;
    bool reward_at_end, once, compare, quiet;
};

} // namespace ccgym
