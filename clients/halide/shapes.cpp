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

/// The boxes in which an inlined Func is read. Those with other constant coordinates stay apart.
struct Uses {
    std::map<std::vector<int64_t>, Shape> boxes;

    void add(const Box &box)
    {
        Shape shape;
        widen(shape, box);
        std::vector<int64_t> constants;
        for (const Span &span : shape)
            constants.push_back(span.extent == 1 ? span.min : unknown);
        widen(boxes[constants], box);
    }
};

Scope<Interval> loops_over(const Shape &shape, const Function &function, const Definition &own)
{
    Scope<Interval> scope;
    for (size_t dim = 0; dim < shape.size(); dim++)
        scope.push(function.args()[dim], {shape[dim].min, shape[dim].min + shape[dim].extent - 1});
    for (const ReductionVariable &rvar : own.schedule().rvars())
        scope.push(rvar.var, {rvar.min, rvar.min + rvar.extent - 1});
    return scope;
}

/// What is left of an expression once it is inlined at constant coordinates.
Expr at_constants(Expr expr, const Shape &shape, const Function &function)
{
    for (size_t dim = 0; dim < shape.size(); dim++)
        if (shape[dim].extent == 1)
            expr = simplify(substitute(function.args()[dim], shape[dim].min, expr));
    return expr;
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
    std::map<std::string, Uses> uses;
    auto note_reads = [&](const Expr &expr, const Scope<Interval> &scope) {
        for (const auto &[name, box] : boxes_required(expr, scope, value_bounds))
            widen(shapes[name], box);
        const Expr whole = inlined.empty() ? Expr(0) : substitute_in_all_lets(expr);
        for (const Call *call : Survey({whole}).calls)
            if (inlined.count(call->name))
                uses[call->name].add(boxes_required(Expr(call), scope, value_bounds)[call->name]);
    };
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        const Function &function = nodes[step->node].function;
        const std::string &name = function.name();
        const Definition &own = definition(*step);
        if (!shapes.count(name) || !own.defined() || nodes[step->node].wraps >= 0)
            continue;
        if (!inlined.count(name))
            uses[name].boxes = {{{}, shapes[name]}};
        for (const auto &[constants, shape] : uses[name].boxes) {
            const Scope<Interval> scope = loops_over(shape, function, own);
            for (const std::vector<Expr> *part : {&own.values(), &own.args()})
                for (const Expr &expr : *part)
                    note_reads(inlined.count(name) ? at_constants(expr, shape, function) : expr,
                               scope);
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
    for (const Node &node : nodes)
        if (node.is_pure && !node.is_output && node.obstacle.empty())
            inlined.insert(node.function.name());
    const NamedShapes least = required(outputs, inlined);
    if (!needs_more(buffer_shapes, least))
        return {};
    for (const Node &node : nodes)
        if (node.wraps < 0 && inlined.erase(node.function.name()) &&
            needs_more(required(outputs, inlined), least))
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
