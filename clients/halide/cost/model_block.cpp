// The model of a stage's innermost block: its instructions, with all that is inlined into it.
#include "clients/halide/cost/model.hpp"

namespace ccgym
{
namespace
{

/// How far each dimension moves from one lane to the next. A computed place moves unpredictably.
using Strides = std::array<float, Extents::most>;
constexpr float unpredictable = 1000;

/// The reads of one node in a block, of those that the lanes cross in the same way.
struct Use {
    Strides strides;
    Extents box;
    double times;
    bool has_edge;
};

bool is_still(const Strides &strides)
{
    return std::all_of(strides.begin(), strides.end(), [](float stride) { return stride == 0; });
}

/// Whether it is computed for a block of its consumer's as one block of its own.
bool is_in_registers(const Graph &graph, const Placement &placement, Regions &regions, int node)
{
    return placement.locations[node] == AT_VECTOR &&
           regions.iteration(graph.nodes[node].steps[0], TERMS_IN_COLUMN).times <
               1.01 * regions.computed(node).times;
}

struct Estimate {
    const Graph &graph;
    const Placement &placement;
    Regions &regions;
    const Nest &nest;
    const double lanes = nest.lanes(), copies = std::max(1, nest.own[UNROLL_X]);
    const double vector_bytes = graph.target.natural_vector_size(UInt(8));
    std::map<int, std::vector<Use>, std::greater<>> uses = {};
    Expenses block = {};
    double edge_loads = 0, kept = 0, rows = 0, folded_rows = 0, streams = 0;

    double vectors(const Node &node) const
    {
        return std::max<double>(node.function.outputs(), lanes * node.bytes / vector_bytes);
    }

    /// The compiler shares reads of one place only where it can prove that they are the same.
    Extents distinct_places(const Read &read, const Extents &loops, const Strides &strides) const
    {
        Extents box = reach(read, loops, graph.nodes[read.producer], true);
        for (size_t dim = 0; dim < std::min(read.at.size(), Extents::most); dim++) {
            Range &range = box.ranges[dim];
            for (auto [loop, slope] : read.at[dim].slopes) {
                bool is_aligned = size_t(loop) < Extents::most &&
                                  (strides[loop] != 0 ? nest.x_phases : nest.y_phases) > 1;
                if (std::abs(slope) < 1 && !is_aligned && size_t(loop) < Extents::most)
                    range.high += (1 - std::abs(slope)) * (loops.ranges[loop].extent() - 1) +
                                  (read.count > 1);
            }
            range = {std::floor(range.low + 0.01F), std::floor(range.high + 0.01F)};
            range.high += read.at[dim].is_computed ? unpredictable : 0;
        }
        return box;
    }

    void evaluate(const Step &step, const Use &use, double times)
    {
        bool is_uniform = lanes > 1 && is_still(use.strides);
        double repeats = times * (is_uniform ? 1 : copies), across = is_uniform ? 1 : lanes;
        block[ARITHMETIC] +=
            repeats *
            (std::max<double>(step.work.count, step.work.width * across * 4 / vector_bytes) +
             step.work.scalar * across);
        for (const Read &read : step.reads) {
            Use next{{},
                     distinct_places(read, use.box, use.strides),
                     times * read.count,
                     use.has_edge || read.has_edge};
            for (size_t dim = 0; dim < std::min(read.at.size(), Extents::most); dim++) {
                for (auto [loop, slope] : read.at[dim].slopes)
                    next.strides[dim] +=
                        size_t(loop) < Extents::most ? slope * use.strides[loop] : 0;
                if (read.at[dim].is_computed
                        ? !is_still(use.strides)
                        : read.at[dim].is_clamped && !next.has_edge && next.strides[dim] != 0)
                    next.strides[dim] = unpredictable;
            }
            std::vector<Use> &all = uses[read.producer];
            auto same = std::find_if(all.begin(), all.end(), [&](const Use &other) {
                return other.strides == next.strides;
            });
            if (same == all.end()) {
                all.push_back(next);
                continue;
            }
            same->box.cover(next.box);
            same->times += next.times;
            same->has_edge |= next.has_edge;
        }
    }

    /// Of a Func that is in memory or, if it is computed for this block alone, in registers.
    void access(int number, Strides strides, double times, Expense kind)
    {
        const Node &node = graph.nodes[number];
        bool is_local = kind == LOADS && is_in_registers(graph, placement, regions, number);
        int innermost =
            node.is_output || placement.locations[number] == INLINE
                ? 0
                : std::clamp<int>(placement.nests[node.steps[0]].x, 0, Extents::most - 1);
        bool is_uniform = is_still(strides);
        float stride = std::abs(std::exchange(strides[innermost], 0));
        times *= is_uniform && lanes > 1 ? 1 : copies;
        if (is_local && stride == 1 && is_still(strides))
            return;
        if (is_uniform)
            block[kind] += times * node.function.outputs();
        else if (is_still(strides) && stride <= 4 && stride >= 1) {
            block[kind] += times * vectors(node) * (kind == LOADS ? stride : 1);
            block[kind == STORES ? WEAVES : SHUFFLES] +=
                stride == 1 ? 0 : times * vectors(node) * stride;
        } else if (is_local && nest.height() >= lanes)
            block[SHUFFLES] += times * vectors(node) * std::log2(lanes);
        else if (is_still(strides) && stride < 1)
            block[REPEATS] += times * lanes * node.function.outputs();
        else
            block[GATHERS] += times * lanes * node.function.outputs();
    }

    void expand_inlined()
    {
        for (const auto &[number, all] : uses) {
            const Node &node = graph.nodes[number];
            for (const Use &use : all) {
                double times = std::min(use.times, use.box.points());
                kept += use.times > times ? times * vectors(node) * copies : 0;
                if (placement.locations[number] == INLINE && !node.is_input) {
                    evaluate(graph.steps[node.steps[0]], use, times);
                    continue;
                }
                access(number, use.strides, times, LOADS);
                if (use.strides[0] != 0 && use.strides[0] <= 4 &&
                    placement.locations[number] != AT_VECTOR) {
                    double own = std::min(times, use.box.points() / use.box.ranges[0].extent());
                    rows += own;
                    folded_rows += placement.slides[number] ? own : 0;
                    block[SPLIT_LOADS] +=
                        (times - own) * copies * vectors(node) * vector_bytes / 64;
                    streams += (node.is_input || placement.locations[number] == AT_ROOT) &&
                                       points_in(node.shape) > 1e5
                                   ? own
                                   : 0;
                }
                edge_loads += use.has_edge && !is_still(use.strides) ? times * copies * lanes : 0;
            }
        }
    }
};

} // namespace

void add_block(Expenses &total, const Graph &graph, const Placement &placement, Regions &regions,
               int number)
{
    const Step &step = graph.steps[number];
    const Node &node = graph.nodes[step.node];
    const Nest &nest = placement.nests[number];
    const Visits blocks = regions.iteration(number, TERMS_IN_COLUMN);
    const Visits rows = regions.iteration(number, TERMS_IN_ROW);
    const bool is_local = is_in_registers(graph, placement, regions, step.node);

    Use own{{}, blocks.box, 0, false};
    if (nest.x >= 0 && size_t(nest.x) < Extents::most) {
        Range &x = own.box.ranges[nest.x];
        x.high = x.low + float(nest.x_phases - 1);
        own.strides[nest.x] = nest.lanes() > 1 ? float(nest.x_phases) : 0;
    }
    if (size_t term = node.shape.size(); nest.x < 0 && nest.lanes() > 1 && term < Extents::most) {
        own.box.ranges[term].high = own.box.ranges[term].low;
        own.strides[term] = 1;
    }
    Estimate estimate{graph, placement, regions, nest};
    Expenses &block = estimate.block;
    const double points = own.box.points();
    estimate.evaluate(step, own, points);
    estimate.expand_inlined();

    const int terms =
        std::clamp(nest.own[UNROLL_R], 1, step.rvars.empty() ? 1 : step.rvar_extents[0]);
    const double results = points / terms * estimate.copies * estimate.vectors(node);
    const double registers =
        estimate.vector_bytes > 32 || graph.target.arch != Target::X86 ? 32 : 16;
    const bool is_sum = step.pure_dims.size() == node.shape.size();
    // A block of registers has no other loop, wherever its terms are said to go.
    const bool is_chain = step.update >= 0 && !step.rvars.empty() &&
                          (nest.reduction_depth() == TERMS_IN_COLUMN || is_local);
    const double columns =
        is_local ? regions.computed(step.node).times : regions.iteration(number, COLUMNS).times;
    if (step.is_scatter)
        own.strides[0] = nest.lanes() > 1 ? unpredictable : 0;
    // A sum in the innermost loop is stored once, when it is complete.
    double stored = !is_sum ? points : points / terms * (is_chain ? columns / blocks.times : 1);
    for (int pass = 0; !is_local && pass < (step.update < 0 ? 1 : 2); pass++)
        estimate.access(step.node, own.strides, stored, pass ? LOADS : STORES);
    block[TURNS] = !is_local || blocks.times > 1.5 * columns;
    block[STALLS] += 0.15 * std::max(0.0, estimate.kept - 2 * registers);
    // Each row takes a register, and the prefetcher follows only so many.
    block[STALLS] +=
        0.5 * std::max(0.0, estimate.rows - 12) + 2 * std::max(0.0, estimate.streams - 16);
    if (is_local || is_chain)
        block[STALLS] += 2.0 * terms * std::max(0.0, results - (registers - (terms > 2 ? 5 : 4)));
    if (is_chain && !step.is_scatter) {
        double latency = (!is_sum ? 6 : node.function.output_types()[0].is_float() ? 4 : 1) * terms;
        // A short chain overlaps with the next one.
        latency *= std::min(1.0, blocks.times / columns * terms / 32);
        block[STALLS] +=
            std::max(0.0, latency - 0.3 * (block[ARITHMETIC] + block[LOADS] + block[GATHERS]));
    }

    const double shuffles = block[SHUFFLES] + block[WEAVES];
    const double gathers = block[GATHERS] + block[REPEATS];
    const double size = block[ARITHMETIC] + block[LOADS] + shuffles + gathers + block[STORES];
    // Loads and arithmetic mostly run side by side.
    block[block[LOADS] < block[ARITHMETIC] ? LOADS : ARITHMETIC] *= 0.4;
    for (size_t i = 0; i < EXPENSE_COUNT; i++)
        total[i] += blocks.times * block[i];
    // Halide has three copies of a loop with a boundary condition, and the outer two gather.
    const double code = size + 3 * gathers + shuffles;
    total[CODE] +=
        200 + code + (estimate.edge_loads > 0 ? 2 * (code + 4 * estimate.edge_loads) : 0);
    const double unrolled_rows = std::log2(std::max(1, nest.own[UNROLL_Y]));
    double doubt = std::log2(std::max(1.0, estimate.copies * nest.lanes() / node.lanes)) +
                   std::log2(terms) / 2 + unrolled_rows * (is_local || is_chain ? 1 : 2);
    doubt += nest.unrolled_channel >= 0 && !nest.is_root ? 2 : 0;
    if (is_local)
        doubt *= 0.2;
    // Many gathers in one block can take LLVM minutes, and gain nothing from it.
    if (gathers > 192 && nest.width() * nest.height() > nest.x_phases * nest.y_phases * node.lanes)
        doubt += 1e6;
    // Rows that share no loads only add streams.
    doubt += estimate.kept > 0 ? 0 : 3 * unrolled_rows;
    if (nest.x >= 0 && !nest.own[VECTORIZE] && !step.is_scatter)
        doubt += 10;
    if (nest.own[VECTORIZE] && nest.lanes() < node.lanes)
        doubt += 3;
    // A load that spans two recent stores has to wait for both.
    if (!is_local && placement.locations[step.node] == AT_VECTOR && nest.x >= 0)
        doubt += 30;
    total[DOUBT] += blocks.times * size * doubt;
    if (nest.x >= 0)
        total[EDGES] += blocks.times * estimate.edge_loads *
                        std::min(1.0, 2.0 * nest.width() / node.shape[nest.x].extent);
    // More code than the CPU keeps decoded runs at about half the speed.
    total[ARITHMETIC] += blocks.times * std::clamp(size - 2000, 0.0, size / 2);
    if (!is_local)
        total[LOOPS] += rows.times + 2 * regions.computed(step.node).times;
    if (is_chain && blocks.times > 1.5 * columns) {
        total[LOOPS] += 0.2 * columns;
        total[ADDRESSES] += blocks.times * estimate.folded_rows;
    } else if (!is_local) {
        total[ADDRESSES] += rows.times * (1 + estimate.rows);
    }
}

} // namespace ccgym
