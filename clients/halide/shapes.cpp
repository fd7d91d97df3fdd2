// How much of each Func and buffer the pipeline needs at its estimates.
#include "clients/halide/graph.hpp"
#include "clients/halide/survey.hpp"

namespace ccgym
{
namespace
{

constexpr int64_t unknown = INT64_MIN;
constexpr int widest = 1 << 28;

Span estimate_of(const Function &output, int dim)
{
    const Parameter &buffer = output.output_buffers()[0];
    Expr min = buffer.min_constraint_estimate(dim), extent = buffer.extent_constraint_estimate(dim);
    for (const auto *list : {&output.schedule().estimates(), &output.schedule().bounds()})
        for (const Bound &bound : *list)
            if (bound.var == output.args()[dim] && bound.extent.defined())
                min = bound.min, extent = bound.extent;
    Span span{int(estimated(min, 0)), int(estimated(extent, 0))};
    if (span.extent <= 0)
        throw Failure("the output " + output.name() + " has no estimate for dimension " +
                      std::to_string(dim) + " (call set_estimates on it)");
    return span;
}

/// An extent of `widest` stands for no bound.
void widen(Shape &shape, const Box &box)
{
    bool is_new = shape.empty();
    shape.resize(box.size());
    for (size_t i = 0; i < box.size(); i++) {
        int64_t min = box[i].is_bounded() ? estimated(box[i].min, unknown) : unknown;
        int64_t max = box[i].is_bounded() ? estimated(box[i].max, unknown) : unknown;
        if (min < -widest || max < -widest || max > widest) {
            shape[i] = {0, widest};
            continue;
        }
        if (!is_new) {
            max = std::max<int64_t>(max, shape[i].min + shape[i].extent - 1);
            min = std::min<int64_t>(min, shape[i].min);
        }
        shape[i] = {int(min), int(std::clamp<int64_t>(max - min + 1, 1, widest))};
    }
}

/// How an inlined Func is read. Reads that differ in any of these are not covered by one box.
struct Use {
    int value = -1; ///< of its tuple, or -1 for all
    /// For each coordinate, a modulus and a remainder: it is a constant, is odd or even, or is any.
    std::vector<std::pair<int64_t, int64_t>> alignment = {};
    /// It is in a branch that the alignment rules out. Halide then needs nothing of a buffer,
    /// but still computes what the branch reads of a stored Func.
    bool is_dead = false;

    bool operator<(const Use &other) const
    {
        return std::tie(value, alignment, is_dead) <
               std::tie(other.value, other.alignment, other.is_dead);
    }
};

Use use_by(const Call *call, const Scope<ModulusRemainder> &known, bool is_dead)
{
    Use use{call->value_index, {}, is_dead};
    for (const Expr &arg : call->args) {
        const ModulusRemainder own = modulus_remainder(
            simplify(common_subexpression_elimination(arg), true, Scope<Interval>(), known), known);
        const int64_t modulus = own.modulus ? 2 - own.modulus % 2 : 0;
        use.alignment.emplace_back(modulus, modulus ? own.remainder % modulus : own.remainder);
    }
    return use;
}

Scope<Interval> loops_over(const Shape &shape, const Function &function, const Definition &own)
{
    Scope<Interval> scope;
    for (size_t dim = 0; dim < shape.size(); dim++)
        scope.push(function.args()[dim], {shape[dim].min, shape[dim].min + shape[dim].extent - 1});
    for (const ReductionVariable &rvar : own.schedule().rvars())
        scope.push(rvar.var, {rvar.min, rvar.min + rvar.extent - 1});
    return scope;
}

/// Whether an inlined Func can need less than a box of it does.
bool may_need_less(const Function &function)
{
    const std::vector<Expr> expressions = expressions_of(function.definition());
    const Survey survey(expressions);
    auto is_skewed = [&](const Expr &arg) {
        return std::count_if(function.args().begin(), function.args().end(),
                             [&](const std::string &var) { return expr_uses_var(arg, var); }) > 1;
    };
    return function.outputs() > 1 || survey.has_branch ||
           std::any_of(survey.calls.begin(), survey.calls.end(), [&](const Call *call) {
               return std::any_of(call->args.begin(), call->args.end(), is_skewed);
           });
}

/// What is needed for one path can hide in what another needs, or behind a boundary condition. So
/// the outputs are also put far to each side, and as a small box in the middle.
std::vector<NamedShapes> placings_of(const NamedShapes &outputs)
{
    constexpr int far = 100000, small = 6;
    std::vector<NamedShapes> all(4, outputs);
    for (const auto &[name, shape] : outputs) {
        for (size_t dim = 0; dim < shape.size(); dim++) {
            if (shape[dim].extent <= small)
                continue;
            all[1][name][dim].min += far;
            all[2][name][dim].min -= far;
            all[3][name][dim] = {shape[dim].min + shape[dim].extent / 5, small};
        }
    }
    return all;
}

} // namespace

double points_in(const Shape &shape)
{
    double points = 1;
    for (const Span &span : shape)
        points *= span.extent;
    return points;
}

NamedShapes Graph::required(NamedShapes shapes, const std::set<std::string> &inlined) const
{
    std::map<std::string, std::map<Use, Shape>> uses;
    auto note_reads = [&](const Expr &expr, const Scope<Interval> &scope,
                          const Scope<ModulusRemainder> &known, bool is_dead) {
        for (const auto &[name, box] : boxes_required(expr, scope, value_bounds))
            if (!is_dead || numbers.count(name))
                widen(shapes[name], box);
        const Expr whole = inlined.empty() ? Expr(0) : substitute_in_all_lets(expr);
        for (const Call *call : Survey({whole}).calls) {
            if (!inlined.count(call->name))
                continue;
            const Box box = boxes_required(Expr(call), scope, value_bounds)[call->name];
            widen(uses[call->name][use_by(call, known, is_dead)], box);
        }
    };
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        const Function &function = nodes[step->node].function;
        const std::string &name = function.name();
        const Definition &own = definition(*step);
        if (!shapes.count(name) || !own.defined() || nodes[step->node].wraps >= 0)
            continue;
        if (!inlined.count(name))
            uses[name] = {{Use(), shapes[name]}};
        for (const auto &[use, shape] : uses[name]) {
            const Scope<Interval> scope = loops_over(shape, function, own);
            Scope<ModulusRemainder> known;
            for (size_t dim = 0; dim < use.alignment.size(); dim++)
                known.push(function.args()[dim],
                           {use.alignment[dim].first, use.alignment[dim].second});
            if (use.value >= 0) {
                const Expr &value = own.values()[use.value];
                note_reads(value, scope, known, true);
                note_reads(simplify(value, true, Scope<Interval>(), known), scope, known,
                           use.is_dead);
                continue;
            }
            for (const std::vector<Expr> *part : {&own.values(), &own.args()})
                for (const Expr &expr : *part)
                    note_reads(expr, scope, known, false);
        }
    }
    return shapes;
}

bool Graph::needs_more(const NamedShapes &one, const NamedShapes &other) const
{
    return std::any_of(one.begin(), one.end(), [&](const auto &entry) {
        const auto number = numbers.find(entry.first);
        const auto least = other.find(entry.first);
        return (number == numbers.end() || nodes[number->second].is_output ||
                !nodes[number->second].obstacle.empty()) &&
               (least == other.end() || points_in(entry.second) > points_in(least->second));
    });
}

std::set<std::string> Graph::must_be_inlined(const NamedShapes &outputs) const
{
    std::set<std::string> inlined;
    bool has_suspect = false;
    for (const Node &node : nodes) {
        if (!node.is_pure || node.is_output || !node.obstacle.empty())
            continue;
        inlined.insert(node.function.name());
        has_suspect |= std::count(node.may_overrun.begin(), node.may_overrun.end(), false) &&
                       may_need_less(node.function);
    }
    if (!has_suspect)
        return {};
    std::vector<std::pair<NamedShapes, NamedShapes>> least;
    for (const NamedShapes &placing : placings_of(outputs))
        least.emplace_back(placing, required(placing, inlined));
    auto is_enough = [&](const std::set<std::string> &names) {
        return std::none_of(least.begin(), least.end(), [&](const auto &each) {
            return needs_more(required(each.first, names), each.second);
        });
    };
    if (is_enough({}))
        return {};
    for (const Node &node : nodes)
        if (node.wraps < 0 && inlined.erase(node.function.name()) && !is_enough(inlined))
            inlined.insert(node.function.name());
    return inlined;
}

void Graph::find_shapes()
{
    NamedShapes wanted;
    for (const Node &node : nodes)
        for (int dim = 0; node.is_output && dim < node.function.dimensions(); dim++)
            wanted[node.function.name()].push_back(estimate_of(node.function, dim));
    for (const Node &node : nodes)
        if (node.is_output)
            wanted.try_emplace(node.function.name());
    buffer_shapes = required(wanted);
    const std::set<std::string> kept = must_be_inlined(wanted);
    for (Node &node : nodes) {
        node.shape = (node.is_output ? wanted : buffer_shapes)[node.function.name()];
        // What only an extern stage reads has no known size.
        node.shape.resize(node.function.dimensions(), {0, 1});
        node.is_unbounded = !node.is_output && points_in(node.shape) >= widest;
        node.stays_inline = node.is_unbounded || kept.count(node.function.name());
        for (int number : node.steps) {
            Step &step = steps[number];
            step.points = 1;
            for (int dim : step.pure_dims)
                step.points *= node.is_unbounded ? 1 : node.shape[dim].extent;
            for (int extent : step.rvar_extents)
                step.points *= extent;
        }
    }
}

} // namespace ccgym
