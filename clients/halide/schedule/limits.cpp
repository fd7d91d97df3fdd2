#include "clients/halide/schedule/limits.hpp"

namespace ccgym
{
namespace
{

/// Marks each node that computes a marked one as a part of itself: inlined, or in its loops.
/// Reading past what another Func has computed adds nothing, as Halide allocates for that, unless
/// that Func's size is the user's affair.
std::vector<bool> spread(const Graph &graph, const Placement &placement, std::vector<bool> marks)
{
    for (size_t number = 0; number < graph.nodes.size(); number++) {
        for (int step : graph.nodes[number].steps)
            for (auto [producer, count] : graph.steps[step].calls)
                if (marks[producer] &&
                    (placement.locations[producer] == INLINE || graph.nodes[producer].is_output ||
                     !graph.nodes[producer].obstacle.empty()))
                    marks[number] = true;
        for (const Site &site : placement.paths[number])
            if (marks[number] && placement.locations[number] != INLINE)
                marks[graph.steps[site.step].node] = true;
    }
    return marks;
}

} // namespace

Margins::Margins(const Graph &of, const Placement &in)
    : graph(of), placement(in), regions(of, in), is_exposed(of.nodes.size()),
      is_fragile(of.nodes.size())
{
    std::vector<bool> reads_stored(graph.nodes.size());
    for (const Step &step : graph.steps) {
        const Node &node = graph.nodes[step.node];
        for (auto [producer, count] : step.calls)
            if (placement.locations[producer] != INLINE || reads_stored[producer])
                reads_stored[step.node] = true;
        if (step.is_exposed || node.is_output || !node.obstacle.empty())
            is_exposed[step.node] = true;
        if (step.trusts_values && reads_stored[step.node])
            is_fragile[step.node] = true;
    }
    is_exposed = spread(graph, placement, is_exposed);
    is_fragile = spread(graph, placement, is_fragile);
}

bool Margins::may_exceed(int node, int dim) const
{
    return !is_fragile[node] && (graph.nodes[node].may_overrun[dim] || !is_exposed[node]);
}

bool Margins::is_wide(int node, int dim, int block)
{
    return size_t(dim) < Extents::most && graph.nodes[node].shape[dim].extent >= 256 &&
           regions.computed(node).box.ranges[dim].extent() >= float(2 * block);
}

/// Whether each turn of the loop at which it is computed needs another part of it.
bool Margins::moves(int node)
{
    const Site &site = placement.paths[node].back();
    const Regions::Needs &one = regions.needs(site.step, site.depth),
                         &all = regions.needs(site.step, Depth(site.depth + 1));
    return one.count(node) && all.count(node) && all.at(node).points() > one.at(node).points();
}

bool Margins::may_slide(int number)
{
    // Halide computes a Func that stays put in the loop's first turn, and skips that turn if it
    // only warms up another Func.
    if (!placement.nests[graph.nodes[number].steps[0]].own[STORE] || !moves(number))
        return false;
    const Site &site = placement.paths[number].back();
    for (int other = 0; other < int(graph.nodes.size()); other++) {
        const Node &node = graph.nodes[other];
        if (placement.locations[other] == INLINE ||
            !regions.is_within(other, site.step, site.depth))
            continue;
        // A scan or a total needs a fixed range beside the part that moves, which is then left out.
        for (int step : node.steps)
            if (other >= number &&
                (node.shape.empty() || graph.steps[step].pure_dims.size() < node.shape.size()))
                return false;
        // A producer that does not slide is computed in the turns that warm up too, before its
        // start.
        if (other < number && placement.paths[other].back() == site && is_exposed[other] &&
            std::count(node.may_overrun.begin(), node.may_overrun.end(), false) &&
            !placement.nests[node.steps[0]].own[STORE])
            return false;
    }
    return true;
}

std::optional<Limits> Margins::limits_for(int node, int dim, int points)
{
    const std::vector<Site> &path = placement.paths[node];
    return prove(node, dim, points, path.empty() ? nullptr : &path.back());
}

/// About what the first iteration of a site needs of a node, or the whole pipeline if that is null.
/// What is needed is the union over all readers, so one that reaches far enough will do.
std::optional<Limits> Margins::prove(int number, int dim, int points, const Site *site)
{
    const Node &node = graph.nodes[number];
    if (points <= 1)
        return Limits();
    if (points > node.shape[dim].extent)
        return std::nullopt;
    if (node.is_output)
        return Limits{{{node.steps[0], dim}, points}};
    auto [known, is_new] =
        proofs.try_emplace({number, dim, points, site ? site->step : -1, site ? site->depth : 0});
    for (size_t i = 0; is_new && i < node.consumers.size(); i++)
        for (const Sweep &sweep : graph.steps[node.consumers[i]].sweeps)
            if (sweep.producer == number && sweep.dim == dim && !known->second)
                known->second =
                    prove_loop(node.consumers[i], sweep.loop,
                               ceiling(points - 1, sweep.advance) * sweep.period + 1, site);
    return known->second;
}

std::optional<Limits> Margins::prove_loop(int number, int loop, int points, const Site *site)
{
    const Step &step = graph.steps[number];
    const Nest &nest = placement.nests[number];
    const bool is_host = site && site->step == number;
    if (is_host) {
        // What slides along the rows is computed only in part.
        if (size_t(loop) >= Extents::most || (loop == nest.y && site->depth <= ROWS) ||
            float(points) > regions.iteration(number, site->depth).box.ranges[loop].extent())
            return std::nullopt;
        // An output's tile shrinks to a whole number of blocks.
        const int block = loop == nest.x ? nest.width() : loop == nest.y ? nest.height() : 1;
        points = ceiling(points, block) * block;
    }
    const int rvar = loop - graph.nodes[step.node].function.dimensions();
    if (rvar < 0)
        return is_host ? limits_for(step.node, loop, points) : prove(step.node, loop, points, site);
    if (points > step.rvar_extents[rvar])
        return std::nullopt;
    return is_const(graph.definition(step).schedule().rvars()[rvar].extent)
               ? Limits()
               : Limits{{{number, rvar}, points}};
}

} // namespace ccgym
