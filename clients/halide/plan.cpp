// From the inside out, a stage's loops are
//
//     lane, x_unrolled, y_unrolled, c_unrolled, column, row, tile
//
// with its channels and its reduction somewhere between. Vectors are split off first and tiles are
// guarded, so that an output need be no larger than one block of registers.
#include "clients/halide/plan.hpp"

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
constexpr Loop c_unrolled = made("c_unrolled"), column = made("column"), row = made("row");
constexpr Loop x_tile = made("x_tile"), y_tile = made("y_tile"), tile = made("tile");
constexpr Loop r_unrolled{Loop::NEW_RVAR, 0, "r_unrolled"}, r_task{Loop::NEW_RVAR, 0, "r_task"};

Loop dimension(int index)
{
    return {Loop::DIMENSION, index};
}

int ceiling(int size, int factor)
{
    return (size + factor - 1) / factor;
}

struct Planner {
    const Graph &graph;
    const Schedule &schedule;
    Placement placement{graph, schedule};
    Plan plan = {};
    /// For each step that has been planned, its loops by Location, and its block of registers.
    std::map<int, std::map<Location, Loop>> sites = {};
    std::map<int, Directives> settled = {};

    /// A Func in its consumer's vector loop takes the shape of the consumer's block.
    Directives directives_of(int number)
    {
        Directives own = schedule[number];
        int node = graph.steps[number].node;
        if (placement.locations[node] != AT_VECTOR)
            return own;
        const Directives &host = settled.at(placement.paths[node].back().step);
        int width = std::max(1, host[VECTORIZE]) * std::max(1, host[UNROLL_X]);
        own[VECTORIZE] = std::min(own[VECTORIZE], width);
        if (!own[UNROLL_X] && own[VECTORIZE])
            own[UNROLL_X] = width / own[VECTORIZE];
        if (!own[UNROLL_Y])
            own[UNROLL_Y] = host[UNROLL_Y];
        if (host[CHANNEL_ORDER] == UNROLLED)
            own[CHANNEL_ORDER] = UNROLLED;
        return own;
    }

    TailStrategy tail_for(const Step &step, int dim) const
    {
        const Node &node = graph.nodes[step.node];
        bool is_root = placement.locations[step.node] == AT_ROOT;
        if (node.may_overrun[dim] && node.function.is_pure() && !is_root)
            return TailStrategy::RoundUp;
        return step.update < 0 && is_root ? TailStrategy::ShiftInwards : TailStrategy::GuardWithIf;
    }

    void split(int step, Loop old, Loop outer, Loop inner, int factor, TailStrategy tail)
    {
        plan.push_back({Instruction::SPLIT, step, {old, outer, inner}, factor, tail});
    }

    /// Returns the loops inside `column`, innermost first.
    std::vector<Loop> plan_block(int number, const Directives &own)
    {
        const Step &step = graph.steps[number];
        const Axes &axes = placement.axes[number];
        const Shape &shape = graph.nodes[step.node].shape;
        std::vector<Loop> block;
        int lanes = std::max(1, own[VECTORIZE]), across = std::max(1, own[UNROLL_X]);
        if (axes.x >= 0 && lanes * across > 1) {
            Loop x = dimension(axes.x), whole = lanes > 1 ? lane : x_unrolled;
            split(number, x, x, whole, lanes * across, tail_for(step, axes.x));
            if (lanes > 1 && across > 1)
                split(number, lane, x_unrolled, lane, lanes, TailStrategy::Auto);
            if (lanes > 1)
                block.push_back(lane);
            if (across > 1)
                block.push_back(x_unrolled);
        }
        if (axes.y >= 0 && own[UNROLL_Y] > 1) {
            split(number, dimension(axes.y), dimension(axes.y), y_unrolled, own[UNROLL_Y],
                  tail_for(step, axes.y));
            block.push_back(y_unrolled);
        }
        auto narrow = std::find_if(axes.channels.begin(), axes.channels.end(),
                                   [&](int dim) { return shape[dim].extent <= 4; });
        if (own[CHANNEL_ORDER] == UNROLLED && narrow != axes.channels.end()) {
            split(number, dimension(*narrow), dimension(*narrow), c_unrolled, shape[*narrow].extent,
                  tail_for(step, *narrow));
            block.push_back(c_unrolled);
        }
        return block;
    }

    std::vector<Loop> plan_reduction(int number, const Directives &own)
    {
        const Step &step = graph.steps[number];
        std::vector<Loop> loops;
        if (!step.rvars.empty() && own[UNROLL_R]) {
            Loop first{Loop::RVAR, 0};
            split(number, first, first, r_unrolled, std::min(own[UNROLL_R], step.rvar_extents[0]),
                  TailStrategy::GuardWithIf);
            loops.push_back(r_unrolled);
        }
        for (size_t i = 0; i < step.rvars.size(); i++)
            loops.push_back({Loop::RVAR, int(i)});
        return loops;
    }

    /// A reduction with no pure loop becomes partial results, one for each task.
    void plan_partial_results(int number)
    {
        constexpr int tasks = 16;
        const Step &step = graph.steps[number];
        Loop last{Loop::RVAR, int(step.rvars.size()) - 1};
        split(number, last, r_task, last, ceiling(step.rvar_extents.back(), tasks),
              TailStrategy::GuardWithIf);
        plan.push_back({Instruction::RFACTOR, number, {r_task, tile}});
    }

    void plan_step(int number)
    {
        const Step &step = graph.steps[number];
        const Axes &axes = placement.axes[number];
        const Directives own = settled[number] = directives_of(number);
        bool is_root = placement.locations[step.node] == AT_ROOT;
        if (is_root && own[PARALLEL] && step.is_associative)
            return plan_partial_results(number);

        const std::vector<Loop> block = plan_block(number, own),
                                reduction = plan_reduction(number, own);
        std::vector<Loop> order = block, outer, channels;
        auto add = [](std::vector<Loop> &to, const std::vector<Loop> &more, bool is_wanted) {
            if (is_wanted)
                to.insert(to.end(), more.begin(), more.end());
        };
        for (int dim : axes.channels)
            channels.push_back(dimension(dim));

        add(order, reduction, own[REDUCTION_ORDER] == AROUND_VECTOR);
        if (axes.x >= 0) {
            bool is_tiled = is_root && own[TILE_X];
            int block_width = std::max(1, own[VECTORIZE]) * std::max(1, own[UNROLL_X]);
            if (is_tiled)
                split(number, dimension(axes.x), x_tile, column, ceiling(own[TILE_X], block_width),
                      TailStrategy::GuardWithIf);
            order.push_back(sites[number][AT_VECTOR] = is_tiled ? column : dimension(axes.x));
            add(outer, {x_tile}, is_tiled);
        }
        add(order, reduction, own[REDUCTION_ORDER] == AROUND_ROW);
        add(order, channels, own[CHANNEL_ORDER] >= IN_ROW);
        if (axes.y >= 0 && is_root && own[TILE_Y]) {
            split(number, dimension(axes.y), y_tile, row,
                  ceiling(own[TILE_Y], std::max(1, own[UNROLL_Y])), TailStrategy::GuardWithIf);
            order.push_back(sites[number][AT_ROW] = row);
            outer.push_back(y_tile);
        } else if (axes.y >= 0) {
            (is_root ? outer : order).push_back(sites[number][AT_ROW] = dimension(axes.y));
        }
        add(order, reduction, own[REDUCTION_ORDER] == AROUND_TILE);
        add(order, channels, own[CHANNEL_ORDER] == IN_TILE);
        add(outer, channels, own[CHANNEL_ORDER] == OUTERMOST);
        add(order, outer, true);

        if (order.size() > 1)
            plan.push_back({Instruction::REORDER, number, order});
        for (const Loop &loop : order) {
            if (loop.name == lane.name)
                plan.push_back({Instruction::VECTORIZE, number, {loop}});
            else if (std::strstr(loop.name, "unrolled"))
                plan.push_back({Instruction::UNROLL, number, {loop}});
        }
        // Halide copies a loop's body for its edges. That pays for the columns, and for any other
        // loop
        // mostly makes the code several times larger and slower to compile.
        std::vector<Loop> whole(order.begin() + ptrdiff_t(block.size()), order.end());
        whole.erase(
            std::remove_if(whole.begin(), whole.end(),
                           [&](const Loop &loop) {
                               return loop.name == column.name || loop.name == r_unrolled.name ||
                                      (loop.origin == Loop::DIMENSION && loop.index == axes.x);
                           }),
            whole.end());
        if (can_keep_loops_whole && axes.x >= 0 && !whole.empty())
            plan.push_back({Instruction::NEVER_PARTITION, number, whole});
        if (is_root && !outer.empty())
            plan_tasks(number, outer, own[PARALLEL]);
        if (step.update >= 0 && (plan.empty() || plan.back().step != number))
            plan.push_back({Instruction::UNSCHEDULED, number, {}});
    }

    void plan_tasks(int number, const std::vector<Loop> &outer, bool is_parallel)
    {
        Loop task = outer[0];
        for (size_t i = 1; is_parallel && i < outer.size(); i++) {
            plan.push_back({Instruction::FUSE, number, {task, outer[i], tile}});
            task = tile;
        }
        sites[number][AT_TILE] = task;
        if (is_parallel)
            plan.push_back({Instruction::PARALLEL, number, {task}});
    }

    void plan_storage(int number)
    {
        const Node &node = graph.nodes[number];
        const std::vector<Site> &path = placement.paths[number];
        int step = node.steps[0], x = placement.axes[step].x;
        auto at = [&](Instruction::Method method, const Site &site) {
            plan.push_back({method, step, {sites.at(site.step).at(site.level)}, site.step});
        };
        if (path.empty())
            plan.push_back({Instruction::COMPUTE_ROOT, step, {}});
        else
            at(Instruction::COMPUTE_AT, path.back());
        if (path.size() > 1 && schedule[step][STORE])
            at(Instruction::STORE_AT, path[path.size() - 2]);
        else if (placement.locations[number] == AT_ROW)
            plan.push_back({Instruction::STORE_ON_STACK, step, {}});
        if (x > 0) {
            std::vector<Loop> dims{dimension(x)};
            for (int dim = 0; dim < node.function.dimensions(); dim++)
                if (dim != x)
                    dims.push_back(dimension(dim));
            plan.push_back({Instruction::REORDER_STORAGE, step, dims});
        }
        if (x >= 0 && settled[step][VECTORIZE] && placement.locations[number] != AT_VECTOR)
            plan.push_back({Instruction::ALIGN_STORAGE,
                            step,
                            {dimension(x)},
                            std::min(node.lanes, settled[step][VECTORIZE])});
    }
};

void plan_extern(const Node &node, Plan &plan)
{
    LoopLevel level;
    level.set(node.function.schedule().compute_level());
    if (node.function.has_extern_definition() && !node.is_output && level.lock().is_inlined())
        plan.push_back({Instruction::COMPUTE_ROOT, node.steps[0], {}});
}

} // namespace

Plan plan_for(const Graph &graph, const Schedule &schedule)
{
    Planner planner{graph, schedule};
    for (int number = int(graph.nodes.size()); number-- > 0;) {
        const Node &node = graph.nodes[number];
        plan_extern(node, planner.plan);
        if (!node.obstacle.empty() || planner.placement.locations[number] == INLINE)
            continue;
        planner.plan_step(node.steps[0]);
        if (!node.is_output)
            planner.plan_storage(number);
        for (size_t i = 1; i < node.steps.size(); i++)
            planner.plan_step(node.steps[i]);
    }
    return planner.plan;
}

Plan reference_plan(const Graph &graph)
{
    Plan plan;
    for (const Node &node : graph.nodes) {
        plan_extern(node, plan);
        if (!node.obstacle.empty() || node.is_input || node.is_unbounded)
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
