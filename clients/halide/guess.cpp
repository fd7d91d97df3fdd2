// The first schedule: inline what is read once, and put in its consumer's tile what that does not
// make much more of.
#include "clients/halide/schedule.hpp"

namespace ccgym
{
namespace
{

constexpr double least_parallel_work = 200000, most_redundancy = 1.5;

/// Whether the channels need less together than they do one at a time.
bool shares_work(const Graph &graph, const Node &node, int channel)
{
    Shape one = node.shape;
    one[channel].extent = 1;
    auto each = graph.required({{node.function.name(), one}});
    auto all = graph.required({{node.function.name(), node.shape}});
    return std::any_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node &other) {
        const std::string &name = other.function.name();
        return all.count(name) &&
               points_in(each[name]) * node.shape[channel].extent > 1.3 * points_in(all[name]);
    });
}

bool is_scan(const Graph &graph, const Node &node)
{
    return std::any_of(node.steps.begin(), node.steps.end(), [&](int step) {
        return int(graph.steps[step].pure_dims.size()) < node.function.dimensions();
    });
}

/// Inlined, it would leave the first scan no tile to be computed in.
bool lies_between_scans(const Graph &graph, const Node &node)
{
    const std::map<int, int> &calls = graph.steps[node.steps[0]].calls;
    return calls.size() == 1 && is_scan(graph, graph.nodes[calls.begin()->first]) &&
           node.consumers.size() == 1 &&
           is_scan(graph, graph.nodes[graph.steps[node.consumers[0]].node]);
}

Channels channel_order(const Graph &graph, const Node &node, const Axes &axes)
{
    double count = 1;
    for (int dim : axes.channels)
        count *= node.shape[dim].extent;
    if (!axes.channels.empty() && axes.channels[0] == 0)
        return UNROLLED;
    for (int dim : axes.channels)
        if (count <= 64 && !node.is_unbounded && shares_work(graph, node, dim))
            return count <= 4 ? IN_ROW : IN_TILE;
    return OUTERMOST;
}

/// A long sum runs at full speed only if several are under way at once.
void block_consumer(const Graph &graph, const Placement &placement, const Node &sum,
                    Schedule &schedule)
{
    int step = sum.consumers[0];
    const Axes &axes = placement.axes[step];
    const Shape &shape = graph.nodes[graph.steps[step].node].shape;
    if (graph.steps[sum.steps.back()].points < 64 * points_in(sum.shape) || axes.y < 0)
        return;
    int across = std::min(4, shape[axes.x].extent / schedule[step][VECTORIZE]);
    schedule[step][UNROLL_X] = across > 1 ? across : 0;
    schedule[step][UNROLL_Y] = 4;
}

Directives directives_for(const Graph &graph, const Step &step, const Axes &axes)
{
    const Node &node = graph.nodes[step.node];
    Directives directives{};
    if (axes.x >= 0) {
        int &lanes = directives[VECTORIZE] = node.lanes;
        while (lanes > node.shape[axes.x].extent)
            lanes /= 2;
    }
    if (axes.y >= 0) {
        int &rows = directives[TILE_Y] = 32;
        while (rows > 1 && rows * 4 > node.shape[axes.y].extent)
            rows /= 2;
    }
    bool is_sweep = int(step.pure_dims.size()) < node.function.dimensions() && axes.y < 0;
    if (axes.x >= 0 && axes.y < 0 && node.shape[axes.x].extent >= 1024)
        directives[TILE_X] = 256;
    if (axes.x >= 0 && is_sweep && !step.rvars.empty())
        directives[REDUCTION_ORDER] = AROUND_ROW;
    directives[CHANNEL_ORDER] = is_sweep ? OUTERMOST : channel_order(graph, node, axes);
    if (!step.rvars.empty() && step.rvar_extents[0] <= 8 && step.rvar_extents[0] > 1 &&
        !is_scan(graph, node))
        directives[UNROLL_R] = 8;
    directives[PARALLEL] = step.points * std::max(step.operations, 8.0) >= least_parallel_work &&
                           !step.pure_dims.empty();
    return directives;
}

/// How many times each of the node's points is computed if it is inlined.
double reads_per_point(const Graph &graph, const Placement &placement, int number)
{
    double reads = 0;
    for (int consumer : graph.nodes[number].consumers) {
        const Step &step = graph.steps[consumer];
        double repeats = placement.locations[step.node] == INLINE
                             ? reads_per_point(graph, placement, step.node)
                             : 1;
        reads += step.calls.at(number) * step.points * repeats;
    }
    return reads / points_in(graph.nodes[number].shape);
}

double redundancy_in_tile(const Graph &graph, const Schedule &schedule, const Placement &placement,
                          int number)
{
    int step = placement.paths[number][0].step;
    const Node &head = graph.nodes[graph.steps[step].node], &node = graph.nodes[number];
    const Axes &axes = placement.axes[step];
    Shape tile = head.shape;
    auto narrow = [&](int dim, int extent) {
        if (dim >= 0 && extent && extent < tile[dim].extent)
            tile[dim] = {tile[dim].min + (tile[dim].extent - extent) / 2, extent};
    };
    narrow(axes.x, schedule[step][TILE_X]);
    narrow(axes.y, std::max(1, schedule[step][TILE_Y]));
    for (int dim : axes.channels)
        narrow(dim, schedule[step][CHANNEL_ORDER] == OUTERMOST);
    double each = points_in(graph.required({{head.function.name(), tile}})[node.function.name()]);
    return each * points_in(head.shape) / points_in(tile) / points_in(node.shape);
}

/// A sum that one consumer reads once for each point can stay in registers.
bool is_accumulator(const Graph &graph, const Node &node, double reads)
{
    return !is_scan(graph, node) && !node.function.is_pure() && node.consumers.size() == 1 &&
           reads < 1.1 && !node.is_gathered;
}

} // namespace

Schedule first_schedule(const Graph &graph, int most_directives)
{
    Schedule schedule(graph.steps.size());
    Placement placement(graph, schedule);
    for (size_t step = 0; step < schedule.size(); step++)
        schedule[step] = directives_for(graph, graph.steps[step], placement.axes[step]);

    for (int number = int(graph.nodes.size()); number-- > 0;) {
        const Node &node = graph.nodes[number];
        const Step &pure = graph.steps[node.steps[0]];
        int &location = schedule[node.steps[0]][COMPUTE] = AT_TILE;
        placement = Placement(graph, schedule);
        double reads = reads_per_point(graph, placement, number);
        bool is_a_copy = pure.calls.size() == 1 && pure.calls.begin()->second == 1 &&
                         graph.nodes[pure.calls.begin()->first].is_input;
        if (node.is_output || !node.obstacle.empty())
            location = 0;
        else if (lies_between_scans(graph, node))
            location = AT_ROOT;
        else if (node.function.is_pure() &&
                 (node.is_input || node.is_unbounded || reads < 1.1 || (is_a_copy && reads < 6) ||
                  pure.operations * reads < 8))
            location = INLINE;
        else if (is_accumulator(graph, node, reads))
            location = AT_VECTOR;
        else if (placement.locations[number] == AT_ROOT || node.is_gathered ||
                 redundancy_in_tile(graph, schedule, placement, number) > most_redundancy)
            location = is_a_copy && node.function.is_pure() ? INLINE : AT_ROOT;
        if (location == AT_VECTOR)
            block_consumer(graph, placement, node, schedule);
    }
    for (Directives &directives : schedule)
        trim(directives, most_directives);
    return schedule;
}

} // namespace ccgym
