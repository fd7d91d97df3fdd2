#include "clients/halide/cost/idioms.hpp"

namespace ccgym
{

bool is_transposing_wrapper(const Graph &graph, int number)
{
    if (graph.nodes[number].wraps < 0)
        return false;
    const std::vector<Read> &reads = graph.steps[graph.nodes[number].consumers[0]].reads;
    return std::any_of(reads.begin(), reads.end(), [&](const Read &read) {
        return read.producer == number && read.at.size() > 1 && read.at[1].slopes.size() == 1 &&
               read.at[1].slopes[0].first == 0;
    });
}

void put(Directives &directives, Place place)
{
    directives[COMPUTE] = place.location;
    directives[STORE] = place.slides;
    directives[SLICE] = place.is_in_slice;
}

void fit_to_block(const Graph &graph, Schedule &schedule, int number)
{
    const Node &node = graph.nodes[number];
    for (int step : node.steps)
        schedule[step][UNROLL_X] = schedule[step][UNROLL_Y] = schedule[step][REDUCTION_ORDER] = 0;
    const std::vector<Site> path = Placement(graph, schedule).paths[number];
    if (path.empty() || !is_transposing_wrapper(graph, number))
        return;
    Directives &host = schedule[path.back().step];
    host[VECTORIZE] = host[UNROLL_Y] = schedule[node.steps[0]][VECTORIZE] =
        std::min(node.lanes, 16);
    host[UNROLL_X] = 0;
}

void pull_producers(const Graph &graph, Schedule &schedule, int number)
{
    for (int step : graph.nodes[number].steps) {
        for (auto [producer, count] : graph.steps[step].calls) {
            Directives &own = schedule[graph.nodes[producer].steps[0]];
            if (graph.nodes[producer].consumers.size() != 1)
                continue;
            if (is_transposing_wrapper(graph, producer)) {
                put(own, {AT_VECTOR});
                fit_to_block(graph, schedule, producer);
            }
            if (own[COMPUTE] == AT_ROOT)
                put(own, {AT_TILE});
            else if (own[COMPUTE] <= AT_VECTOR)
                pull_producers(graph, schedule, producer);
        }
    }
}

void thicken_rows(const Graph &graph, Schedule &schedule, const Placement &placement, int host,
                  int rows)
{
    const int height = placement.height_of(graph, host);
    for (int step = 0; step <= host && height; step++) {
        const std::vector<Site> &path = placement.paths[graph.steps[step].node];
        if (step != host &&
            (placement.locations[graph.steps[step].node] != AT_ROW || path[0].step != host))
            continue;
        const int own = std::min(rows, rows * (placement.height_of(graph, step) + 2) / height);
        schedule[step][UNROLL_Y] = own > 1 && rows % own == 0 ? own : 0;
        schedule[step][UNROLL_X] = 0;
    }
}

void slide_all(const Graph &graph, Schedule &schedule, const Placement &placement, int host,
               int rows)
{
    for (int node = 0; node < graph.steps[host].node; node++)
        if (const Location location = placement.locations[node];
            (location == AT_ROW || location == AT_TILE) && placement.paths[node][0].step == host &&
            placement.nests[graph.nodes[node].steps[0]].y >= 0 &&
            points_in(graph.nodes[node].shape) * 64 > graph.steps[host].points)
            put(schedule[graph.nodes[node].steps[0]], {AT_ROW, true});
    thicken_rows(graph, schedule, Placement(graph, schedule), host, rows);
}

void slice_terms(const Graph &graph, Schedule &schedule, const Placement &placement, int update,
                 Location location)
{
    const Step &step = graph.steps[update];
    const Nest &nest = placement.nests[update];
    if (step.rvars.empty() || nest.x < 0 || nest.y < 0)
        return;
    const Node &sum = graph.nodes[step.node];
    const double plane = double(sum.shape[nest.x].extent) * sum.shape[nest.y].extent;
    std::set<int> sliced{step.node};
    for (int number = step.node; number-- > 0;) {
        const Node &node = graph.nodes[number];
        if (node.consumers.empty() ||
            points_in(node.shape) < 1.5 * std::max(plane, points_in(sum.shape)) ||
            !std::all_of(node.consumers.begin(), node.consumers.end(),
                         [&](int consumer) { return sliced.count(graph.steps[consumer].node); }))
            continue;
        sliced.insert(number);
        if (placement.locations[number] > AT_VECTOR)
            put(schedule[node.steps[0]], {location, false, true});
        for (int each : node.steps)
            schedule[each][UNROLL_X] = schedule[each][UNROLL_Y] = schedule[each][CHANNEL_ORDER] = 0;
    }
    if (sliced.size() == 1)
        return;
    if (placement.locations[step.node] != AT_ROOT)
        put(schedule[sum.steps[0]], {location});
    schedule[update][REDUCTION_ORDER] = location == AT_TILE ? AROUND_TILE : AROUND_ROW;
    schedule[update][CHANNEL_ORDER] = nest.channels ? UNROLLED : 0;
    schedule[update][UNROLL_R] = 0;
}

} // namespace ccgym
