// The arguments that candidates are timed and checked with, in memory that runners share.
#pragma once

#include "clients/halide/measure/child.hpp"
#include "clients/halide/measure/elements.hpp"
#include "clients/halide/pipeline/graph.hpp"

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

    /// The arguments of one run.
    struct Sample {
        Shapes shapes;
        std::vector<Layout> layouts;
        Pattern pattern;
        int seed;
        size_t slot; ///< those of other sizes share the last, and are made anew for each run
    };

    /// Takes the shapes from the estimates. There is no data yet.
    explicit Workload(const Graph &graph);

    /// Whether no buffer is empty or too large.
    static bool can_lay_out(const Shapes &given);
    /// Makes the next run a bounds query, after which `answer` has what the library needs.
    void offer_query(const Shapes &given);
    Shapes answer() const;

    /// The estimates, with these shapes in place of theirs.
    Shapes resized(const NamedShapes &size) const;
    /// An image is FILE or INPUT=FILE. The Nth sample has the Nth size, and an input's Nth image.
    /// Without images there are at least `seeded` samples. One with ties follows.
    void make_samples(const std::vector<std::string> &images, int seeded,
                      const std::vector<Shapes> &sizes);
    /// Nothing if there is no room for it.
    std::optional<Sample> other_sample(const Shapes &given, Pattern pattern, int seed) const;
    /// Makes the next run one on this sample.
    void offer(const Sample &sample);
    /// Fills the outputs and the guard bytes around them with junk. It is always the same, as a
    /// pipeline may leave some in place.
    void spoil_outputs(const Sample &sample);
    /// The argument whose guard bytes were written, if any.
    std::optional<size_t> overrun(const Sample &sample) const;
    /// It refers to the memory that the next run uses.
    Buffer<> buffer(size_t argument, const Sample &sample) const;

    bool is_output(size_t argument) const
    {
        return argument >= graph.inputs.size();
    }

    std::vector<Parameter> parameters;
    Shapes shapes;
    std::vector<Sample> samples; ///< at the estimates
    /// The first few are timed: one for each image and size.
    size_t timed_count = 0;
    std::vector<Rounding> rounding; ///< for each argument
    MemoryFile control_file, data_file;
    timer_control &control;

  private:
    std::vector<Layout> layouts_for(const Shapes &given) const;
    void describe(const std::vector<Layout> &given);
    /// Those that are timed start a page. The rest are only as aligned as the pipeline demands.
    size_t offset_of(size_t argument, const Sample &sample) const;
    void fill_inputs(const Sample &sample, const std::map<size_t, std::vector<std::string>> &files);
    void spoil(size_t argument, const Sample &sample);

    const Graph &graph;
    uint8_t *data = nullptr;
    std::vector<size_t> offsets, rooms; ///< in the first slot
    size_t slot_size = 0;
};

/// Whether the first shape holds all of the second.
bool holds(const Shape &outer, const Shape &inner);
/// A copy that has its own memory, with the same strides.
Buffer<> copy_of(const Buffer<> &buffer);
std::string to_text(const Shape &shape);

} // namespace ccgym
