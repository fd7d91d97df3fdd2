// The model of a group: its stages' blocks, its traffic between caches, and its threads.
#include "clients/halide/cost/model.hpp"

#include "clients/halide/schedule/heap.hpp"

namespace ccgym
{
namespace
{

/// Halide takes a smaller buffer from the stack.
constexpr double most_on_stack = 16 << 10;

/// The share of accesses that miss a cache when this much is touched between two of them.
double misses(double distance, double cache)
{
    return std::clamp(std::log2(2 * distance / cache) / 2, 0.0, 1.0);
}

double size_of(const Node &node)
{
    return points_in(node.shape) * node.bytes;
}

struct Estimator {
    const Graph &graph;
    const Placement &placement;
    const Group &group;
    Regions regions{graph, placement};

    void add_traffic(Expenses &total, double bytes, double distance) const
    {
        total[FROM_SECOND] += bytes * misses(distance, graph.machine.first_cache);
        total[FROM_LAST] += bytes * misses(distance, graph.machine.second_cache);
        total[FROM_MEMORY] += bytes * misses(distance, graph.machine.last_cache);
    }

    /// The length of the runs in which a box of the node lies in memory.
    double run_in(int number, const Extents &box) const
    {
        const Node &node = graph.nodes[number];
        int x = placement.locations[number] == INLINE || node.is_output
                    ? 0
                    : placement.nests[node.steps[0]].x;
        return box.ranges[std::clamp<int>(x, 0, Extents::most - 1)].extent() * node.bytes;
    }

    double bytes_in(int number, const Extents &box) const
    {
        return box.points() * graph.nodes[number].bytes * std::max(1.0, 32 / run_in(number, box));
    }

    /// What a Func has to keep at once.
    Extents window_of(int number)
    {
        if (!placement.slides[number])
            return regions.computed(number).box;
        const Regions::Needs &row = regions.needs(placement.paths[number].back().step, ROWS);
        return row.count(number) ? row.at(number) : Extents();
    }

    /// Halide rounds a sliding Func's rows up to a power of two.
    double stored_bytes(int number)
    {
        const Extents window = window_of(number);
        const size_t y = placement.nests[graph.nodes[number].steps[0]].y;
        const double rows =
            placement.slides[number] && y < Extents::most ? window.ranges[y].extent() : 1;
        return window.points() * graph.nodes[number].bytes / rows *
               std::exp2(std::ceil(std::log2(rows) - 0.15));
    }

    /// What one iteration reads from outside it, and all that it touches.
    std::pair<double, double> footprint(int step, Depth depth)
    {
        double read = 0, inner = 0;
        for (const auto &[number, box] : regions.needs(step, depth)) {
            if (!regions.is_within(number, step, depth))
                read += bytes_in(number, box);
            else if (placement.locations[number] != INLINE)
                inner += stored_bytes(number);
        }
        return {read, read + inner};
    }

    /// What an inner loop reads again comes from the cache that holds one of its iterations.
    void add_rereads(Expenses &total, int step)
    {
        const Nest &nest = placement.nests[step];
        double inner = 0, distance = 0;
        for (Depth depth : {COLUMNS, ROWS, TERMS_IN_TILE, nest.is_root ? TILES : OUTSIDE}) {
            if (depth == TERMS_IN_TILE && !nest.channels && nest.reduction_depth() != depth)
                continue;
            auto [read, touched] = footprint(step, depth);
            double traffic = read * regions.iteration(step, depth).times;
            if (inner > traffic)
                add_traffic(total, inner - traffic, distance);
            inner = traffic;
            distance = touched;
        }
    }

    /// A root stage's own buffer, and those of other groups and of the inputs.
    void add_streams(Expenses &total, int step)
    {
        const Nest &nest = placement.nests[step];
        const Visits tiles = regions.iteration(step, TILES);
        const double planes =
            nest.channel_depth() == TILES
                ? regions.iteration(step, OUTSIDE).box.points() / tiles.box.points()
                : 1;
        auto stream = [&](int number, const Extents &box) {
            double whole = size_of(graph.nodes[number]),
                   bytes = bytes_in(number, box) * tiles.times;
            double passes = 1;
            for (size_t dim = 0; planes > 1 && dim < graph.node_of(step).shape.size(); dim++)
                passes *= nest.channels >> dim & 1 ? graph.node_of(step).shape[dim].extent : 1;
            double fresh = std::min(bytes, whole * (bytes > 0.9 * passes * whole ? passes : 1));
            add_traffic(total, fresh, 3 * whole);
            add_traffic(total, bytes - fresh, std::min<double>(whole, 2 << 20));
            total[SEGMENTS] += misses(whole, 1 << 20) * bytes / std::max(64.0, run_in(number, box));
        };
        for (const auto &[number, box] : regions.needs(step, TILES))
            if (!regions.is_within(number, step, TILES))
                stream(number, box);
        Extents written = tiles.box;
        const Node &node = graph.node_of(step);
        for (size_t i = 0; i < Extents::most; i++)
            if (i >= node.shape.size())
                written.ranges[i] = {};
            else if (int(i) != nest.x && int(i) != nest.y && !(nest.channels >> i & 1))
                written.ranges[i] = {0, float(node.shape[i].extent - 1)};
        for (int pass = 0; pass < 2; pass++) // A line is fetched, and later written back.
            stream(graph.steps[step].node, written);
    }

    /// Returns the bytes that each task takes from the heap.
    double add_guests(Expenses &total, int host)
    {
        double heap = 0, largest = 0;
        for (int number : group.members) {
            const std::vector<Site> &path = placement.paths[number];
            if (placement.locations[number] == INLINE || path.empty() || path[0].step != host)
                continue;
            for (int step : graph.nodes[number].steps)
                add_block(total, graph, placement, regions, step);
            for (int step : graph.nodes[number].steps)
                if (placement.locations[number] != AT_VECTOR && !graph.steps[step].rvars.empty())
                    add_rereads(total, step);
            const Visits &visits = regions.computed(number);
            double bytes = visits.box.points() * visits.times * graph.nodes[number].bytes;
            double own = stored_bytes(number),
                   around = footprint(path.back().step, path.back().depth).second;
            add_traffic(total, bytes, around);
            add_traffic(
                total, bytes * double(2 * graph.nodes[number].steps.size() - 1),
                std::min(around, 2 * (placement.slides[number] ? bytes / visits.times : own)));
            if (placement.slides[number]) // The rows of earlier turns are read again.
                add_traffic(total,
                            std::max(0.0, window_of(number).points() * graph.nodes[number].bytes *
                                                  visits.times -
                                              bytes),
                            around);
            heap += own > most_on_stack ? own : 0;
            largest = std::max(largest, own);
        }
        return heap > (can_pad_heap(graph.target) ? always_returned : 2 * largest) ||
                       largest > always_returned
                   ? heap
                   : 0;
    }

    double task_count(int step)
    {
        const Nest &nest = placement.nests[step];
        if (nest.own[PARALLEL] && graph.steps[step].is_associative)
            return std::min(partial_results, graph.steps[step].rvar_extents.back());
        if (!nest.own[PARALLEL] || graph.steps[step].pure_dims.empty())
            return 1;
        const Visits tiles = regions.iteration(step, TILES);
        double tasks = tiles.times;
        auto count_along = [&](int dim) {
            return std::ceil(float(graph.node_of(step).shape[dim].extent) /
                             tiles.box.ranges[std::min<size_t>(dim, Extents::most - 1)].extent());
        };
        if (!nest.own[STRIP] || nest.x < 0)
            return std::ceil(tasks);
        const double along = count_along(nest.y >= 0 ? nest.y : nest.x);
        return std::ceil(tasks / count_along(nest.x) * (nest.y >= 0 ? 1 / along : 1) *
                         std::ceil(along / nest.own[STRIP]));
    }

    Expenses estimate()
    {
        const std::vector<Site> &path = placement.paths[group.head];
        const Node &root = path.empty() ? graph.nodes[group.head] : graph.node_of(path[0].step);
        const double threads = graph.machine.threads;
        Expenses total{};
        for (int step : root.steps) {
            Expenses own{};
            double heap = add_guests(own, step), tasks = task_count(step);
            if (!path.empty()) {
                for (size_t i = 0; i < EXPENSE_COUNT; i++)
                    total[i] += own[i] / (i == CODE ? 1 : std::min(tasks, threads));
                continue;
            }
            add_block(own, graph, placement, regions, step);
            add_rereads(own, step);
            add_streams(own, step);
            own[FAULTS] += tasks * std::max(0.0, heap - least_returned);
            if (has_partial_results(graph.steps[step], placement.nests[step]))
                total[GATHERS] += 2 * tasks * placement.nests[step].lanes() * points_in(root.shape);
            // The last task of one thread outlasts the others'.
            double share =
                tasks <= 1 ? 1 : (std::ceil(tasks / threads) + (threads > 1 ? 0.15 : 0)) / tasks;
            for (size_t i = 0; i < EXPENSE_COUNT; i++)
                total[i] += own[i] * (i == CODE ? 1 : std::min(1.0, share));
            total[TASKS] += tasks > 1 ? tasks + 60 : 0;
            total[CODE] += tasks > 1 ? 200 : 0;
        }
        if (path.empty() && !root.is_output && size_of(root) > least_returned)
            total[FAULTS] += size_of(root) *
                             (size_of(root) > always_returned ? 1
                              : can_pad_heap(graph.target)    ? 0.05
                                                              : 0.3) /
                             std::sqrt(threads);
        return total;
    }
};

} // namespace

const Expenses &Model::expenses(const Placement &placement, const Group &group)
{
    constexpr size_t most_known = 200000;
    if (known.size() > most_known)
        known.clear();
    auto [entry, is_new] = known.try_emplace(group.key);
    if (is_new)
        entry->second = Estimator{graph, placement, group}.estimate();
    return entry->second;
}

double Model::cost(const Placement &placement, const Weights &weights)
{
    double total = 0;
    for (const Group &group : groups_of(graph, placement))
        total += cost_of(expenses(placement, group), weights);
    return total;
}

} // namespace ccgym
