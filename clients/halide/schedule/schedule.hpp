// A schedule: for each stage, the directives that it has and their parameters.
#pragma once

#include "clients/halide/pipeline/graph.hpp"

#include <array>

namespace ccgym
{

/// docs/environments.md describes them. The order is part of the environment's interface.
enum Directive {
    COMPUTE,
    STORE,
    TILE_X,
    TILE_Y,
    VECTORIZE,
    VECTOR_DIM,
    UNROLL_X,
    UNROLL_Y,
    UNROLL_R,
    PARALLEL,
    CHANNEL_ORDER,
    REDUCTION_ORDER,
    BASIC_DIRECTIVE_COUNT,
    SLICE = BASIC_DIRECTIVE_COUNT,
    STRIP,
    PHASES,
    PLAYED_DIRECTIVE_COUNT, ///< only the search uses the rest
    WITH = PLAYED_DIRECTIVE_COUNT,
    PREFETCH,
    ORDER,
    DIRECTIVE_COUNT
};

/// The parameter of COMPUTE, from the inside out. SLICE leads to the last.
enum Location { INLINE, AT_VECTOR, AT_ROW, AT_TILE, AT_ROOT, AT_SLICE };
/// The parameter of CHANNEL_ORDER: where the loops over the third and later dimensions go.
enum Channels { OUTERMOST, IN_TILE, IN_ROW, UNROLLED };
/// The parameter of ORDER: where those dimensions are stored.
enum Storage { IN_PLANES, IN_ROWS, INTERLEAVED };
/// The parameter of REDUCTION_ORDER.
enum Reduction { AROUND_VECTOR, AROUND_ROW, AROUND_TILE };

/// A stage's loops from the inside out. Its channels and its reduction each take one of the places.
enum Depth {
    TERMS_IN_COLUMN,
    COLUMNS,
    TERMS_IN_ROW,
    CHANNELS_IN_ROW,
    ROWS,
    TERMS_IN_TILE,
    CHANNELS_IN_TILE,
    TILES,
    OUTSIDE
};

/// A parameter of 0 means that the stage does not have the directive.
using Directives = std::array<int, DIRECTIVE_COUNT>;
using Schedule = std::vector<Directives>;

/// Counts the basic ones, to which a limit applies.
int count_of(const Directives &directives);
/// Drops a stage's least important directives until it is within the limit.
void trim(Directives &directives, int most);

/// A loop at which a producer can be computed.
struct Site {
    int step;
    Location level;
    Depth depth;
    bool operator==(const Site &other) const
    {
        return step == other.step && level == other.level;
    }
};

/// A stage's loops as its directives and its place make them.
struct Nest {
    Directives own{};      ///< those that take effect
    int x = -1, y = -1;    ///< the dimensions that it treats as x and y
    uint64_t channels = 0; ///< a bit for each other dimension that it loops over
    int unrolled_channel = -1;
    int x_phases = 1, y_phases = 1;
    bool is_root = false;
    /// The last tile is moved inwards and not cut short. Halide slides only along whole tiles.
    bool has_whole_tiles = false;

    int lanes() const
    {
        return std::max(1, own[VECTORIZE]);
    }
    /// Of the block of registers, in points.
    int width() const
    {
        return x_phases * lanes() * std::max(1, own[UNROLL_X]);
    }
    int height() const
    {
        return y_phases * std::max(1, own[UNROLL_Y]);
    }
    Depth reduction_depth() const;
    Depth channel_depth() const;
};

/// Where each Func ends up. One that cannot be where its schedule says moves outwards.
struct Placement {
    Placement(const Graph &graph, const Schedule &schedule);

    /// Where a node would end up if it alone had these directives, and the loops around it there.
    std::pair<Location, std::vector<Site>> place_for(int node, const Directives &own) const;

    std::vector<Location> locations; ///< for each node
    /// For each node, the loops around it from the outside in.
    std::vector<std::vector<Site>> paths;
    std::vector<bool> slides; ///< for each node, whether it reuses rows from one to the next
    std::vector<Nest> nests;  ///< for each step
    /// For each node that shares its loops with the next one that is stored, that one.
    std::map<int, int> partners;
    bool shares_loops(int node) const;
    /// Of a step's y at the estimates, or 0 if it has none.
    int height_of(const Graph &graph, int step) const;

  private:
    void settle(const Graph &graph, const Schedule &schedule, int step);
    void find_sliding(const Graph &graph);
    bool may_share_loops(const Graph &graph, int node, int later) const;
    void find_partners(const Graph &graph);

    /// What a node's consumers leave open to it.
    struct Room {
        std::vector<Site> path; ///< the loops that are around all of them
        Location least = INLINE, most = AT_ROOT;
    };
    std::vector<Room> rooms;
};

/// Whether a stage runs as partial results, one for each task and lane.
inline bool has_partial_results(const Step &step, const Nest &nest)
{
    return (nest.own[PARALLEL] || nest.own[VECTORIZE]) && step.is_associative;
}
constexpr int partial_results = 16;

inline int ceiling(int size, int factor)
{
    return (size + factor - 1) / factor;
}

} // namespace ccgym
