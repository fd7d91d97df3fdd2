// The end of a search: choosing a schedule, and timing it beside Halide's autoschedulers.
#pragma once

#include "clients/halide/measure/judge.hpp"

namespace ccgym
{

/// A line of the final comparison.
struct Result {
    std::string name, failure;
    std::vector<double> rounds; ///< seconds, sorted
    std::string flaw = {};      ///< why it is not emitted although it is faster
    double median() const
    {
        return median_of(rounds);
    }
};

/// A schedule that has passed every check.
struct Choice {
    Schedule schedule; ///< ccgym's best, even if a rival's is emitted
    std::string rival; ///< the autoscheduler whose schedule is emitted, or empty
    Subject subject;
    std::shared_ptr<MemoryFile> library;
};

struct Comparison {
    std::vector<Result> results; ///< the first is of the schedule that is emitted
    std::string rungen_obstacle; ///< why RunGen did not make the times, or empty
};

/// Choosing and comparing are timed apart, so that the reported time is not a lucky one.
Trial &choose(Judge &judge, const std::vector<Trial *> &finalists);
/// The first that is right at all sizes.
Choice first_right(const Graph &graph, Judge &judge, const std::vector<Schedule> &schedules);
/// Changes the choice if the first guess or a rival is faster, and is right at all sizes.
Comparison compare(const Graph &graph, const Options &options, Judge &judge, Choice &choice,
                   const Trial &first);
/// The last check, of the object or static library that the generator wrote. Throws if it fails.
void check_emitted(Judge &judge, Subject subject, const std::string &pattern);

} // namespace ccgym
