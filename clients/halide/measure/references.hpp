// What is right: the sizes that the unscheduled pipeline takes, and what it computes.
#pragma once

#include "clients/halide/measure/bench.hpp"
#include "clients/halide/schedule/plan.hpp"

namespace ccgym
{

/// A buffer for each argument. Those of inputs are undefined.
using Outputs = std::vector<Buffer<>>;

class References
{
  public:
    enum Kind {
        PLAIN,  ///< has no loop split or reordered
        STRICT, ///< the same with strict_float, unless nothing rounds
        BOUNDS, ///< only the unscheduled pipeline's bounds, unless that is too large to compile
        KINDS
    };

    /// Starts to compile them.
    References(const Graph &graph, Bench &bench);
    /// Waits for them, and calibrates the bench. `guess` stands in if they fail, and `build` is
    /// the child that compiled it.
    void await(const Schedule &guess, const Child &build);

    /// The nearest that the pipeline takes, with inputs that are no larger than they have to be.
    std::optional<Workload::Shapes> settle(Workload::Shapes shapes);
    /// Empty if there is no such reference, or if it does not take the sample.
    Outputs outputs(Kind kind, const Workload::Sample &sample);
    /// Throws, with what the plain one has against the sample.
    [[noreturn]] void explain(const Workload::Sample &sample);

    bool rounds() const;
    double longest_run = 0; ///< in seconds

  private:
    struct Reference {
        MemoryFile library;
        std::unique_ptr<Child> build, runner;
        bool is_built = false;
    };

    void start(const Plan &plan);
    Child &runner_of(Kind kind);

    const Graph &graph;
    Bench &bench;
    std::array<Reference, KINDS> all;
};

} // namespace ccgym
