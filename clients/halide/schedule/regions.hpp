// How much of each Func a schedule computes at a time, and how often.
#pragma once

#include "clients/halide/schedule/schedule.hpp"

namespace ccgym
{

struct Range {
    float low = 0, high = 0;
    float extent() const
    {
        return high - low + 1;
    }
};

/// For a node its dimensions, and for a stage its RVars too. Those past the limit count as 1 long.
struct Extents {
    static constexpr size_t most = 12;
    std::array<Range, most> ranges{};

    double points() const;
    void cover(const Extents &other);
};

/// A box of points that is computed a number of times.
struct Visits {
    Extents box;
    double times = 1;
};

/// The part of a producer that a read covers while the reader's loops cover a box. Unless the box
/// is aligned, a division can round to one more point.
Extents reach(const Read &read, const Extents &loops, const Node &producer, bool is_aligned);

/// Works out only what is asked for.
class Regions
{
  public:
    Regions(const Graph &of, const Placement &in) : graph(of), placement(in)
    {
    }

    /// What a node that is not inlined computes each time. For one that slides, the new part.
    const Visits &computed(int node);
    /// What a stage covers in one iteration of its loops at a depth.
    Visits iteration(int step, Depth depth);
    /// What such an iteration needs of each node, consumers first.
    using Needs = std::map<int, Extents, std::greater<>>;
    const Needs &needs(int step, Depth depth);
    /// Whether a node is inlined or computed within such an iteration.
    bool is_within(int node, int step, Depth depth) const;

  private:
    Extents new_part(int node, Extents box);

    const Graph &graph;
    const Placement &placement;
    std::map<int, Visits> known;
    std::map<std::pair<int, Depth>, Needs> known_needs;
};

} // namespace ccgym
