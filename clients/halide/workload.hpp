// The data that candidates are timed and checked on.
#pragma once

#include "clients/halide/graph.hpp"

namespace ccgym
{

/// One value for every input, and what the outputs should then be.
struct Sample {
    std::map<std::string, Buffer<>> inputs;
    std::vector<Buffer<>> expected; ///< in memory that children share, so that one can fill it
};

class Workload
{
  public:
    /// An image is FILE or INPUT=FILE, and an input's Nth image goes into the Nth sample. Without
    /// any there are `seeded` samples.
    Workload(const Graph &graph, const std::vector<std::string> &images, int seeded);

    /// Sets the pipeline's parameters. Only a child does this.
    void bind(const Sample &sample) const;
    /// New buffers for the outputs, in which every element is wrong for the sample.
    std::vector<Buffer<>> poisoned(const Sample &sample) const;
    /// Where the outputs are wrong, or empty.
    std::string check(const Sample &sample, const std::vector<Buffer<>> &outputs) const;

    std::vector<Sample> samples;

  private:
    const Graph &graph;
};

/// A PNG or JPEG as x, y and channel, from 0 to 1.
Buffer<float> read_image(const std::string &path);

} // namespace ccgym
