// From the inside out, a stage's loops are
//
//     lane, x_phase, x_unrolled, y_phase, y_unrolled, c_unrolled, column, row, tile, task
//
// with its channels and its reduction somewhere between. A split whose last piece shifts inwards
// needs a least size. Below that, a specialization has the same loops with no unrolling, and with
// each last piece cut short.
#include "clients/halide/schedule/plan.hpp"

#include "clients/halide/schedule/heap.hpp"

namespace ccgym
{
namespace
{

constexpr Loop made(const char *name)
{
    return {Loop::NEW_VAR, 0, name};
}

constexpr Loop lane = made("lane"), x_unrolled = made("x_unrolled"),
               y_unrolled = made("y_unrolled");
constexpr Loop x_phase = made("x_phase"), y_phase = made("y_phase");
constexpr Loop c_unrolled = made("c_unrolled"), column = made("column"), row = made("row");
constexpr Loop x_tile = made("x_tile"), y_tile = made("y_tile"), tile = made("tile"),
               task = made("task");
constexpr Loop whole_row = made("whole_row");
constexpr Loop r_unrolled{Loop::NEW_RVAR, 0, "r_unrolled"}, r_task{Loop::NEW_RVAR, 0, "r_task"};
constexpr Loop r_lane{Loop::NEW_RVAR, 0, "r_lane"};

Loop dimension(int index)
{
    return {Loop::DIMENSION, index};
}

void append(std::vector<Loop> &to, const std::vector<Loop> &more, bool is_wanted = true)
{
    if (is_wanted)
        to.insert(to.end(), more.begin(), more.end());
}

/// Whether a boundary condition is evaluated in the stage's innermost block.
bool has_edge(const Graph &graph, const Placement &placement, int step)
{
    std::set<int, std::greater<>> steps{step};
    for (int each : steps) {
        if (graph.steps[each].has_edge)
            return true;
        for (auto [producer, count] : graph.steps[each].calls)
            if (placement.locations[producer] <= AT_VECTOR)
                steps.insert(graph.nodes[producer].steps.begin(),
                             graph.nodes[producer].steps.end());
    }
    return false;
}

/// Where Halide can tell that a vector is a whole number of vectors into an output, it loads it as
/// if the output were aligned, and that crashes on a buffer from malloc.
bool may_load_as_aligned(const Graph &graph, const Step &step, const Nest &nest)
{
    const Node &node = graph.nodes[step.node];
    if (!node.is_output || step.update < 0 || nest.x < 0 || nest.lanes() == 1)
        return false;
    const Parameter &buffer = node.function.output_buffers()[0];
    for (int dim : step.pure_dims)
        if (dim != nest.x && !buffer.stride_constraint(dim).defined() &&
            !buffer.extent_constraint(dim).defined() && node.function.schedule().bounds().empty())
            return false;
    return true;
}

/// From the inside out.
std::vector<Loop> storage_order(const Node &node, const Nest &nest)
{
    std::vector<Loop> dims;
    append(dims, {dimension(nest.x)}, nest.x >= 0);
    for (int dim = 0; dim < node.function.dimensions(); dim++)
        append(dims, {dimension(dim)}, dim != nest.x && !(nest.own[ORDER] && dim == nest.y));
    append(dims, {dimension(nest.y)}, nest.own[ORDER]);
    if (nest.own[ORDER] == INTERLEAVED)
        std::rotate(dims.begin(), dims.end() - 2, dims.end() - 1);
    return dims;
}

/// The loops that come of one of a stage's two axes.
struct Axis {
    std::vector<Loop> block, blocks, tiles;
    bool is_guarded = false;
};

struct Planner {
    const Graph &graph;
    const Placement &placement;
    Margins margins{graph, placement};
    bool is_for_small = false;
    Plan plan = {};
    /// For each step that has been planned, its loops by depth.
    std::map<int, std::map<Depth, Loop>> sites = {};
    /// For each root step, what the loops in it rely on.
    std::map<int, Limits> limits = {};

    int root_step(int step) const
    {
        const std::vector<Site> &path = placement.paths[graph.steps[step].node];
        return path.empty() ? step : path[0].step;
    }

    /// Whether the step may rely on this many points along a dimension, which it then does.
    bool rely_on(int step, int dim, int points)
    {
        const std::optional<Limits> needed =
            is_for_small || placement.shares_loops(graph.steps[step].node)
                ? std::nullopt
                : margins.limits_for(graph.steps[step].node, dim, points);
        for (auto [extent, least] : needed.value_or(Limits())) {
            int &limit = limits[root_step(step)][extent];
            limit = std::max(limit, least);
        }
        return needed.has_value();
    }

    TailStrategy tail_for(int number, int dim, int factor)
    {
        const Step &step = graph.steps[number];
        const bool is_in_block = placement.locations[step.node] == AT_VECTOR;
        if (step.is_scatter || (step.update >= 0 && is_in_block))
            return TailStrategy::GuardWithIf;
        if (margins.may_exceed(step.node, dim))
            return TailStrategy::RoundUp;
        if (step.update < 0 && !is_in_block &&
            (graph.nodes[step.node].is_output || margins.is_wide(step.node, dim, factor)) &&
            rely_on(number, dim, factor))
            return TailStrategy::ShiftInwards;
        return TailStrategy::GuardWithIf;
    }

    void split(int step, Loop old, Loop outer, Loop inner, int factor, TailStrategy tail,
               int unit = 0)
    {
        plan.push_back({Instruction::SPLIT, step, {old, outer, inner}, factor, tail, unit});
    }

    Axis plan_axis(int number, bool is_x)
    {
        const Step &step = graph.steps[number];
        const Nest &nest = placement.nests[number];
        const int dim = is_x ? nest.x : nest.y, phases = is_x ? nest.x_phases : nest.y_phases;
        if (dim < 0)
            return {};
        const int points = is_x ? nest.width() : nest.height(), block = points / phases;
        const int blocks = ceiling(nest.own[is_x ? TILE_X : TILE_Y], points);
        const bool is_vector = is_x && nest.lanes() > 1;
        const Loop tiles = is_x ? x_tile : y_tile, in_tile = is_x ? column : row;
        const Loop unrolled = is_x ? x_unrolled : y_unrolled, phase = is_x ? x_phase : y_phase;
        Loop loop = dimension(dim);
        const bool is_output = graph.nodes[step.node].is_output;
        const bool has_whole_tiles = blocks && nest.has_whole_tiles &&
                                     (margins.may_exceed(step.node, dim) ||
                                      rely_on(number, dim, is_output ? points : blocks * points));
        TailStrategy tail = tail_for(number, dim, points);
        // Halide does not slide the producers of rows that are rounded up.
        if (!is_x && placement.slides[step.node] && step.update < 0 && phases == 1 &&
            tail == TailStrategy::RoundUp)
            tail = TailStrategy::ShiftInwards;
        if (phases > 1) {
            plan.push_back({Instruction::ALIGN_BOUNDS, number, {loop}, phases});
            // It divides the extent, but with RoundUp Halide can overestimate what is read.
            split(number, loop, loop, phase, phases,
                  tail == TailStrategy::RoundUp ? tail : TailStrategy::ShiftInwards);
        }
        if (has_whole_tiles) {
            split(number, loop, tiles, in_tile, blocks * block, TailStrategy::ShiftInwards,
                  is_output ? block : 0);
            loop = in_tile;
            tail = TailStrategy::RoundUp;
        }
        if (block > 1)
            split(number, loop, loop, is_vector ? lane : unrolled, block, tail);
        if (is_vector && block > nest.lanes())
            split(number, lane, unrolled, lane, nest.lanes(), TailStrategy::Auto);
        if (blocks && !has_whole_tiles)
            split(number, loop, tiles, in_tile, blocks, TailStrategy::GuardWithIf);

        Axis axis{{},
                  {blocks ? in_tile : loop},
                  {},
                  tail == TailStrategy::GuardWithIf || (blocks && !has_whole_tiles)};
        append(axis.block, {lane}, is_vector);
        append(axis.block, {phase}, phases > 1);
        append(axis.block, {unrolled}, block > (is_vector ? nest.lanes() : 1));
        append(axis.tiles, {tiles}, blocks);
        if (!is_x && nest.is_root && !blocks)
            std::swap(axis.blocks, axis.tiles);
        return axis;
    }

    /// A reduction with no pure loop becomes partial results, one for each task and lane.
    void plan_partial_results(int number)
    {
        const Step &step = graph.steps[number];
        const Nest &nest = placement.nests[number];
        const Loop first{Loop::RVAR, 0}, last{Loop::RVAR, int(step.rvars.size()) - 1};
        const int terms = ceiling(step.rvar_extents.back(), last.index ? 1 : nest.lanes());
        std::vector<Loop> pairs;
        if (nest.own[VECTORIZE]) {
            split(number, first, first, r_lane, nest.lanes(), TailStrategy::GuardWithIf);
            append(pairs, {r_lane, lane});
        }
        if (nest.own[PARALLEL]) {
            split(number, last, r_task, last, ceiling(terms, partial_results),
                  TailStrategy::GuardWithIf);
            append(pairs, {r_task, tile});
        }
        plan.push_back({Instruction::RFACTOR, number, pairs});
        if (nest.own[VECTORIZE])
            plan.push_back({Instruction::VECTORIZE, number, {lane}});
        if (nest.own[PARALLEL])
            plan.push_back({Instruction::PARALLEL, number, {tile}});
    }

    void plan_step(int number)
    {
        const Step &step = graph.steps[number];
        const Nest &nest = placement.nests[number];
        if (step.pure_dims.empty() && step.rvars.size() > 1)
            sites[number][ROWS] = {Loop::RVAR, 1};
        if (has_partial_results(step, nest))
            return plan_partial_results(number);

        // This split leaves one piece, whose place Halide does not work out.
        const bool hides_alignment = may_load_as_aligned(graph, step, nest);
        if (hides_alignment)
            split(number, dimension(nest.x), whole_row, dimension(nest.x), 1 << 24,
                  TailStrategy::GuardWithIf, 1);
        const Axis x = plan_axis(number, true), y = plan_axis(number, false);
        std::vector<Loop> order = x.block;
        append(order, y.block);
        if (int dim = nest.unrolled_channel; dim >= 0) {
            int count = graph.nodes[step.node].shape[dim].extent;
            split(number, dimension(dim), dimension(dim), c_unrolled, count,
                  tail_for(number, dim, count));
            order.push_back(c_unrolled);
        }
        std::array<std::vector<Loop>, OUTSIDE> loops;
        loops[COLUMNS] = x.blocks;
        loops[ROWS] = y.blocks;
        loops[TILES] = x.tiles;
        append(loops[TILES], y.tiles);
        for (int dim : step.pure_dims)
            append(loops[nest.channel_depth()], {dimension(dim)}, nest.channels >> dim & 1);
        for (size_t i = 0; i < step.rvars.size(); i++)
            loops[nest.reduction_depth()].push_back({Loop::RVAR, int(i)});
        if (nest.own[UNROLL_R]) {
            split(number, {Loop::RVAR, 0}, {Loop::RVAR, 0}, r_unrolled,
                  std::min(nest.own[UNROLL_R], step.rvar_extents[0]), TailStrategy::GuardWithIf);
            order.push_back(r_unrolled);
        }

        const std::vector<Loop> block = order;
        // Halide copies a loop's body for its edges. That pays where it takes a condition out of
        // the columns or the unrolled terms. Elsewhere it makes the code several times slower to
        // compile.
        const bool splits_columns =
            nest.x >= 0 && (has_edge(graph, placement, number) || x.is_guarded ||
                            placement.shares_loops(step.node));
        std::vector<Loop> whole;
        for (size_t depth = 0; depth < loops.size(); depth++) {
            append(order, loops[depth]);
            append(whole, loops[depth], depth != COLUMNS || !splits_columns);
            if (!loops[depth].empty())
                sites[number][Depth(depth)] = loops[depth][0];
        }
        append(order, {whole_row}, hides_alignment);
        append(whole, {whole_row}, hides_alignment);
        if (nest.own[UNROLL_R])
            whole.erase(std::find_if(whole.begin(), whole.end(),
                                     [](const Loop &loop) { return loop.origin == Loop::RVAR; }));
        if (order.size() > 1)
            plan.push_back({Instruction::REORDER, number, order});
        for (const Loop &loop : block)
            plan.push_back({loop.name == lane.name ? Instruction::VECTORIZE : Instruction::UNROLL,
                            number,
                            {loop}});
        if (nest.own[PARALLEL] && !loops[TILES].empty())
            plan_tasks(number, loops[TILES], whole);
        if (can_keep_loops_whole && nest.x >= 0 && !whole.empty())
            plan.push_back({Instruction::NEVER_PARTITION, number, whole});
        if (nest.own[WITH])
            plan.push_back({Instruction::COMPUTE_WITH, number, x.blocks,
                            graph.nodes[placement.partners.at(step.node)].steps[0]});
        if (nest.own[PREFETCH] && !is_for_small)
            plan_prefetches(number, x.blocks[0],
                            nest.y < 0 ? Loop{Loop::RVAR, 0}
                                       : (y.blocks.empty() ? y.tiles : y.blocks)[0]);
        if (step.update >= 0 && (plan.empty() || plan.back().step != number))
            plan.push_back({Instruction::UNSCHEDULED, number, {}});
    }

    /// As it works along a row, it fetches a later row of each large buffer that it reads.
    void plan_prefetches(int number, Loop along, Loop across)
    {
        std::set<int, std::greater<>> read;
        for (auto [producer, count] : graph.steps[number].calls)
            read.insert(producer);
        for (int each : read) {
            const Node &node = graph.nodes[each];
            const Location location = placement.locations[each];
            if (location == (node.is_input ? INLINE : AT_ROOT)) {
                if (points_in(node.shape) > 1e5 && node.wraps < 0) {
                    plan.push_back({Instruction::PREFETCH,
                                    number,
                                    {along, across},
                                    placement.nests[number].own[PREFETCH]});
                    plan.back().fetched = each;
                }
            } else if (location == INLINE) {
                for (auto [producer, count] : graph.steps[node.steps[0]].calls)
                    read.insert(producer);
            }
        }
    }

    /// A task of several tiles allocates its buffers once. The loops over tiles are not fused, as
    /// Halide then overestimates what they read.
    void plan_tasks(int number, std::vector<Loop> tiles, std::vector<Loop> &whole)
    {
        const Nest &nest = placement.nests[number];
        if (nest.own[STRIP] && nest.own[TILE_X] && nest.y >= 0)
            tiles.erase(tiles.begin());
        if (nest.own[STRIP] > 1) {
            split(number, tiles[0], task, tiles[0], nest.own[STRIP], TailStrategy::GuardWithIf);
            whole.push_back(tiles[0] = task);
        }
        for (const Loop &loop : tiles)
            plan.push_back({Instruction::PARALLEL, number, {loop}});
    }

    void plan_storage(int number, const Padding &padding)
    {
        const Node &node = graph.nodes[number];
        const std::vector<Site> &path = placement.paths[number];
        const int step = node.steps[0];
        const Nest &nest = placement.nests[step];
        auto at = [&](Instruction::Method method, const Site &site) {
            plan.push_back({method, step, {sites.at(site.step).at(site.depth)}, site.step});
        };
        if (path.empty())
            plan.push_back({Instruction::COMPUTE_ROOT, step, {}});
        else
            at(Instruction::COMPUTE_AT, path.back());
        if (margins.may_slide(number))
            at(Instruction::STORE_AT, path[path.size() - 2]);
        // What is too large for the stack goes to the heap, but is then kept until the task ends.
        if (!path.empty())
            plan.push_back({Instruction::STORE_ON_STACK, step, {}});
        const std::vector<Loop> dims = storage_order(node, nest);
        if (nest.x > 0 || nest.own[ORDER])
            plan.push_back({Instruction::REORDER_STORAGE, step, dims});
        if (number == padding.node)
            plan.push_back({Instruction::PAD_STORAGE, step, {dims.back()}, padding.points});
        if (nest.own[VECTORIZE] && placement.locations[number] != AT_VECTOR &&
            nest.own[ORDER] != INTERLEAVED)
            plan.push_back({Instruction::ALIGN_STORAGE,
                            step,
                            {dimension(nest.x)},
                            std::min(node.lanes, nest.lanes())});
    }
};

void plan_extern(const Node &node, Plan &plan)
{
    LoopLevel level;
    level.set(node.function.schedule().compute_level());
    if (node.wraps < 0 && node.function.has_extern_definition() && !node.is_output &&
        level.lock().is_inlined())
        plan.push_back({Instruction::COMPUTE_ROOT, node.steps[0], {}});
}

bool is_read_once(const Graph &graph, int number)
{
    const Node &node = graph.nodes[number];
    if (!node.is_pure || node.is_output || node.consumers.size() != 1)
        return false;
    const Step &reader = graph.steps[node.consumers[0]];
    const Node &consumer = graph.nodes[reader.node];
    return reader.calls.at(number) == 1 && reader.points <= 2 * points_in(node.shape) &&
           consumer.wraps < 0 && consumer.obstacle.empty();
}

Planner plan_all(const Graph &graph, const Placement &placement)
{
    Planner planner{graph, placement};
    const Padding padding = padding_for(graph, placement);
    for (int number = int(graph.nodes.size()); number-- > 0;) {
        const Node &node = graph.nodes[number];
        plan_extern(node, planner.plan);
        if (!node.obstacle.empty() || placement.locations[number] == INLINE)
            continue;
        planner.plan_step(node.steps[0]);
        if (!node.is_output)
            planner.plan_storage(number, padding);
        for (size_t i = 1; i < node.steps.size(); i++)
            planner.plan_step(node.steps[i]);
    }
    return planner;
}

Placement without_unrolling(Placement placement)
{
    for (Nest &nest : placement.nests) {
        nest.own[UNROLL_X] = nest.own[UNROLL_Y] = nest.own[UNROLL_R] = 0;
        nest.x_phases = nest.y_phases = 1;
        nest.unrolled_channel = -1;
    }
    return placement;
}

/// Repeats a step's calls for each of the generator's specializations of it.
Plan in_every_case(const Graph &graph, const Plan &plan)
{
    Plan all;
    for (auto first = plan.begin(), end = first; first != plan.end(); first = end) {
        end = std::find_if(first, plan.end(),
                           [&](const Instruction &call) { return call.step != first->step; });
        for (int number = 0; number < graph.steps[first->step].cases; number++)
            for (auto call = first; call != end; ++call)
                if (call->method != Instruction::ALIGN_BOUNDS &&
                    call->method != Instruction::COMPUTE_ROOT)
                    all.emplace_back(*call).in_case = number;
        all.insert(all.end(), first, end);
    }
    return all;
}

} // namespace

Plan plan_for_estimates(const Graph &graph, const Schedule &schedule)
{
    return in_every_case(graph, plan_all(graph, Placement(graph, schedule)).plan);
}

Plan plan_for(const Graph &graph, const Schedule &schedule)
{
    const Placement placement(graph, schedule), rolled = without_unrolling(placement);
    const Planner fast = plan_all(graph, placement);
    Planner small{graph, rolled, {graph, rolled}, true};
    Plan plan;
    for (const Instruction &call : fast.plan) {
        const int step = call.step;
        const auto limits = fast.limits.find(fast.root_step(step));
        // A specialization starts as a copy of the stage's schedule, so it comes first.
        if ((plan.empty() || plan.back().step != step) && limits != fast.limits.end() &&
            call.method != Instruction::UNSCHEDULED &&
            !placement.shares_loops(graph.steps[step].node) &&
            !has_partial_results(graph.steps[step], placement.nests[step])) {
            small.plan = {{Instruction::SPECIALIZE, step, {}, limits->first}};
            small.plan[0].limits = limits->second;
            small.plan_step(step);
            for (Instruction &each : small.plan)
                each.is_for_small = true;
            plan.insert(plan.end(), small.plan.begin(), small.plan.end());
        }
        plan.push_back(call);
    }
    return in_every_case(graph, plan);
}

Plan unscheduled_plan(const Graph &graph)
{
    Plan plan;
    for (const Node &node : graph.nodes)
        plan_extern(node, plan);
    return plan;
}

Plan reference_plan(const Graph &graph)
{
    Plan plan = unscheduled_plan(graph);
    for (size_t number = 0; number < graph.nodes.size(); number++) {
        const Node &node = graph.nodes[number];
        if (!node.obstacle.empty() || node.is_input || node.stays_inline || node.wraps >= 0 ||
            is_read_once(graph, int(number)))
            continue;
        plan.push_back({Instruction::COMPUTE_ROOT, node.steps[0], {}});
        for (int step : node.steps)
            if (!graph.steps[step].pure_dims.empty())
                plan.push_back(
                    {Instruction::PARALLEL, step, {dimension(graph.steps[step].pure_dims.back())}});
    }
    return plan;
}

} // namespace ccgym
