// Measures schedules, remembers them, and keeps the best.
#pragma once

#include "clients/halide/candidate.hpp"
#include "clients/halide/plan.hpp"

namespace ccgym
{

struct Trial {
    Plan plan;
    Verdict verdict = GOOD;
    std::string cause;
    double seconds =
        0;         ///< on the scale of the first trial, whatever the machine's speed does later
    double at = 0; ///< since the start
};

/// A line of the final comparison.
struct Result {
    std::string name, failure;
    std::vector<double> rounds; ///< seconds, sorted
    const Trial *trial = nullptr;
    double median() const
    {
        return rounds[rounds.size() / 2];
    }
};

class Judge
{
  public:
    /// Computes the reference outputs.
    Judge(const Graph &graph, const Workload &workload);

    /// A plan that has been seen is not timed again. The result lives as long as the judge.
    const Trial &measure(const Plan &plan);
    const Trial *best() const
    {
        return champion_trial;
    }
    /// Times these again, and the named autoschedulers, in interleaved rounds.
    std::vector<Result> compare(const std::vector<Result> &ours,
                                const std::vector<std::string> &others);
    /// The fastest few, as the fastest may only have been lucky.
    std::vector<const Trial *> finalists() const;

    std::deque<Trial> trials;
    const double started = seconds_now();

  private:
    bool time(Candidate &candidate, Trial &trial);
    std::unique_ptr<Candidate> start(const Plan &plan) const;

    const Graph &graph;
    const Workload &workload;
    std::map<std::string, const Trial *> seen;
    std::unique_ptr<Candidate> champion;
    const Trial *champion_trial = nullptr;
    double reference_seconds = 0, compile_seconds = 0;
};

} // namespace ccgym
