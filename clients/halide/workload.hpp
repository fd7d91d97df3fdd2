// The arguments that candidates are timed and checked with, in memory that runners share.
#pragma once

#include "clients/halide/child.hpp"
#include "clients/halide/graph.hpp"

namespace ccgym
{

class Workload
{
  public:
    /// A shape for each argument: the graph's inputs, and then the outputs' buffers.
    using Shapes = std::vector<Shape>;

    struct Layout {
        std::vector<halide_dimension_t> dims;
        size_t bytes;
    };

    /// Takes the shapes from the estimates. There is no data yet.
    explicit Workload(const Graph &graph);

    /// Makes the next run a bounds query, after which `answer` has what the library needs.
    void offer_query(const Shapes &given);
    Shapes answer() const;

    /// An image is FILE or INPUT=FILE, and an input's Nth image goes into the Nth sample. Without
    /// any there are `seeded` samples.
    void make_samples(const std::vector<std::string> &images, int seeded);
    /// Makes the next run one on this sample.
    void offer(size_t sample);
    /// Fills the outputs with junk. It is always the same, as a pipeline may leave some in place.
    void spoil_outputs();
    /// Takes the outputs to be right for the next sample that has none.
    void accept_outputs();
    /// Where the outputs are wrong, or empty.
    std::string check_outputs(size_t sample) const;

    bool is_output(size_t argument) const
    {
        return argument >= graph.inputs.size();
    }

    std::vector<Parameter> parameters;
    Shapes shapes;
    size_t sample_count = 0;
    /// The first few are timed: all that come from images, or the first that is made up.
    size_t timed_count = 0;
    MemoryFile control_file, data_file;
    timer_control &control;

  private:
    std::vector<Layout> layouts_for(const Shapes &given) const;
    void describe(const std::vector<Layout> &given);
    Buffer<> buffer(size_t argument, size_t sample) const;

    const Graph &graph;
    uint8_t *data = nullptr;
    std::vector<Layout> layouts;
    std::vector<size_t> offsets; ///< in the first sample
    size_t sample_size = 0;
    std::vector<std::vector<Buffer<>>> expected;
};

/// Whether the first shape holds all of the second.
bool holds(const Shape &outer, const Shape &inner);
std::string to_text(const Shape &shape);

} // namespace ccgym
