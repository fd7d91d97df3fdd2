// What is certain about how far a stage reads. access.cpp has the estimates.
#include "clients/halide/pipeline/graph.hpp"
#include "clients/halide/pipeline/survey.hpp"

namespace ccgym
{
namespace
{

/// A boundary condition's bounds are too tangled for Halide's prover, so they are tried on buffers
/// in a few places. Bounds that depend on anything else fail.
bool is_within(const Interval &range, const Parameter &buffer, int dim)
{
    for (Span span : {Span{5, 1}, Span{-900, 7}, Span{300, 1000}}) {
        const Expr fixed_min = buffer.min_constraint(dim),
                   fixed_extent = buffer.extent_constraint(dim);
        const Expr min = fixed_min.defined() ? fixed_min : span.min,
                   extent = fixed_extent.defined() ? fixed_extent : span.extent;
        const std::map<std::string, Expr> place = {
            {buffer.name() + ".min." + std::to_string(dim), min},
            {buffer.name() + ".extent." + std::to_string(dim), extent}};
        if (!can_prove(substitute(place, range.min) >= min &&
                       substitute(place, range.max) < min + extent))
            return false;
    }
    return true;
}

} // namespace

bool Graph::is_supplied(const Call *call, size_t dim, const Interval &range) const
{
    if (call->call_type == Call::Halide) {
        const Node &producer = nodes[numbers.at(call->name)];
        return producer.may_overrun[dim] ||
               (range.is_bounded() && may_range_over(producer, int(dim), range));
    }
    if (!range.is_bounded())
        return false;
    if (call->param.defined())
        return is_within(range, call->param, int(dim));
    return can_prove(range.min >= call->image.dim(int(dim)).min() &&
                     range.max <= call->image.dim(int(dim)).max());
}

bool Graph::may_range_over(const Node &node, int dim, const Interval &range) const
{
    if (!node.obstacle.empty() || node.is_output)
        return false;
    const std::string &var = node.function.args()[dim];
    Scope<Interval> scope;
    scope.push(var, range);
    for (int step : node.steps) {
        const std::vector<Expr> expressions = expressions_of(definition(steps[step]));
        const Survey survey(expressions);
        if (survey.may_fail)
            return false;
        for (const Call *call : survey.calls) {
            for (size_t at = 0; at < call->args.size() && call->name != node.function.name();
                 at++) {
                if (!expr_uses_var(call->args[at], var))
                    continue;
                const Expr arg = common_subexpression_elimination(call->args[at]);
                // An index that comes from data needs the same of a table wherever the point is.
                const Interval one = bounds_of_expr_in_scope(arg, Scope<Interval>(), value_bounds);
                if ((!one.is_bounded() || expr_uses_var(one.min, var) ||
                     expr_uses_var(one.max, var)) &&
                    !is_supplied(call, at, bounds_of_expr_in_scope(arg, scope, value_bounds)))
                    return false;
            }
        }
    }
    return true;
}

void Graph::find_overruns(Node &node) const
{
    for (int dim = 0; dim < node.function.dimensions(); dim++)
        node.may_overrun.push_back(may_range_over(node, dim, Interval::everything()));
}

void Graph::find_sweeps(Step &step) const
{
    const Function &function = nodes[step.node].function;
    const Definition &own = definition(step);
    // Halide narrows a loop by a condition.
    if (has_condition(own))
        return;
    std::vector<std::string> loops = function.args();
    loops.insert(loops.end(), step.rvars.begin(), step.rvars.end());
    const std::vector<Expr> expressions = expressions_of(own);
    for (const Call *call : Survey(expressions).calls) {
        if (call->call_type != Call::Halide || call->name == function.name())
            continue;
        for (int dim = 0; dim < int(call->args.size()); dim++) {
            const Expr &arg = call->args[dim];
            std::vector<int> used;
            for (int loop = 0; loop < int(loops.size()); loop++)
                if (expr_uses_var(arg, loops[loop]))
                    used.push_back(loop);
            // A Func that slides along one of two dimensions is not as long as the other says.
            if (used.empty() || (used.size() > 1 && used[1] < function.dimensions()) ||
                uses_data({arg}))
                continue;
            const Expr loop = Variable::make(Int(32), loops[used[0]]);
            for (int period : {1, 2, 3, 4, 8}) {
                const Expr advance = simplify(substitute(loops[used[0]], loop + period, arg) - arg);
                if (const auto *number = advance.as<IntImm>(); number && number->value > 0) {
                    step.sweeps.push_back(
                        {callee(call->name, function), dim, used[0], period, int(number->value)});
                    break;
                }
            }
        }
    }
}

void Graph::find_pitfalls()
{
    std::vector<bool> is_mirrored(nodes.size()), is_behind_edge(nodes.size());
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
        const Node &reader = nodes[step->node];
        for (const Read &read : step->reads) {
            Node &node = nodes[read.producer];
            bool mirrors = is_mirrored[step->node], divides = false;
            for (const Coordinate &at : read.at) {
                for (auto [loop, slope] : at.slopes) {
                    mirrors |= slope < 0 && size_t(loop) < reader.shape.size();
                    divides |= slope != std::floor(slope);
                }
            }
            is_mirrored[read.producer] = is_mirrored[read.producer] || mirrors;
            node.stays_at_root |=
                mirrors && divides && !node.is_input && !node.stays_inline && node.wraps < 0;
            node.stays_outside |= reader.stays_outside || (mirrors && divides);
            if (step->has_edge || is_behind_edge[step->node]) {
                is_behind_edge[read.producer] = true;
                node.never_slides =
                    std::count(node.may_overrun.begin(), node.may_overrun.end(), false);
            }
        }
    }
}

} // namespace ccgym
