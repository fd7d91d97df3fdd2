// A schedule: for each stage, the directives that it has and their parameters.
#pragma once

#include "clients/halide/graph.hpp"

#include <array>

namespace ccgym
{

/// docs/halide.md describes them. The order is part of the environment's interface.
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
    DIRECTIVE_COUNT
};

/// The parameter of COMPUTE, from the inside out.
enum Location { INLINE, AT_VECTOR, AT_ROW, AT_TILE, AT_ROOT };
/// The parameter of CHANNEL_ORDER: where the loops over the third and later dimensions go.
enum Channels { OUTERMOST, IN_TILE, IN_ROW, UNROLLED };
/// The parameter of REDUCTION_ORDER.
enum Reduction { AROUND_VECTOR, AROUND_ROW, AROUND_TILE };

/// A parameter of 0 means that the stage does not have the directive.
using Directives = std::array<int, DIRECTIVE_COUNT>;
using Schedule = std::vector<Directives>;

int count_of(const Directives &directives);

/// The dimensions that a stage treats as x and y, or -1.
struct Axes {
    int x = -1, y = -1;
    std::vector<int> channels;
};

/// A loop at which a producer can be computed.
struct Site {
    int step;
    Location level;
    bool operator==(const Site &other) const
    {
        return step == other.step && level == other.level;
    }
};

/// Where each Func ends up. One that cannot be where its schedule says moves outwards.
struct Placement {
    Placement(const Graph &graph, const Schedule &schedule);

    std::vector<Location> locations; ///< for each node
    std::vector<std::vector<Site>>
        paths;              ///< for each node, the loops around it from the outside in
    std::vector<Axes> axes; ///< for each step
};

/// The tuner's own first guess, from the pipeline's shape alone.
Schedule first_schedule(const Graph &graph, int most_directives);
/// Drops a stage's least important directives until it is within the limit.
void trim(Directives &directives, int most);

} // namespace ccgym
