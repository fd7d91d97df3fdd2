#include "clients/halide/schedule/groups.hpp"

#include "clients/halide/schedule/regions.hpp"

namespace ccgym
{
namespace
{

/// Fewer take no longer than reading the clock does.
constexpr double least_timed_points = 400;

void mix(uint64_t &key, int value)
{
    key = (key ^ uint32_t(value)) * 0x9e3779b97f4a7c15U;
    key ^= key >> 29;
}

/// For each node that is not inlined, the head of its group.
std::vector<int> heads_of(const Graph &graph, const Placement &placement, Regions &regions,
                          Clocks clocks)
{
    std::vector<int> heads(graph.nodes.size(), -1);
    for (int number = int(heads.size()); number-- > 0;) {
        const Location location = placement.locations[number];
        if (location == INLINE)
            continue;
        if (auto partner = placement.partners.find(number); partner != placement.partners.end())
            heads[number] = heads[partner->second];
        else if (location == AT_ROOT ||
                 (clocks == INNER_CLOCKS && location != AT_VECTOR &&
                  regions.computed(number).box.points() >= least_timed_points))
            heads[number] = number;
        else
            heads[number] = heads[graph.steps[placement.paths[number].back().step].node];
    }
    return heads;
}

/// What the loops around an inner Func do to its time.
uint64_t setting_of(const Placement &placement, Regions &regions, int node)
{
    uint64_t key = 1;
    for (const Range &range : regions.computed(node).box.ranges)
        mix(key, int(range.extent()));
    for (Directive directive : {TILE_X, TILE_Y, PARALLEL, STRIP})
        mix(key, placement.nests[placement.paths[node][0].step].own[directive]);
    return key;
}

} // namespace

std::vector<Group> groups_of(const Graph &graph, const Placement &placement, Clocks clocks)
{
    Regions regions(graph, placement);
    const std::vector<int> heads = heads_of(graph, placement, regions, clocks);
    std::vector<Group> groups;
    std::vector<int> reached_by(graph.nodes.size(), -1);
    for (int head = int(graph.nodes.size()); head-- > 0;) {
        if (heads[head] != head)
            continue;
        Group &group = groups.emplace_back(Group{head, {}, uint64_t(clocks)});
        if (placement.locations[head] != AT_ROOT)
            group.key = setting_of(placement, regions, head);
        for (int number = head; number >= 0; number--) {
            if (reached_by[number] != head && heads[number] != head)
                continue;
            const Node &node = graph.nodes[number];
            const Location location = placement.locations[number];
            const Nest &nest = placement.nests[node.steps[0]];
            mix(group.key, number * 8 + location);
            mix(group.key, location == INLINE ? 0 : nest.x * 4 + nest.own[ORDER]);
            if (location != INLINE && heads[number] != head)
                continue;
            group.members.push_back(number);
            if (location != INLINE && location != AT_ROOT)
                mix(group.key,
                    placement.paths[number].back().step * 8 + placement.paths[number].back().level);
            for (int step : node.steps) {
                for (size_t i = 0; location != INLINE && i < DIRECTIVE_COUNT; i++)
                    mix(group.key, placement.nests[step].own[i]);
                for (auto [producer, count] : graph.steps[step].calls)
                    reached_by[producer] = head;
            }
        }
    }
    return groups;
}

} // namespace ccgym
