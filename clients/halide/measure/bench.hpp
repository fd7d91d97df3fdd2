// Where libraries run and are timed, each in a fresh process of its own.
#pragma once

#include "clients/halide/measure/workload.hpp"
#include "clients/halide/support/options.hpp"

namespace ccgym
{

/// For what has no reason to be slow, in seconds.
constexpr double patience = 600;

/// The mean of a few runs, in seconds.
struct Lap {
    double total = 0;
    std::vector<double> parts; ///< for each node that has a clock
};

/// Throws the Failure of a reference that does not run.
[[noreturn]] void give_up(const Child &reference);

class Bench
{
  public:
    Bench(const Graph &graph, const Options &options, std::vector<NamedShapes> sizes);

    /// Learns the buffers' sizes, and makes the samples. This comes first.
    void calibrate(const MemoryFile &reference);

    std::unique_ptr<Child> load(const MemoryFile &library) const;
    /// Runs the timed samples for about `duration`, and averages them. The limit is for one run, in
    /// seconds. Returns false once the runner has failed.
    bool time(Child &runner, double duration, double limit, Lap &lap);
    /// What Halide's RunGen measures, or nothing if it cannot run this pipeline or these inputs.
    std::optional<double> time_with_rungen(const MemoryFile &library, double limit);

    const Graph &graph;
    const std::vector<NamedShapes> sizes; ///< that the user gave
    Workload workload;
    std::string rungen_obstacle; ///< why it cannot be used, or empty

  private:
    std::unique_ptr<Child> start(const MemoryFile &library,
                                 const std::vector<std::string> &arguments) const;
    std::unique_ptr<Child> load_reference(const MemoryFile &library);
    std::unique_ptr<Child> load_remotely(const MemoryFile &library) const;
    /// With inputs that hold what the outputs need.
    Workload::Shapes fitted(Workload::Shapes shapes, Child &runner, bool tells);

    const Options &options;
    bool stays_in_generator = false;
};

} // namespace ccgym
