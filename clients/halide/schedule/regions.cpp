#include "clients/halide/schedule/regions.hpp"

namespace ccgym
{
namespace
{

Range range_of(Span span)
{
    return {float(span.min), float(span.min + span.extent - 1)};
}

/// Narrows a loop to one of its pieces, away from the edges. A sliding Func's pieces are shared
/// between visits, and any other's last piece counts in full.
void take_piece(Visits &visits, int loop, int size, bool is_shared = false)
{
    if (loop < 0 || size_t(loop) >= Extents::most)
        return;
    Range &range = visits.box.ranges[loop];
    float pieces = range.extent() / float(size);
    visits.times *= is_shared ? pieces : std::ceil(pieces - 0.001F);
    if (range.extent() >= 64)
        range.low = std::floor((range.low + range.high - float(size)) / 96) * 48;
    range.high = range.low + float(size - 1);
}

} // namespace

double Extents::points() const
{
    double points = 1;
    for (const Range &range : ranges)
        points *= range.extent();
    return points;
}

void Extents::cover(const Extents &other)
{
    for (size_t i = 0; i < most; i++)
        ranges[i] = {std::min(ranges[i].low, other.ranges[i].low),
                     std::max(ranges[i].high, other.ranges[i].high)};
}

Extents reach(const Read &read, const Extents &loops, const Node &producer, bool is_aligned)
{
    Extents box;
    for (size_t dim = 0; dim < std::min(read.at.size(), Extents::most); dim++) {
        Range range{read.at[dim].low, read.at[dim].high}, whole = range_of(producer.shape[dim]);
        for (auto [loop, slope] : read.at[dim].slopes) {
            const Range along = size_t(loop) < Extents::most ? loops.ranges[loop] : Range();
            range.low += slope * (slope > 0 ? along.low : along.high);
            range.high += slope * (slope > 0 ? along.high : along.low);
            range.high += is_aligned ? 0 : std::max(0.0F, 1 - std::abs(slope));
        }
        range.high = std::min(range.high, range.low + whole.extent() - 1);
        box.ranges[dim] = range;
    }
    return box;
}

const Visits &Regions::computed(int number)
{
    if (auto found = known.find(number); found != known.end())
        return found->second;
    const Node &node = graph.nodes[number];
    Visits visits;
    size_t looped = 0;
    if (!placement.paths[number].empty()) {
        const Site &site = placement.paths[number].back();
        const Needs &all = needs(site.step, site.depth);
        visits.times = iteration(site.step, site.depth).times;
        if (all.count(number))
            visits.box =
                placement.slides[number] ? new_part(number, all.at(number)) : all.at(number);
        looped = ~size_t(0);
        for (int step : node.steps) {
            size_t own = 0;
            for (int dim : graph.steps[step].pure_dims)
                own |= size_t(1) << dim;
            looped &= own;
        }
    }
    for (size_t dim = 0; dim < std::min(node.shape.size(), Extents::most); dim++)
        if (!(looped >> dim & 1))
            visits.box.ranges[dim] = range_of(node.shape[dim]);
    return known[number] = visits;
}

Extents Regions::new_part(int node, Extents box)
{
    int host = placement.paths[node].back().step;
    const Needs &strip = needs(host, TERMS_IN_TILE);
    if (!strip.count(node))
        return box;
    const Extents &whole = strip.at(node);
    double rows = iteration(host, ROWS).times / iteration(host, TERMS_IN_TILE).times;
    int moving = -1;
    for (size_t dim = 0; dim < Extents::most; dim++) {
        if (whole.ranges[dim].extent() < box.ranges[dim].extent() + 0.25F)
            continue;
        if (moving >= 0)
            return box;
        moving = int(dim);
    }
    if (moving >= 0)
        box.ranges[moving].high =
            box.ranges[moving].low + float(whole.ranges[moving].extent() / rows) - 1;
    return box;
}

Visits Regions::iteration(int number, Depth depth)
{
    const Step &step = graph.steps[number];
    const Node &node = graph.nodes[step.node];
    const Nest &nest = placement.nests[number];
    Visits visits = computed(step.node);
    const int dims = int(node.shape.size());
    for (int dim = 0; dim < std::min<int>(dims, Extents::most); dim++)
        if (dim != nest.x && dim != nest.y && !(nest.channels >> dim & 1))
            visits.box.ranges[dim] = {};
    for (size_t i = 0; i < step.rvars.size(); i++) {
        int loop = dims + int(i),
            unrolled = i ? 1 : std::clamp(nest.own[UNROLL_R], 1, step.rvar_extents[0]);
        unrolled *= !i && nest.x < 0 ? nest.lanes() : 1;
        if (size_t(loop) < Extents::most)
            visits.box.ranges[loop] = {0, float(step.rvar_extents[i] - 1)};
        if (depth <= (step.pure_dims.empty() && i ? ROWS : nest.reduction_depth()))
            take_piece(visits, loop, unrolled);
    }
    for (int dim = 0; dim < dims && depth <= nest.channel_depth(); dim++)
        if (nest.channels >> dim & 1)
            take_piece(visits, dim, dim == nest.unrolled_channel ? node.shape[dim].extent : 1);
    auto cut = [&](int dim, int tile, int block, Depth blocks) {
        if (dim < 0)
            return;
        int extent = node.shape[dim].extent, size = ceiling(tile, block) * block;
        if (node.is_output || !nest.has_whole_tiles)
            size = std::min(size, std::max(1, extent / block) * block);
        if (tile && depth <= TILES)
            take_piece(visits, dim, size, !nest.has_whole_tiles);
        if (depth <= blocks)
            take_piece(
                visits, dim, block,
                placement.slides[step.node] && dim == nest.y && size_t(dim) < Extents::most &&
                    (!nest.own[UNROLL_Y] || visits.box.ranges[dim].extent() > 0.9F * float(block)));
    };
    cut(nest.x, nest.own[TILE_X], nest.width(), COLUMNS);
    cut(nest.y, nest.own[TILE_Y], nest.height(), nest.is_root && !nest.own[TILE_Y] ? TILES : ROWS);
    return visits;
}

bool Regions::is_within(int node, int step, Depth depth) const
{
    const std::vector<Site> &path = placement.paths[node];
    if (placement.locations[node] == INLINE)
        return !graph.nodes[node].is_input;
    for (auto site = path.rbegin(); site != path.rend(); ++site)
        if (site->step == step)
            return site->depth <= depth;
    return false;
}

const Regions::Needs &Regions::needs(int host, Depth depth)
{
    if (auto found = known_needs.find({host, depth}); found != known_needs.end())
        return found->second;
    Needs all;
    auto add_reads = [&](int step, const Extents &loops) {
        for (const Read &read : graph.steps[step].reads) {
            Extents box = reach(read, loops, graph.nodes[read.producer], false);
            all.try_emplace(read.producer, box).first->second.cover(box);
        }
    };
    add_reads(host, iteration(host, depth).box);
    for (const auto &[number, box] : all) {
        if (!is_within(number, host, depth))
            continue;
        const Node &node = graph.nodes[number];
        bool slides_here = depth == ROWS && placement.slides[number] &&
                           placement.paths[number].back().step == host;
        Extents loops = slides_here ? new_part(number, box) : box;
        for (int step : node.steps) {
            const std::vector<int> &extents = graph.steps[step].rvar_extents;
            for (size_t i = 0; i < extents.size() && node.shape.size() + i < Extents::most; i++)
                loops.ranges[node.shape.size() + i] = {0, float(extents[i] - 1)};
            add_reads(step, loops);
        }
    }
    return known_needs[{host, depth}] = std::move(all);
}

} // namespace ccgym
