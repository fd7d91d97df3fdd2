// Whether a library does what the unscheduled pipeline does. docs/halide.md has the rules.
#pragma once

#include "clients/halide/measure/references.hpp"

namespace ccgym
{

/// What the checks need of a schedule, besides its library.
struct Subject {
    Subject() = default;
    Subject(const Graph &graph, Plan given);

    /// What is left to do to the graph's pipeline. Nothing for another autoscheduler's schedule.
    std::optional<Plan> plan;
    /// Such a sum differs from the plain one even with strict_float, which can tip a tie.
    bool reorders_floats = false;
    /// The same schedule with strict_float. It is built from the plan if it is needed.
    std::shared_ptr<MemoryFile> strict;
    bool is_emitted = false; ///< the library is the generator's own, with all the user's features
};

class Checker
{
  public:
    Checker(const Graph &graph, Bench &bench);
    /// This comes first. `build` is the child that compiled the first guess.
    void calibrate(const Schedule &guess, const Child &build);

    // Each returns false once the runner has failed, which then says why.
    /// Quick enough for every candidate. The limit is for one run, in seconds.
    bool check_at_estimates(Subject &subject, Child &runner, double limit);
    /// At small and odd sizes too, and with ties in every pipeline.
    bool check_fully(Subject &subject, Child &runner);

    /// How long one run of any sensible schedule may take.
    double limit() const
    {
        return 10 + 10 * references.longest_run;
    }
    bool rounds() const
    {
        return references.rounds();
    }

  private:
    struct Case {
        Workload::Sample sample;
        bool is_learnt = false;
        Outputs plain = {}, strict = {};
        /// The arguments and elements that have been shown to depend on rounding.
        std::set<std::pair<size_t, size_t>> unstable = {};
    };

    std::vector<Workload::Shapes> settled(const std::vector<Workload::Shapes> &wishes);
    void add_other_sizes();
    bool learn(Case &each);
    bool check_bounds(Child &runner, const std::vector<Workload::Shapes> &sizes);
    bool check_case(Subject &subject, Child &runner, Case &each, bool only_exact, double limit);
    bool run(Child &runner, const Case &each, double limit);
    /// The elements of an output that may not differ without proof, and how many differ in all.
    std::pair<std::vector<size_t>, size_t> doubts(const Case &each, size_t argument) const;
    bool is_rounding(Subject &subject, Case &each,
                     const std::set<std::pair<size_t, size_t>> &elements);
    std::string name_of(const Case &each) const;

    const Graph &graph;
    Bench &bench;
    Workload &workload = bench.workload;
    References references;
    std::vector<Case> cases; ///< those at the estimates come first
    std::vector<Workload::Shapes> larger, others;
};

} // namespace ccgym
