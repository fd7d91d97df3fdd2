// What the tuner is asked to do, from the JSON in $CCGYM_HALIDE.
#pragma once

#include <string>
#include <vector>

namespace ccgym
{

struct Options {
    Options();

    std::string channel; ///< the pair's base, or empty for ccgym's own search
    std::string report;  ///< a path without its suffix, or empty
    std::string earlier; ///< the path of an earlier report, or empty
    std::string emitted; ///< the object or static library that the generator will write, or empty
    double budget;       ///< in seconds, or 0 for none
    int candidates;      ///< how many to time, or 0 for any number
    int steps, max_stage_directives, max_stages, seeded_inputs;
    double compare_limit; ///< for Halide's autoschedulers, in seconds
    unsigned seed;
    std::vector<std::string> images, libraries;
    bool more_actions, reward_at_end, once, compare, quiet;
};

} // namespace ccgym
