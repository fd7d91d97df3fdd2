#include "clients/halide/pipeline/inlining.hpp"

#include "clients/halide/pipeline/survey.hpp"

namespace ccgym
{
namespace
{

/// How an inlined Func is read. Reads that differ in any of these are not covered by one box.
struct Reading {
    int value = -1; ///< of its tuple, or -1 for all
    /// For each coordinate, a modulus and a remainder: it is a constant, is odd or even, or is any.
    std::vector<std::pair<int64_t, int64_t>> alignment = {};
    /// The alignment or a `where` rules it out. Halide then needs nothing of a buffer, but still
    /// computes what it would read of a stored Func.
    bool is_dead = false;

    bool operator<(const Reading &other) const
    {
        return std::tie(value, alignment, is_dead) <
               std::tie(other.value, other.alignment, other.is_dead);
    }
};

/// What is left of an expression once it is inlined at coordinates with this alignment.
Expr pruned(Expr expr, const Scope<ModulusRemainder> &known)
{
    for (auto var = known.cbegin(); var != known.cend(); ++var)
        if (!var.value().modulus)
            expr = substitute(var.name(), int(var.value().remainder), expr);
    return simplify(expr, true, Scope<Interval>(), known);
}

Reading use_by(const Call *call, const Scope<ModulusRemainder> &known, bool is_dead)
{
    Reading use{call->value_index, {}, is_dead};
    for (const Expr &arg : call->args) {
        const ModulusRemainder own =
            modulus_remainder(pruned(common_subexpression_elimination(arg), known), known);
        const int64_t modulus = own.modulus ? 2 - own.modulus % 2 : 0;
        use.alignment.emplace_back(modulus, modulus ? own.remainder % modulus : own.remainder);
    }
    return use;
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

/// What is needed for one path can hide in what another needs, so the outputs are also put far to
/// each corner.
std::vector<NamedShapes> placings_of(const NamedShapes &outputs)
{
    std::vector<NamedShapes> all;
    constexpr int far = 100000;
    for (auto shifts : {std::array{0, 0}, {far, far}, {far, -far}, {-far, far}, {-far, -far}})
        for (auto &[name, shape] : all.emplace_back(outputs))
            for (size_t dim = 0; dim < shape.size(); dim++)
                shape[dim].min += shape[dim].extent > 8 ? shifts[dim % 2] : 0;
    return all;
}

/// Works out what Halide needs of each Func and buffer if some Funcs are inlined.
struct Needs {
    Needs(const Graph &of, const NamedShapes &outputs, const std::set<std::string> &names)
        : graph(of), inlined(names), shapes(outputs)
    {
        for (auto step = graph.steps.rbegin(); step != graph.steps.rend(); ++step) {
            const Node &node = graph.nodes[step->node];
            const std::string &name = node.function.name();
            if (node.wraps >= 0 || !graph.definition(*step).defined())
                continue;
            if (!inlined.count(name) && shapes.count(name))
                uses[name] = {{Reading(), shapes[name]}};
            for (const auto &[use, shape] : uses[name])
                add_step(node, graph.definition(*step), use, shape);
        }
    }

    /// Whether it has more of anything that is not behind a boundary condition.
    bool exceeds(const NamedShapes &least) const
    {
        for (const auto &[name, shape] : shapes) {
            const auto number = graph.numbers.find(name);
            for (size_t dim = 0; dim < shape.size(); dim++)
                if ((number == graph.numbers.end() ||
                     !graph.nodes[number->second].may_overrun[dim]) &&
                    (!least.count(name) || shape[dim].extent > least.at(name)[dim].extent))
                    return true;
        }
        return false;
    }

    const Graph &graph;
    const std::set<std::string> &inlined;
    NamedShapes shapes;

  private:
    void add_step(const Node &node, const Definition &own, const Reading &use, Shape shape)
    {
        for (size_t dim = 0; dim < shape.size(); dim++)
            shape[dim] = node.may_overrun[dim] ? Span{0, 1} : shape[dim];
        const Scope<Interval> scope = loops_over(shape, node.function, own);
        Scope<ModulusRemainder> known;
        for (size_t dim = 0; dim < use.alignment.size(); dim++)
            known.push(node.function.args()[dim],
                       {use.alignment[dim].first, use.alignment[dim].second});
        std::vector<Expr> expressions = own.values();
        expressions.insert(expressions.end(), own.args().begin(), own.args().end());
        if (use.value >= 0)
            expressions = {own.values()[use.value]};
        for (const Expr &expr : expressions) {
            add_reads(expr, const_true(), scope, known, true);
            add_reads(use.value >= 0 ? pruned(expr, known) : expr,
                      has_condition(own) ? own.predicate() : const_true(), scope, known,
                      use.is_dead);
        }
    }

    void add_reads(const Expr &expr, const Expr &condition, const Scope<Interval> &scope,
                   const Scope<ModulusRemainder> &known, bool is_dead)
    {
        const Expr whole = substitute_in_all_lets(expr);
        for (const Call *call : Survey({whole}).calls) {
            const Stmt read = IfThenElse::make(
                simplify(condition), Evaluate::make(common_subexpression_elimination(call)));
            const Box box = boxes_required(read, scope, graph.value_bounds)[call->name];
            if (box.size() != call->args.size())
                continue;
            const bool is_inlined = inlined.count(call->name);
            if (is_inlined)
                widen(uses[call->name][use_by(call, known, is_dead)], box);
            if (!is_dead || (call->call_type == Call::Halide && !is_inlined))
                widen(shapes[call->name], box);
        }
    }

    std::map<std::string, std::map<Reading, Shape>> uses;
};

bool has_bounds(const Node &node)
{
    return std::count(node.may_overrun.begin(), node.may_overrun.end(), false);
}

bool can_be_inlined(const Node &node)
{
    return node.is_pure && !node.is_output && node.obstacle.empty();
}

/// A clamp hides at most placings what is needed too much, but passes it on at others.
void add_behind_clamps(const Graph &graph, std::set<std::string> &inlined)
{
    std::vector<bool> is_behind(graph.nodes.size());
    for (auto step = graph.steps.rbegin(); step != graph.steps.rend(); ++step) {
        const Node &node = graph.nodes[step->node];
        if (is_behind[step->node] && can_be_inlined(node) && has_bounds(node))
            inlined.insert(node.function.name());
        if (!inlined.count(node.function.name()))
            continue;
        bool hides = is_behind[step->node];
        const std::vector<Expr> expressions = expressions_of(graph.definition(*step));
        for (const Call *call : Survey(expressions).calls)
            hides |= Survey(call->args).has_clamp;
        for (auto [producer, count] : step->calls)
            is_behind[producer] = is_behind[producer] || hides;
    }
}

} // namespace

std::set<std::string> must_be_inlined(const Graph &graph, const NamedShapes &outputs)
{
    std::set<std::string> inlined;
    bool has_suspect = std::any_of(graph.steps.begin(), graph.steps.end(), [&](const Step &step) {
        return has_condition(graph.definition(step));
    });
    for (const Node &node : graph.nodes) {
        if (!can_be_inlined(node))
            continue;
        inlined.insert(node.function.name());
        has_suspect |= has_bounds(node) && may_need_less(node.function);
    }
    if (!has_suspect)
        return {};
    std::vector<std::pair<NamedShapes, NamedShapes>> least;
    for (const NamedShapes &placing : placings_of(outputs))
        least.emplace_back(placing, Needs(graph, placing, inlined).shapes);
    auto is_enough = [&](const std::set<std::string> &names) {
        return std::none_of(least.begin(), least.end(), [&](const auto &each) {
            return Needs(graph, each.first, names).exceeds(each.second);
        });
    };
    if (is_enough({}))
        return {};
    for (const Node &node : graph.nodes)
        if (node.wraps < 0 && inlined.erase(node.function.name()) && !is_enough(inlined))
            inlined.insert(node.function.name());
    add_behind_clamps(graph, inlined);
    return inlined;
}

} // namespace ccgym
