// How much of each Func and buffer the pipeline needs at its estimates.
#include "clients/halide/pipeline/graph.hpp"
#include "clients/halide/pipeline/inlining.hpp"
#include "clients/halide/support/options.hpp"

namespace ccgym
{
namespace
{

constexpr int64_t unknown = INT64_MIN;
constexpr int widest = 1 << 28;

} // namespace

Shape estimates_of(const Function &output)
{
    const Parameter &buffer = output.output_buffers()[0];
    Shape shape;
    for (int dim = 0; dim < output.dimensions(); dim++) {
        Expr min = buffer.min_constraint_estimate(dim),
             extent = buffer.extent_constraint_estimate(dim);
        for (const auto *list : {&output.schedule().estimates(), &output.schedule().bounds()})
            for (const Bound &bound : *list)
                if (bound.var == output.args()[dim] && bound.extent.defined())
                    min = bound.min, extent = bound.extent;
        shape.push_back({int(estimated(min, 0)), int(std::max<int64_t>(estimated(extent, 0), 0))});
    }
    return shape;
}

double points_in(const Shape &shape)
{
    double points = 1;
    for (const Span &span : shape)
        points *= span.extent;
    return points;
}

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

Scope<Interval> loops_over(const Shape &shape, const Function &function, const Definition &own)
{
    Scope<Interval> scope;
    for (size_t dim = 0; dim < shape.size(); dim++)
        scope.push(function.args()[dim], {shape[dim].min, shape[dim].min + shape[dim].extent - 1});
    for (const ReductionVariable &rvar : own.schedule().rvars())
        scope.push(rvar.var, {rvar.min, rvar.min + rvar.extent - 1});
    return scope;
}

NamedShapes Graph::required(NamedShapes shapes) const
{
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        const Function &function = nodes[step->node].function;
        const Definition &own = definition(*step);
        if (!shapes.count(function.name()) || !own.defined() || nodes[step->node].wraps >= 0)
            continue;
        const Scope<Interval> scope = loops_over(shapes[function.name()], function, own);
        for (const std::vector<Expr> *part : {&own.values(), &own.args()})
            for (const Expr &expr : *part)
                for (const auto &[name, box] : boxes_required(expr, scope, value_bounds))
                    widen(shapes[name], box);
    }
    return shapes;
}

Shape Graph::shape_of_input(const Parameter &input) const
{
    auto read = buffer_shapes.find(input.name());
    Shape shape;
    for (int dim = 0; dim < input.dimensions(); dim++) {
        Span span = read != buffer_shapes.end() ? read->second[dim] : Span();
        shape.push_back({int(estimated(input.min_constraint_estimate(dim), span.min)),
                         int(estimated(input.extent_constraint_estimate(dim), span.extent))});
        if (shape.back().extent <= 0 || points_in(shape) >= widest)
            throw Failure("the input " + input.name() + " needs estimates" +
                          how_to_estimate(input.name(), true));
    }
    return shape;
}

void Graph::find_shapes()
{
    NamedShapes wanted;
    for (const Func &output : pipeline.outputs())
        if (!points_in(wanted[output.name()] = estimates_of(output.function())))
            throw Failure("the output " + output.name() + " needs estimates" +
                          how_to_estimate("", true));
    buffer_shapes = required(wanted);
    const std::set<std::string> kept = must_be_inlined(*this, wanted);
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
