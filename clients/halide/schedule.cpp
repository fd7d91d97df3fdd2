#include "clients/halide/schedule.hpp"

namespace ccgym
{
namespace
{

/// Narrower dimensions are channels, and no use for vectors or tiles.
constexpr int narrowest_axis = 5;

Axes axes_of(const Graph &graph, const Schedule &schedule, int number)
{
    const Step &step = graph.steps[number];
    const Node &node = graph.nodes[step.node];
    std::vector<int> wide;
    for (int dim : step.pure_dims)
        if (node.shape[dim].extent >= narrowest_axis)
            wide.push_back(dim);
    // All stages of a Func follow its storage order.
    auto chosen = std::find(wide.begin(), wide.end(), schedule[node.steps[0]][VECTOR_DIM]);
    if (chosen != wide.end())
        std::rotate(wide.begin(), chosen, chosen + 1);
    Axes axes;
    axes.x = !wide.empty() ? wide[0] : -1;
    axes.y = wide.size() > 1 ? wide[1] : -1;
    for (int dim : step.pure_dims)
        if (dim != axes.x && dim != axes.y)
            axes.channels.push_back(dim);
    return axes;
}

/// The stage's own loops, from the outside in. plan.cpp makes them.
void add_sites(std::vector<Site> &path, int step, const Directives &directives, const Axes &axes,
               bool is_root)
{
    if (is_root && (axes.y >= 0 || (axes.x >= 0 && directives[TILE_X]) ||
                    (!axes.channels.empty() && directives[CHANNEL_ORDER] == OUTERMOST)))
        path.push_back({step, AT_TILE});
    if (axes.y >= 0 && (!is_root || directives[TILE_Y]))
        path.push_back({step, AT_ROW});
    if (axes.x >= 0)
        path.push_back({step, AT_VECTOR});
}

void keep_common(std::optional<std::vector<Site>> &common, const std::vector<Site> &path)
{
    if (!common)
        common = path;
    common->erase(std::mismatch(common->begin(), common->end(), path.begin(), path.end()).first,
                  common->end());
}

Location cut_at(std::vector<Site> &path, int wanted)
{
    for (int level = wanted; level < AT_ROOT; level++) {
        auto is_it = [&](const Site &site) { return site.level == level; };
        auto site = std::find_if(path.begin(), path.end(), is_it);
        if (level == AT_VECTOR && !path.empty())
            site = is_it(path.back()) ? path.end() - 1 : path.end();
        if (site != path.end()) {
            path.erase(site + 1, path.end());
            return Location(level);
        }
    }
    path.clear();
    return AT_ROOT;
}

} // namespace

int count_of(const Directives &directives)
{
    return DIRECTIVE_COUNT - int(std::count(directives.begin(), directives.end(), 0));
}

void trim(Directives &directives, int most)
{
    for (Directive least : {UNROLL_R, UNROLL_Y, UNROLL_X, STORE, VECTOR_DIM, REDUCTION_ORDER,
                            CHANNEL_ORDER, TILE_X, TILE_Y, PARALLEL, VECTORIZE})
        if (count_of(directives) > most)
            directives[least] = 0;
}

Placement::Placement(const Graph &graph, const Schedule &schedule)
    : locations(graph.nodes.size()), paths(graph.nodes.size()), axes(graph.steps.size())
{
    // For each step, the loops around the place where it reads its producers.
    std::vector<std::vector<Site>> bodies(graph.steps.size());
    for (size_t number = graph.nodes.size(); number-- > 0;) {
        const Node &node = graph.nodes[number];
        std::optional<std::vector<Site>> common;
        int wanted = schedule[node.steps[0]][COMPUTE];
        for (int consumer : node.consumers) {
            keep_common(common, bodies[consumer]);
            if (graph.nodes[graph.steps[consumer].node].function.has_extern_definition() &&
                !node.is_input)
                wanted = AT_ROOT;
        }
        if (node.is_output || !node.obstacle.empty())
            wanted = AT_ROOT;
        else if (!node.function.is_pure())
            wanted = std::max<int>(wanted, AT_VECTOR);
        else if (node.is_unbounded)
            wanted = INLINE;
        paths[number] = common.value_or(std::vector<Site>());
        locations[number] = wanted == INLINE ? INLINE : cut_at(paths[number], wanted);
        for (int step : node.steps) {
            axes[step] = axes_of(graph, schedule, step);
            bodies[step] = paths[number];
            if (locations[number] != INLINE && node.obstacle.empty())
                add_sites(bodies[step], step, schedule[step], axes[step],
                          locations[number] == AT_ROOT);
        }
    }
}

} // namespace ccgym
