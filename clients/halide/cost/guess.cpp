// The first schedules. Each Func in turn goes where the cost model likes it best, and random
// changes then refine the whole.
#include "clients/halide/cost/mutation.hpp"

#include <future>

namespace ccgym
{
namespace
{

constexpr double least_parallel_work = 200000;

Directives directives_for(const Graph &graph, const Step &step, const Nest &nest)
{
    const Node &node = graph.nodes[step.node];
    const bool is_scan = step.pure_dims.size() < node.shape.size();
    Directives directives{};
    if (nest.x >= 0 && !step.is_scatter) {
        int &lanes = directives[VECTORIZE] = node.lanes;
        while (lanes > node.shape[nest.x].extent)
            lanes /= 2;
    }
    if (step.may_vectorize_terms && step.rvar_extents[0] >= 128)
        directives[VECTORIZE] = 2 * node.lanes;
    if (nest.y >= 0) {
        int &rows = directives[TILE_Y] = 32;
        while (rows > 1 && rows * 4 > node.shape[nest.y].extent)
            rows /= 2;
    }
    if (nest.x >= 0 && nest.y < 0 && node.shape[nest.x].extent >= 1024)
        directives[TILE_X] = 256;
    if (nest.x >= 0 && is_scan && !step.is_scatter && !step.rvars.empty())
        directives[REDUCTION_ORDER] = AROUND_ROW;
    if (nest.channels & 1)
        directives[CHANNEL_ORDER] = UNROLLED;
    if (!step.rvars.empty() && step.rvar_extents[0] <= 8 && step.rvar_extents[0] > 1 && !is_scan)
        directives[UNROLL_R] = 8;
    directives[PARALLEL] = step.points * std::max(step.operations, 8.0) >= least_parallel_work &&
                           (!step.pure_dims.empty() || step.is_associative);
    return directives;
}

/// The ways to change a root stage's tile that may make room for one more producer.
std::vector<Directives> tiles_like(const Graph &graph, const Placement &placement, int host,
                                   const Directives &own)
{
    const Nest &nest = placement.nests[host];
    const Shape &shape = graph.node_of(host).shape;
    std::vector<Directives> tiles;
    auto vary = [&](bool applies, std::initializer_list<std::pair<Directive, int>> changes) {
        Directives next = own;
        for (auto [directive, value] : changes)
            next[directive] = value;
        if (applies && next != own)
            tiles.push_back(next);
    };
    vary(nest.y >= 0 && 4 * own[TILE_Y] < shape[nest.y].extent, {{TILE_Y, 2 * own[TILE_Y]}});
    vary(own[TILE_Y] > 8, {{TILE_Y, own[TILE_Y] / 2}});
    for (int width : {128, 256, 512})
        vary(nest.x >= 0 && width < shape[nest.x].extent, {{TILE_X, width}, {STRIP, 1}});
    for (Channels order : {IN_ROW, UNROLLED})
        vary(nest.channels, {{CHANNEL_ORDER, order}});
    return tiles;
}

void place_each(const Graph &graph, Mutator &mutator, const Weights &weights, Schedule &schedule,
                const std::vector<Place> &places)
{
    for (int node = int(graph.nodes.size()); node-- > 0;) {
        const int step = graph.nodes[node].steps[0];
        if (mutator.kept.count(step))
            continue;
        const Schedule before = schedule;
        double least = mutator.model.cost(Placement(graph, schedule), weights);
        auto offer = [&](const Schedule &next) {
            const Placement placement(graph, next);
            double cost = mutator.is_allowed(next, placement)
                              ? mutator.model.cost(placement, weights)
                              : least;
            if (cost < least)
                least = cost, schedule = next;
        };
        for (const Place &place : places) {
            Schedule next = before;
            put(next[step], place);
            if (place.location == AT_VECTOR)
                fit_to_block(graph, next, node);
            const Placement placement(graph, next);
            if (placement.locations[node] != place.location)
                continue;
            offer(next);
            if (place.location == AT_ROOT && before[step][COMPUTE] == INLINE) {
                pull_producers(graph, next, node);
                offer(next);
            }
            if (place.location == INLINE || place.location == AT_ROOT)
                continue;
            const int host = placement.paths[node][0].step;
            for (const Directives &tile : tiles_like(graph, placement, host, before[host])) {
                next[host] = tile;
                offer(next);
            }
        }
        if (schedule[step][COMPUTE] != INLINE)
            mutator.climb(schedule, weights, 30, {node});
    }
}

/// These pay only once the Funcs around them have adapted, so single changes do not lead there.
void try_leaps(const Graph &graph, Mutator &mutator, const Weights &weights, Schedule &schedule)
{
    for (int step = int(graph.steps.size()); step-- > 0;) {
        for (int leap = 0; leap < 4; leap++) {
            const Placement placement(graph, schedule);
            Schedule next = schedule;
            if (leap < 2)
                slice_terms(graph, next, placement, step, leap ? AT_ROW : AT_TILE);
            else if (placement.nests[step].is_root)
                slide_all(graph, next, placement, step, leap - 1);
            if (next == schedule || !mutator.is_allowed(next, Placement(graph, next)))
                continue;
            mutator.climb(next, weights, leap < 2 ? 1000 : 100, {graph.steps[step].node}, nullptr,
                          leap < 2 ? 0.01 : 0);
            if (mutator.model.cost(Placement(graph, next), weights) <
                mutator.model.cost(placement, weights))
                schedule = next;
        }
    }
}

} // namespace

Schedule plain_schedule(const Graph &graph)
{
    Schedule schedule(graph.steps.size());
    for (const Node &node : graph.nodes)
        schedule[node.steps[0]][COMPUTE] = node.is_input || node.wraps >= 0 ? INLINE : AT_ROOT;
    return schedule;
}

Schedule simple_schedule(const Graph &graph, int most_directives)
{
    Schedule schedule = plain_schedule(graph);
    const Placement placement(graph, schedule);
    for (size_t number = 0; number < schedule.size(); number++) {
        const Step &step = graph.steps[number];
        const Node &node = graph.nodes[step.node];
        int location = schedule[number][COMPUTE], calls = 0;
        for (int consumer : node.consumers)
            calls +=
                graph.node_of(consumer).wraps >= 0 || graph.steps[consumer].points > 4 * step.points
                    ? 2
                    : graph.steps[consumer].calls.at(step.node);
        schedule[number] = directives_for(graph, step, placement.nests[number]);
        schedule[number][COMPUTE] =
            node.is_output || (node.is_pure && calls == 1) ? INLINE : location;
        trim(schedule[number], most_directives);
    }
    return schedule;
}

Schedule guess_schedule(const Graph &graph, Mutator &mutator, const Weights &weights,
                        unsigned style)
{
    const std::vector<Place> styles[] = {
        {{AT_ROW, true}, {AT_TILE}}, {{AT_ROW, true}}, {{AT_TILE}, {AT_TILE, false, true}}};
    std::vector<Place> places = styles[style % std::size(styles)];
    places.insert(places.end(), {{INLINE}, {AT_VECTOR}, {AT_ROOT}});
    const int count = int(graph.nodes.size()),
              tries = std::min({1200 * count, 12000, 1500000 / count});
    Schedule bare = simple_schedule(graph, mutator.most_directives), schedule = bare;
    for (const auto &[step, directives] : mutator.kept)
        schedule[step] = directives;
    place_each(graph, mutator, weights, schedule, places);
    mutator.climb(schedule, weights, tries, {}, nullptr, 0.02);
    try_leaps(graph, mutator, weights, schedule);
    mutator.climb(schedule, weights, tries / 4);
    // Random changes leave many directives that do next to nothing.
    for (size_t step = 0; step < bare.size(); step++)
        for (Directive kept : {COMPUTE, STORE, SLICE, TILE_X, TILE_Y, PARALLEL})
            bare[step][kept] = schedule[step][kept];
    mutator.revert_idle(schedule, bare, weights,
                        0.002 * mutator.model.cost(Placement(graph, schedule), weights));
    return schedule;
}

std::vector<Schedule> first_schedules(const Graph &graph, int most_directives, const Kept &kept)
{
    const Weights weights = usual_weights(graph);
    auto guess = [&](unsigned style) {
        Mutator mutator(graph, most_directives, 1 + style);
        mutator.kept = kept;
        const Schedule schedule = guess_schedule(graph, mutator, weights, style);
        return std::pair(mutator.model.cost(Placement(graph, schedule), weights), schedule);
    };
    std::vector<std::future<std::pair<double, Schedule>>> guesses(graph.nodes.size() > 200 ? 1 : 3);
    for (unsigned style = 0; style < guesses.size(); style++)
        guesses[style] = std::async(std::launch::async, guess, style);
    std::multimap<double, Schedule> ranked;
    for (auto &one : guesses)
        ranked.insert(one.get());
    std::vector<Schedule> schedules;
    schedules.reserve(ranked.size());
    for (const auto &[cost, schedule] : ranked)
        schedules.push_back(schedule);
    return schedules;
}

} // namespace ccgym
