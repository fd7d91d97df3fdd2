#include "clients/halide/schedule/heap.hpp"

#include "clients/halide/schedule/regions.hpp"

namespace ccgym
{

Padding padding_for(const Graph &graph, const Placement &placement)
{
    Regions regions(graph, placement);
    std::map<int, double> totals; // for each host, and at -1 for the roots
    std::pair<double, int> largest{0, -1};
    for (int number = 0; can_pad_heap(graph.target) && number < int(graph.nodes.size()); number++) {
        const Node &node = graph.nodes[number];
        const std::vector<Site> &path = placement.paths[number];
        if (placement.locations[number] == INLINE || node.is_output)
            continue;
        double points = regions.computed(number).box.points();
        // Halide does not always fold a sliding Func's rows.
        if (placement.slides[number])
            if (const Regions::Needs &strip = regions.needs(path.back().step, TERMS_IN_TILE);
                strip.count(number))
                points = strip.at(number).points();
        totals[path.empty() ? -1 : path[0].step] += points * node.bytes;
        if (node.obstacle.empty() && node.shape.size() > 1 && node.function.outputs() == 1 &&
            points * node.bytes < always_returned)
            largest = std::max(largest, {points * node.bytes, number});
    }
    double most = 0;
    for (auto [host, bytes] : totals)
        most = std::max(most, host < 0 ? 0 : bytes);
    most += totals[-1];
    if (largest.first < least_returned / 8 || most < least_returned / 2)
        return {};
    // A larger buffer is rounded up to a multiple of this, which must not be always returned.
    double bytes = 0.98 * always_returned;
    while (bytes / 2 > 1.2 * most + 2 * least_returned)
        bytes /= 2;
    return {largest.second, int(bytes / graph.nodes[largest.second].bytes)};
}

} // namespace ccgym
