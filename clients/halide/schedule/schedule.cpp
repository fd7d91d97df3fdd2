#include "clients/halide/schedule/schedule.hpp"

namespace ccgym
{
namespace
{

/// Narrower dimensions are channels, and no use for vectors or tiles.
constexpr int narrowest_axis = 5;

/// All stages of a Func follow its storage order, which is `vector_dim`.
void find_axes(Nest &nest, const Step &step, const Node &node, int vector_dim)
{
    auto is_wide = [&](int dim) { return node.shape[dim].extent >= narrowest_axis; };
    for (int dim : step.pure_dims)
        if (dim == vector_dim && is_wide(dim))
            nest.x = dim;
    for (int dim : step.pure_dims) {
        if (dim == nest.x)
            continue;
        if (is_wide(dim) && nest.y < 0)
            (nest.x < 0 ? nest.x : nest.y) = dim;
        else
            nest.channels |= uint64_t(1) << dim;
    }
}

/// The first loop over channels or terms that is around a row, or failing that in one.
std::optional<Depth> slice_in(const Step &step, const Nest &nest)
{
    bool has_channels = nest.channels && nest.own[CHANNEL_ORDER] != UNROLLED;
    for (Depth depth : {TERMS_IN_TILE, CHANNELS_IN_TILE, TERMS_IN_ROW, CHANNELS_IN_ROW})
        if ((!step.rvars.empty() && nest.reduction_depth() == depth) ||
            (has_channels && nest.channel_depth() == depth))
            return depth;
    return std::nullopt;
}

/// The stage's own loops, from the outside in. plan.cpp makes them.
void add_sites(std::vector<Site> &path, int number, const Step &step, const Nest &nest)
{
    std::optional<Depth> slice = nest.x >= 0 ? slice_in(step, nest) : std::nullopt;
    if (nest.is_root && (nest.y >= 0 || (nest.x >= 0 && nest.own[TILE_X]) ||
                         (nest.channels && nest.channel_depth() == TILES)))
        path.push_back({number, AT_TILE, TILES});
    if (slice && *slice > ROWS)
        path.push_back({number, AT_SLICE, *slice});
    if ((nest.y >= 0 && (!nest.is_root || nest.own[TILE_Y])) ||
        (step.pure_dims.empty() && step.rvars.size() > 1))
        path.push_back({number, AT_ROW, ROWS});
    if (slice && *slice < ROWS)
        path.push_back({number, AT_SLICE, *slice});
    if (nest.x >= 0)
        path.push_back({number, AT_VECTOR, COLUMNS});
}

void cut_to_common(std::vector<Site> &common, const std::vector<Site> &path)
{
    common.erase(std::mismatch(common.begin(), common.end(), path.begin(), path.end()).first,
                 common.end());
}

Location cut_at(std::vector<Site> &path, int wanted, bool wants_slice)
{
    for (int level = wanted; level < AT_ROOT; level++) {
        auto is_it = [&](const Site &site) { return site.level == level; };
        auto site = std::find_if(path.begin(), path.end(), is_it);
        if (level == AT_VECTOR && !path.empty())
            site = is_it(path.back()) ? path.end() - 1 : path.end();
        if (site == path.end())
            continue;
        if (wants_slice && site + 1 != path.end() && site[1].level == AT_SLICE)
            ++site;
        path.erase(site + 1, path.end());
        return Location(level);
    }
    path.clear();
    return AT_ROOT;
}

/// A Func in its consumer's vector loop takes the shape of the consumer's block.
void follow_block(Directives &own, const Nest &host)
{
    if (!host.own[VECTORIZE])
        return;
    own[VECTORIZE] = std::min(own[VECTORIZE], host.width());
    if (!own[UNROLL_X] && own[VECTORIZE] && host.width() > own[VECTORIZE])
        own[UNROLL_X] = host.width() / own[VECTORIZE];
    if (!own[UNROLL_Y] && host.height() > 1)
        own[UNROLL_Y] = host.height();
    if (host.own[CHANNEL_ORDER] == UNROLLED)
        own[CHANNEL_ORDER] = UNROLLED;
}

} // namespace

int count_of(const Directives &directives)
{
    return int(std::count_if(directives.begin(), directives.begin() + BASIC_DIRECTIVE_COUNT,
                             [](int value) { return value != 0; }));
}

void trim(Directives &directives, int most)
{
    for (Directive least : {UNROLL_R, UNROLL_Y, UNROLL_X, STORE, VECTOR_DIM, REDUCTION_ORDER,
                            CHANNEL_ORDER, TILE_X, TILE_Y, PARALLEL, VECTORIZE})
        if (count_of(directives) > most)
            directives[least] = 0;
}

Depth Nest::reduction_depth() const
{
    return own[REDUCTION_ORDER] == AROUND_VECTOR ? TERMS_IN_COLUMN
           : own[REDUCTION_ORDER] == AROUND_ROW  ? TERMS_IN_ROW
                                                 : TERMS_IN_TILE;
}

Depth Nest::channel_depth() const
{
    return own[CHANNEL_ORDER] >= IN_ROW                ? CHANNELS_IN_ROW
           : own[CHANNEL_ORDER] == IN_TILE || !is_root ? CHANNELS_IN_TILE
                                                       : TILES;
}

void Placement::settle(const Graph &graph, const Schedule &schedule, int number)
{
    const Step &step = graph.steps[number];
    const Node &node = graph.nodes[step.node];
    const std::vector<Site> &path = paths[step.node];
    Nest &nest = nests[number];
    find_axes(nest, step, node, schedule[node.steps[0]][VECTOR_DIM]);
    if (locations[step.node] == INLINE || !node.obstacle.empty())
        return;
    Directives &own = nest.own = schedule[number];
    nest.is_root = locations[step.node] == AT_ROOT;
    own[COMPUTE] = own[SLICE] = own[VECTOR_DIM] = 0;
    if (locations[step.node] == AT_VECTOR) {
        follow_block(own, nests[path.back().step]);
        own[PHASES] = 0;
    }
    auto drop_unless = [&](bool applies, std::initializer_list<Directive> directives) {
        for (Directive directive : directives)
            own[directive] *= applies;
    };
    drop_unless(nest.is_root, {TILE_X, TILE_Y, PARALLEL});
    drop_unless(own[PARALLEL] && !step.pure_dims.empty() && !step.tests_data, {STRIP});
    auto may_split = [&](int dim) {
        return dim >= 0 && (!step.tests_data || node.may_overrun[dim]);
    };
    drop_unless(may_split(nest.x), {TILE_X, UNROLL_X, PHASES});
    drop_unless(may_split(nest.x) || (step.may_vectorize_terms && nest.is_root), {VECTORIZE});
    drop_unless(!step.keeps_terms_whole && !has_partial_results(step, nest), {UNROLL_R});
    drop_unless(may_split(nest.y), {TILE_Y, UNROLL_Y});
    drop_unless(nest.channels, {CHANNEL_ORDER});
    drop_unless(!step.rvars.empty(), {UNROLL_R, REDUCTION_ORDER});
    drop_unless(step.update < 0 && path.size() > 1 && !node.never_slides, {STORE});
    drop_unless(step.update < 0 && !node.is_output && nest.channels && nest.y >= 0, {ORDER});
    drop_unless(nest.x >= 0 && (nest.y >= 0 || !step.rvars.empty()) &&
                    locations[step.node] != AT_VECTOR,
                {PREFETCH});
    nest.x_phases = own[PHASES] ? node.periods[nest.x] : 1;
    nest.y_phases = own[PHASES] > 1 && nest.y >= 0 ? node.periods[nest.y] : 1;
    own[PHASES] = nest.y_phases > 1 ? 2 : nest.x_phases > 1;
    for (int dim : step.pure_dims)
        if (own[CHANNEL_ORDER] == UNROLLED && (nest.channels >> dim & 1) && may_split(dim) &&
            nest.unrolled_channel < 0 && node.shape[dim].extent <= 8)
            nest.unrolled_channel = dim;
    nest.has_whole_tiles = nest.is_root && step.update < 0 &&
                           (node.is_output || std::count(node.may_overrun.begin(),
                                                         node.may_overrun.end(), false) == 0);
}

int Placement::height_of(const Graph &graph, int step) const
{
    return nests[step].y < 0 ? 0 : graph.node_of(step).shape[nests[step].y].extent;
}

/// A Func that gains more rows in some turns than in others can slide, but its producers then do
/// not.
void Placement::find_sliding(const Graph &graph)
{
    // The host, for all that feeds such a Func.
    std::vector<int> stutters_in(graph.nodes.size(), -1);
    for (size_t number = graph.nodes.size(); number-- > 0;) {
        const Node &node = graph.nodes[number];
        for (int consumer : node.consumers)
            stutters_in[number] =
                std::max(stutters_in[number], stutters_in[graph.steps[consumer].node]);
        if (!nests[node.steps[0]].own[STORE] || paths[number].back().level != AT_ROW)
            continue;
        int step = paths[number].back().step;
        Nest &host = nests[step];
        host.has_whole_tiles |= host.is_root && graph.steps[step].update < 0;
        slides[number] = host.y >= 0 && stutters_in[number] != step &&
                         (host.has_whole_tiles || (!host.is_root && host.height() == 1));
        const double rows =
            host.height() * std::exp2(std::round(std::log2(height_of(graph, node.steps[0]) /
                                                           (height_of(graph, step) + 1.0))));
        if (rows != std::floor(rows))
            stutters_in[number] = step;
    }
}

/// Halide joins only loops of the same names and kinds, and gains only if they have the same range.
bool Placement::may_share_loops(const Graph &graph, int node, int later) const
{
    auto traits_of = [&](int number) {
        const Nest &nest = nests[graph.nodes[number].steps[0]];
        Directives own = nest.own;
        own[WITH] = 0;
        std::vector<int> bounds;
        for (Span span : graph.nodes[number].shape)
            bounds.insert(bounds.end(), {span.min, span.extent});
        return std::tuple(own, nest.x, nest.y, nest.unrolled_channel, bounds, paths[number],
                          graph.nodes[number].function.args());
    };
    auto is_simple = [&](int number) {
        const Node &one = graph.nodes[number];
        auto is_in_it = [&](const std::vector<Site> &path) {
            return std::any_of(path.begin(), path.end(),
                               [&](const Site &site) { return site.step == one.steps[0]; });
        };
        bool is_host = false;
        for (int other = 0; other < number; other++)
            is_host |= locations[other] != INLINE && is_in_it(paths[other]);
        return one.is_pure && one.wraps < 0 && !is_host && nests[one.steps[0]].x >= 0 &&
               !nests[one.steps[0]].own[PHASES] &&
               (locations[number] == AT_ROW || locations[number] == AT_TILE);
    };
    return is_simple(node) && is_simple(later) && traits_of(node) == traits_of(later);
}

/// Those that share loops follow one another, and none of them reads another.
void Placement::find_partners(const Graph &graph)
{
    std::set<int> readers; // of those that share the loops so far, and these themselves
    int waiting = -1;
    for (int number = 0; number < int(graph.nodes.size()); number++) {
        const int step = graph.nodes[number].steps[0];
        if (waiting >= 0)
            for (auto [producer, count] : graph.steps[step].calls)
                if (readers.count(producer))
                    readers.insert(number);
        if (locations[number] == INLINE)
            continue;
        if (waiting >= 0 && !readers.count(number) && may_share_loops(graph, waiting, number))
            partners[waiting] = number;
        else
            readers.clear();
        waiting = nests[step].own[WITH] ? number : -1;
        if (waiting >= 0)
            readers.insert(number);
    }
    for (size_t step = 0; step < nests.size(); step++)
        nests[step].own[WITH] = int(partners.count(graph.steps[step].node));
}

bool Placement::shares_loops(int node) const
{
    return std::any_of(partners.begin(), partners.end(), [&](std::pair<int, int> pair) {
        return pair.first == node || pair.second == node;
    });
}

std::pair<Location, std::vector<Site>> Placement::place_for(int node, const Directives &own) const
{
    const Room &room = rooms[node];
    const int wanted = std::clamp<int>(own[COMPUTE], room.least, room.most);
    std::vector<Site> path = room.path;
    const Location location = wanted == INLINE ? INLINE : cut_at(path, wanted, own[SLICE]);
    return {location, std::move(path)};
}

Placement::Placement(const Graph &graph, const Schedule &schedule)
    : locations(graph.nodes.size()), paths(graph.nodes.size()), slides(graph.nodes.size()),
      nests(graph.steps.size()), rooms(graph.nodes.size())
{
    // For each step, the loops around the place where it reads its producers.
    std::vector<std::vector<Site>> bodies(graph.steps.size());
    for (size_t number = graph.nodes.size(); number-- > 0;) {
        const Node &node = graph.nodes[number];
        Room &room = rooms[number];
        if (!node.consumers.empty())
            room.path = bodies[node.consumers[0]];
        for (int consumer : node.consumers) {
            cut_to_common(room.path, bodies[consumer]);
            if (graph.node_of(consumer).wraps < 0 && !node.is_input &&
                graph.node_of(consumer).function.has_extern_definition())
                room.least = AT_ROOT;
        }
        if (node.stays_outside)
            room.path.clear();
        if (node.is_output || node.stays_at_root || !node.obstacle.empty())
            room.least = AT_ROOT;
        else if (!node.is_pure)
            room.least = std::max(room.least, AT_VECTOR);
        else if (node.stays_inline)
            room.least = room.most = INLINE;
        std::tie(locations[number], paths[number]) =
            place_for(int(number), schedule[node.steps[0]]);
        for (int step : node.steps) {
            settle(graph, schedule, step);
            bodies[step] = paths[number];
            if (locations[number] != INLINE && node.obstacle.empty())
                add_sites(bodies[step], step, graph.steps[step], nests[step]);
        }
    }
    find_sliding(graph);
    find_partners(graph);
}

} // namespace ccgym
