// How each stage reads its producers and how much it computes, in numbers. The cost model asks
// thousands of times a second, which is too often for Halide's symbolic bounds.
#include "clients/halide/pipeline/graph.hpp"
#include "clients/halide/pipeline/survey.hpp"

namespace ccgym
{
namespace
{

constexpr int longest_period = 4;

/// A loop, and the two places in it at which a coordinate is evaluated.
struct Probe {
    std::string name;
    int near, far;
};

Probe probe_for(const std::string &name, Span span)
{
    constexpr int round = 48; // which the usual divisors divide
    if (span.extent < 4 * round)
        return {name, span.min,
                span.min + std::max(1, span.extent > 16 ? span.extent / 16 * 8 : span.extent - 1)};
    int near = (span.min + std::min(span.extent / 2, 1 << 16)) / round * round;
    return {name, near, near + round};
}

/// Nothing if it has no bounds.
std::optional<std::pair<float, float>> range_of(Expr expr, const std::vector<Probe> &probes,
                                                int moved, const FuncValueBounds &values)
{
    for (size_t i = 0; i < probes.size(); i++)
        expr = graph_substitute(probes[i].name, int(i) == moved ? probes[i].far : probes[i].near,
                                expr);
    Interval bounds =
        bounds_of_expr_in_scope(common_subexpression_elimination(expr), Scope<Interval>(), values);
    constexpr int64_t none = INT64_MIN;
    int64_t low = bounds.is_bounded() ? estimated(bounds.min, none) : none;
    int64_t high = bounds.is_bounded() ? estimated(bounds.max, none) : none;
    if (low == none || high == none)
        return std::nullopt;
    return std::pair(float(low), float(high));
}

Coordinate coordinate_of(const Expr &expr, const std::vector<Probe> &probes, Span whole,
                         const FuncValueBounds &values)
{
    Coordinate at{{}, float(whole.min), float(whole.min + whole.extent - 1), uses_data({expr})};
    const Survey survey({expr});
    at.is_clamped = survey.has_clamp && !survey.has_edge;
    auto near = range_of(expr, probes, -1, values);
    if (!near)
        return at;
    std::tie(at.low, at.high) = *near;
    for (size_t i = 0; i < probes.size(); i++) {
        auto far =
            expr_uses_var(expr, probes[i].name) ? range_of(expr, probes, int(i), values) : near;
        float slope = far ? (far->first - near->first) / float(probes[i].far - probes[i].near) : 0;
        if (slope != 0)
            at.slopes.emplace_back(int(i), slope);
        at.low -= slope * float(probes[i].near);
        at.high -= slope * float(probes[i].near);
    }
    return at;
}

/// Fails unless the two differ only by offsets.
bool merge(Read &into, const Read &read)
{
    auto is_parallel = [](const Coordinate &a, const Coordinate &b) {
        return a.slopes == b.slopes && a.is_computed == b.is_computed &&
               a.is_clamped == b.is_clamped;
    };
    if (into.producer != read.producer ||
        !std::equal(into.at.begin(), into.at.end(), read.at.begin(), is_parallel))
        return false;
    for (size_t i = 0; i < read.at.size(); i++) {
        into.at[i].low = std::min(into.at[i].low, read.at[i].low);
        into.at[i].high = std::max(into.at[i].high, read.at[i].high);
    }
    into.count++;
    return true;
}

/// Counts the instructions that change from point to point, apart from plain addressing. It also
/// notes what is divided by a small number.
struct Accountant : IRGraphVisitor {
    Work work;
    std::vector<std::pair<Expr, int>> divisions;

    void add(const Expr &expr)
    {
        include(expr);
    }

  private:
    using IRGraphVisitor::include;
    using IRGraphVisitor::visit;

    void include(const Expr &expr) override
    {
        auto [known, is_new] = varies.try_emplace({expr.get(), is_address}, false);
        if (is_new) {
            bool outer = std::exchange(is_varying, false);
            expr.accept(this);
            known->second = std::exchange(is_varying, outer);
            if (known->second && !is_address)
                charge(expr);
        }
        is_varying |= known->second;
    }
    void visit(const Variable *variable) override
    {
        is_varying |= !variable->param.defined();
    }
    void visit(const Call *call) override
    {
        const bool reads = call->call_type == Call::Halide || call->call_type == Call::Image;
        for (const Expr &arg : call->args) {
            bool outer = std::exchange(is_address, is_address || (reads && !uses_data({arg})));
            include(arg);
            is_address = outer;
        }
    }
    void visit(const Div *op) override
    {
        note_division(op->a, op->b);
    }
    void visit(const Mod *op) override
    {
        note_division(op->a, op->b);
    }

    void note_division(const Expr &a, const Expr &b)
    {
        include(a);
        include(b);
        const auto *divisor = b.as<IntImm>();
        if (divisor && divisor->value > 1 && divisor->value <= longest_period && !uses_data({a}))
            divisions.emplace_back(a, int(divisor->value));
    }

    void charge_division(const Expr &divisor)
    {
        int64_t value = is_const(divisor) ? estimated(divisor, 3) : 0;
        if (divisor.type().is_float())
            weight = is_const(divisor) ? 1 : 8;
        else if (value)
            weight = value & (value - 1) ? 4 : 1;
        else
            work.scalar += 20;
    }

    void charge_call(const Call *call)
    {
        static const std::map<std::string, float> weights = {
            {"sqrt", 10}, {"exp", 20},  {"log", 20}, {"pow", 50},   {"floor", 1}, {"ceil", 1},
            {"round", 1}, {"trunc", 1}, {"lerp", 3}, {"likely", 0}, {"fast", 2}};
        auto known = weights.find(call->name.substr(0, call->name.find('_')));
        if (call->call_type == Call::Halide || call->call_type == Call::Image)
            weight = 0;
        else if (known != weights.end())
            weight = known->second;
        else if (call->is_intrinsic())
            weight = 1.5;
        else
            work.scalar += 40;
    }

    void charge(const Expr &expr)
    {
        int bits = expr.type().is_bool() ? 16 : expr.type().bits();
        weight = 1;
        const auto *sum = expr.as<Add>();
        if (expr.as<Variable>() ||
            (sum && expr.type().is_float() && (sum->a.as<Mul>() || sum->b.as<Mul>())))
            weight = 0; // Such a sum is fused with its product.
        else if (const auto *call = expr.as<Call>())
            charge_call(call);
        else if (const auto *quotient = expr.as<Div>())
            charge_division(quotient->b);
        else if (const auto *remainder = expr.as<Mod>())
            charge_division(remainder->b);
        else if (const auto *conversion = expr.as<Cast>())
            bits = std::max(bits, conversion->value.type().bits());
        work.count += weight;
        work.width += weight * float(bits) / 32;
    }

    std::map<std::pair<const IRNode *, bool>, bool> varies;
    bool is_varying = false, is_address = false;
    float weight = 0;
};

} // namespace

void Graph::find_reads(Step &step)
{
    const Node &node = nodes[step.node];
    const Definition &own = definition(step);
    std::vector<Probe> probes;
    probes.reserve(node.shape.size() + step.rvars.size());
    for (size_t dim = 0; dim < node.shape.size(); dim++)
        probes.push_back(probe_for(node.function.args()[dim], node.shape[dim]));
    for (size_t i = 0; i < step.rvars.size(); i++) {
        // The model counts an RVar from 0.
        int first = int(estimated(own.schedule().rvars()[i].min, 0));
        probes.push_back(probe_for(step.rvars[i], {first, step.rvar_extents[i]}));
    }

    const std::vector<Expr> expressions = expressions_of(own);
    std::set<Expr, IRDeepCompare> seen;
    for (const Call *call : Survey(expressions).calls) {
        if (call->call_type != Call::Halide || call->name == node.function.name() ||
            !seen.insert(common_subexpression_elimination(call)).second)
            continue;
        Read read{callee(call->name, node.function), 1, {}, Survey(call->args).has_edge};
        for (size_t dim = 0; dim < call->args.size(); dim++) {
            Coordinate at = coordinate_of(call->args[dim], probes, nodes[read.producer].shape[dim],
                                          value_bounds);
            for (auto [loop, slope] : at.slopes) {
                int rvar = loop - int(node.shape.size());
                float shift =
                    rvar < 0 ? 0 : slope * float(estimated(own.schedule().rvars()[rvar].min, 0));
                at.low += shift;
                at.high += shift;
            }
            read.at.push_back(at);
        }
        if (std::none_of(step.reads.begin(), step.reads.end(),
                         [&](Read &earlier) { return merge(earlier, read); }))
            step.reads.push_back(read);
    }

    Accountant accountant;
    for (const Expr &expr : expressions)
        accountant.add(expr);
    step.work = accountant.work;
    std::vector<int> &periods = nodes[step.node].periods;
    periods.resize(node.shape.size(), 1);
    for (size_t dim = 0; dim < periods.size(); dim++)
        for (const auto &[dividend, divisor] : accountant.divisions)
            if (expr_uses_var(dividend, node.function.args()[dim]))
                periods[dim] = std::max(periods[dim], divisor);
}

bool Graph::aligning_needs_more(const Node &node, size_t dim, int start) const
{
    const int period = node.periods[dim];
    Shape aligned = node.shape, ragged = node.shape;
    aligned[dim] = {start, 4 * period};
    ragged[dim] = {start + period - 1, 2 * period + 2};
    NamedShapes least = required({{node.function.name(), ragged}});
    for (const auto &[name, shape] : required({{node.function.name(), aligned}})) {
        const Node *other = numbers.count(name) ? &nodes[numbers.at(name)] : nullptr;
        if ((!other || other->is_output || !other->obstacle.empty()) && other != &node &&
            points_in(shape) > points_in(least[name]))
            return true;
    }
    return false;
}

void Graph::find_periods(Node &node)
{
    node.periods.resize(node.shape.size(), 1);
    for (const Read &read : steps[node.steps[0]].reads)
        for (size_t at = 0; at < read.at.size(); at++)
            for (auto [dim, slope] : read.at[at].slopes)
                if (slope == 1)
                    node.periods[dim] =
                        std::max(node.periods[dim], nodes[read.producer].periods[at]);

    for (size_t dim = 0; dim < node.shape.size(); dim++) {
        int &period = node.periods[dim];
        if (!node.is_pure || node.is_output || node.stays_inline ||
            node.shape[dim].extent < 8 * period || !node.function.schedule().bounds().empty())
            period = 1;
        // A later division can hide the difference at some places, and an RDom on one side.
        for (int place : {2, 3, 4, 5, 6, 7, 8, 9, 1 << 16, -(1 << 16)})
            if (period > 1 && !node.may_overrun[dim] &&
                aligning_needs_more(node, dim, (node.shape[dim].min / period + place) * period))
                period = 1;
    }
}

/// Halide overestimates what a tile needs of an input if an aligned Func is read at x / 2 or -x.
void Graph::drop_upsampled_periods()
{
    std::set<std::pair<int, int>> upsampled;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step)
        for (const Read &read : step->reads)
            for (size_t dim = 0; dim < read.at.size(); dim++)
                for (auto [loop, slope] : read.at[dim].slopes)
                    if (slope < 1 || upsampled.count({step->node, loop}))
                        upsampled.emplace(read.producer, dim);
    for (auto [node, dim] : upsampled)
        if (!nodes[node].may_overrun[dim])
            nodes[node].periods[dim] = 1;
}

} // namespace ccgym
