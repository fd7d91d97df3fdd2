#include "clients/halide/schedule/moves.hpp"

namespace ccgym
{
namespace
{

Ladder up_to(std::initializer_list<int> rungs, int most, int usual)
{
    Ladder ladder;
    for (int rung : rungs) {
        if (rung > most)
            break;
        ladder.rungs.push_back(rung);
        if (rung <= usual || !ladder.usual)
            ladder.usual = rung;
    }
    return ladder;
}

} // namespace

Ladder ladder_for(const Graph &graph, const Schedule &schedule, const Placement &placement,
                  Move move)
{
    const Step &step = graph.steps[move.step];
    const Node &node = graph.nodes[step.node];
    const Nest &axes = placement.nests[move.step];
    const Directives &own = schedule[move.step];
    Location location = placement.locations[step.node];
    int width = axes.x < 0 ? 0 : node.shape[axes.x].extent;
    int height = axes.y < 0 ? 0 : node.shape[axes.y].extent;
    bool is_root = location == AT_ROOT, is_pure = step.update < 0;
    if (location == INLINE)
        return {};
    switch (move.directive) {
    case STORE:
        return up_to({1}, is_pure && location < AT_TILE && placement.paths[step.node].size() > 1,
                     1);
    case TILE_X:
        return up_to({16, 32, 64, 128, 256, 512, 1024, 4096, 16384}, is_root ? width - 1 : 0,
                     std::max(64, width / 4));
    case TILE_Y:
        return up_to({1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096},
                     is_root ? 2 * height - 1 : 0, 32);
    case VECTORIZE:
        return up_to({4, 8, 16, 32, 64, 128},
                     step.may_vectorize_terms && is_root ? step.rvar_extents[0] : width,
                     node.lanes);
    case VECTOR_DIM:
        return up_to({1, 2, 3}, is_pure && height ? node.function.dimensions() - 1 : 0, 1);
    case UNROLL_X:
        return up_to({2, 3, 4, 8}, width / std::max(1, own[VECTORIZE]), 2);
    case UNROLL_Y:
        return up_to({2, 3, 4, 5, 6, 8, 16}, height, 4);
    case UNROLL_R:
        return up_to({2, 4, 8, 16}, step.rvars.empty() ? 0 : 2 * step.rvar_extents[0] - 1, 4);
    case PARALLEL:
        return up_to({1}, is_root && (!step.pure_dims.empty() || step.is_associative), 1);
    case CHANNEL_ORDER:
        return up_to({IN_TILE, IN_ROW, UNROLLED}, axes.channels ? UNROLLED : 0, IN_ROW);
    case REDUCTION_ORDER:
        return up_to({AROUND_ROW, AROUND_TILE}, step.rvars.empty() ? 0 : !!width + !!height, 1);
    case SLICE:
        return up_to({1}, is_pure && (location == AT_ROW || location == AT_TILE), 1);
    case STRIP:
        return up_to({1, 2, 4, 8, 16}, is_root && own[PARALLEL] && width ? 16 : 0, 1);
    case PHASES:
        return up_to({1, 2},
                     height && node.periods[axes.y] > 1 ? 2 : width && node.periods[axes.x] > 1, 2);
    default:
        return {};
    }
}

namespace
{

bool climb(int &value, const Ladder &ladder, Verb verb)
{
    const std::vector<int> &rungs = ladder.rungs;
    auto above = std::upper_bound(rungs.begin(), rungs.end(), value);
    auto own = std::lower_bound(rungs.begin(), rungs.end(), value);
    if (rungs.empty() || (verb == ADD) != !value || (verb == INCREASE && above == rungs.end()) ||
        (verb == DECREASE && own == rungs.begin()))
        return false;
    value = verb == ADD ? ladder.usual : verb == REMOVE ? 0 : verb == INCREASE ? *above : own[-1];
    return true;
}

/// Skips the locations that would be repaired to where the Func is now.
bool relocate(const Graph &graph, Schedule &schedule, const Placement &placement, Move move)
{
    const Step &step = graph.steps[move.step];
    const Location now = placement.locations[step.node];
    if (step.update >= 0 || (move.verb == ADD) != (now == INLINE))
        return false;
    int &wanted = schedule[move.step][COMPUTE];
    int stride = move.verb == INCREASE ? 1 : move.verb == DECREASE ? -1 : 0;
    wanted = move.verb == ADD ? AT_TILE : move.verb == REMOVE ? INLINE : now + stride;
    for (; wanted <= AT_ROOT && (wanted > INLINE || !stride); wanted += stride) {
        Location reached = placement.place_for(step.node, schedule[move.step]).first;
        if (reached != now && (move.verb != REMOVE || reached == INLINE)) {
            schedule[move.step][STORE] = reached == AT_ROW;
            return true;
        }
        if (!stride)
            break;
    }
    return false;
}

/// ADD pulls a root stage's producers into its tile, DECREASE slides them along its rows, INCREASE
/// brings them back to the tile, and REMOVE sends them to the root.
bool move_producers(const Graph &graph, Schedule &schedule, const Placement &placement, Move move)
{
    if (placement.locations[graph.steps[move.step].node] != AT_ROOT)
        return false;
    std::optional<Placement> changed;
    bool has_moved = false;
    for (size_t number = graph.steps[move.step].node; number-- > 0;) {
        const Node &node = graph.nodes[number];
        Location now = placement.locations[number];
        Directives &own = schedule[node.steps[0]], before = own;
        if (now == INLINE || now == AT_VECTOR || (now == AT_ROOT) != (move.verb == ADD) ||
            (move.verb == ADD && points_in(node.shape) * 256 < graph.steps[move.step].points))
            continue;
        own[COMPUTE] = move.verb == REMOVE ? AT_ROOT : move.verb == DECREASE ? AT_ROW : AT_TILE;
        own[STORE] = move.verb == DECREASE;
        const std::vector<Site> path =
            move.verb == ADD ? (changed ? *changed : placement).place_for(int(number), own).second
                             : placement.paths[number];
        if (path.empty() || path[0].step != move.step)
            own = before;
        has_moved |= own != before;
        if (move.verb == ADD && own != before)
            changed.emplace(graph, schedule);
    }
    return has_moved &&
           (changed ? *changed : Placement(graph, schedule)).locations != placement.locations;
}

/// The stage's vector width, and that of everything that is computed inside it.
bool scale_vectors(const Graph &graph, Schedule &schedule, const Placement &placement, Move move)
{
    int changed = 0;
    for (int step = 0; move.verb >= INCREASE && step <= move.step; step++) {
        const std::vector<Site> &path = placement.paths[graph.steps[step].node];
        if (step == move.step || (!path.empty() && path[0].step == move.step))
            changed += climb(schedule[step][VECTORIZE],
                             ladder_for(graph, schedule, placement, {step, VECTORIZE, move.verb}),
                             move.verb);
    }
    return changed > 1;
}

/// ADD unrolls both ways. INCREASE and DECREASE trade rows for columns. REMOVE unrolls nothing.
bool tile_registers(const Graph &graph, Schedule &schedule, const Placement &placement, Move move)
{
    Directives &own = schedule[move.step];
    Ladder across = ladder_for(graph, schedule, placement, {move.step, UNROLL_X, ADD});
    Ladder down = ladder_for(graph, schedule, placement, {move.step, UNROLL_Y, ADD});
    if (move.verb == ADD && !across.rungs.empty())
        across.usual = std::min(4, across.rungs.back());
    bool trades = move.verb >= INCREASE;
    return climb(own[UNROLL_X], across, move.verb) && climb(own[UNROLL_Y], down,
                                                            !trades                 ? move.verb
                                                            : move.verb == INCREASE ? DECREASE
                                                                                    : INCREASE);
}

} // namespace

std::optional<Schedule> moved(const Graph &graph, const Schedule &schedule,
                              const Placement &placement, Move move, int most_directives)
{
    int node = graph.steps[move.step].node;
    if (!graph.nodes[node].obstacle.empty() ||
        (placement.locations[node] == INLINE && move.directive != COMPUTE))
        return std::nullopt;
    Schedule next = schedule;
    bool is_legal;
    if (move.directive == COMPUTE)
        is_legal = relocate(graph, next, placement, move);
    else if (move.directive == PRODUCERS)
        is_legal = move_producers(graph, next, placement, move);
    else if (move.directive == ALL_VECTORS)
        is_legal = scale_vectors(graph, next, placement, move);
    else if (move.directive == REGISTER_TILE)
        is_legal = tile_registers(graph, next, placement, move);
    else
        is_legal = climb(next[move.step][move.directive],
                         ladder_for(graph, schedule, placement, move), move.verb);
    for (size_t step = 0; is_legal && step < next.size(); step++)
        is_legal = next[step] == schedule[step] || count_of(next[step]) <= most_directives;
    return is_legal ? std::optional(std::move(next)) : std::nullopt;
}

} // namespace ccgym
