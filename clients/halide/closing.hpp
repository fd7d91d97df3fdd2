// The end of a search: choosing a schedule, and timing it beside Halide's autoschedulers.
#pragma once

#include "clients/halide/judge.hpp"

namespace ccgym
{

/// A line of the final comparison.
struct Result {
    std::string name, failure;
    std::vector<double> rounds; ///< seconds, sorted
    double median() const
    {
        return median_of(rounds);
    }
};

struct Comparison {
    std::vector<Result> results; ///< the first is of the schedule that is emitted
    std::string rival;           ///< the autoscheduler whose schedule that is, or empty
    std::string rungen_obstacle; ///< why RunGen did not make the times, or empty
    bool keeps_first_guess = false;
};

/// Choosing and comparing are timed apart, so that the reported time is not a lucky one.
Trial &choose(Judge &judge, const std::vector<Trial *> &finalists);
Comparison compare(const Graph &graph, const Options &options, Judge &judge, const Trial &winner,
                   const Trial &first);

} // namespace ccgym
