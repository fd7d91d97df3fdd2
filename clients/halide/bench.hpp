// Where libraries are checked and timed, each in a fresh process of its own.
#pragma once

#include "clients/halide/options.hpp"
#include "clients/halide/workload.hpp"

namespace ccgym
{

/// For what has no reason to be slow, in seconds.
constexpr double patience = 600;

/// The mean of a few runs, in seconds.
struct Lap {
    double total = 0;
    std::vector<double> parts; ///< for each node that is a root, if the library has clocks
};

class Bench
{
  public:
    Bench(const Graph &graph, const Options &options);

    /// Learns the buffers' sizes and the right outputs. This comes first.
    void calibrate(const MemoryFile &reference);

    std::unique_ptr<Child> load(const MemoryFile &library) const;
    // Each of these returns false once the runner has failed. A limit is for one run, in seconds.
    /// That it needs no more input than the reference, at a size that no vector or tile divides.
    bool check_bounds(Child &runner);
    bool check_sample(Child &runner, size_t sample, double limit);
    /// Runs the timed samples for about `duration`, and averages them.
    bool time(Child &runner, double duration, double limit, Lap &lap);
    /// What Halide's RunGen measures, or nothing if it cannot run this pipeline or these inputs.
    std::optional<double> time_with_rungen(const MemoryFile &library, double limit);

    Workload workload;
    double reference_seconds = 0;
    std::string rungen_obstacle; ///< why it cannot be used, or empty

  private:
    std::unique_ptr<Child> start(const MemoryFile &library,
                                 const std::vector<std::string> &arguments) const;
    std::unique_ptr<Child> load_reference(const MemoryFile &library);
    void fit_buffers(Child &runner);
    void find_ragged_shapes(Child &runner);

    const Options &options;
    bool stays_in_generator = false;
    Workload::Shapes ragged;
};

} // namespace ccgym
