// What a schedule may assume about sizes, so that it touches no more of any input or output than
// the unscheduled pipeline does.
#pragma once

#include "clients/halide/schedule/regions.hpp"

namespace ccgym
{

/// A size that is known when the pipeline is called. For a pure step it is that of a dimension of
/// an output, and for an update that of an RVar.
struct GivenExtent {
    int step, index;
    bool operator<(const GivenExtent &other) const
    {
        return std::pair(step, index) < std::pair(other.step, other.index);
    }
};

/// The least that each may be.
using Limits = std::map<GivenExtent, int>;

class Margins
{
  public:
    Margins(const Graph &graph, const Placement &placement);

    /// Whether it is harmless to compute points of a node that nothing needs.
    bool may_exceed(int node, int dim) const;
    /// Whether it is long at the estimates, and so is likely to hold a block in other calls too.
    bool is_wide(int node, int dim, int block);
    /// Whether it is to be stored further out than it is computed, and Halide gets that right.
    bool may_slide(int node);
    /// Limits that the estimates meet, within which a node is first computed for this many points
    /// or more. Later pieces can then shift inwards. Nothing if there is no proof.
    std::optional<Limits> limits_for(int node, int dim, int points);

  private:
    bool moves(int node);
    std::optional<Limits> prove(int node, int dim, int points, const Site *site);
    std::optional<Limits> prove_loop(int step, int loop, int points, const Site *site);

    const Graph &graph;
    const Placement &placement;
    Regions regions;
    /// For each node, whether computing more of it would read more of an input, and whether that
    /// could make an index of what was never computed.
    std::vector<bool> is_exposed, is_fragile;
    std::map<std::array<int, 5>, std::optional<Limits>> proofs;
};

} // namespace ccgym
