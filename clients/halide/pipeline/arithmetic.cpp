// Which orders of a reduction give the same result, and which values rounding can change.
#include "clients/halide/pipeline/graph.hpp"
#include "clients/halide/pipeline/survey.hpp"

namespace ccgym
{
namespace
{

bool reads_itself(const Expr &value, const Function &function)
{
    const Survey survey({value});
    return std::any_of(survey.calls.begin(), survey.calls.end(),
                       [&](const Call *call) { return call->name == function.name(); });
}

/// Whether one value of a tuple is combined by what another holds, as the index of an argmax is.
bool is_entangled(const AssociativeOp &proof)
{
    for (size_t i = 0; i < proof.size(); i++)
        for (size_t other = 0; other < proof.size(); other++)
            if (other != i && (expr_uses_var(proof.pattern.ops[i], proof.xs[other].var) ||
                               expr_uses_var(proof.pattern.ops[i], proof.ys[other].var)))
                return true;
    return false;
}

/// Whether the compiler is free to round this operation in more than one way.
bool may_round(const Expr &expr)
{
    static const std::set<std::string> exact = {
        "abs",   "ceil",    "floor",       "if",         "likely", "mux",   "neg",   "inf",
        "round", "require", "reinterpret", "saturating", "trunc",  "undef", "strict"};
    auto is_float = [](const Expr &each) { return each.type().is_float(); };
    if (const auto *call = expr.as<Call>())
        return call->call_type != Call::Halide && call->call_type != Call::Image &&
               (is_float(expr) || std::any_of(call->args.begin(), call->args.end(), is_float)) &&
               !exact.count(call->name.substr(0, call->name.find('_')));
    if (const auto *conversion = expr.as<Cast>())
        return is_float(expr) && is_float(conversion->value) &&
               expr.type().bits() < conversion->value.type().bits();
    return is_float(expr) &&
           (expr.as<Add>() || expr.as<Sub>() || expr.as<Mul>() || expr.as<Div>() || expr.as<Mod>());
}

struct RoundingTracer : IRGraphVisitor {
    explicit RoundingTracer(std::function<Rounding(const Call *)> of) : of_func(std::move(of))
    {
    }

    Rounding of(const Expr &expr)
    {
        found = EXACT;
        include(expr);
        return found;
    }

  private:
    using IRGraphVisitor::include;
    using IRGraphVisitor::visit;

    void include(const Expr &expr) override
    {
        auto [known, is_new] = seen.try_emplace({expr.get(), is_in_strict}, EXACT);
        if (is_new) {
            const Rounding outer = std::exchange(found, EXACT);
            expr.accept(this);
            if (found && expr.type().is_bool())
                found = PICKS;
            else if (!found && !is_in_strict && may_round(expr))
                found = ROUNDS;
            known->second = std::exchange(found, outer);
        }
        found = std::max(found, known->second);
    }
    void visit(const Call *call) override
    {
        const bool outer =
            std::exchange(is_in_strict, is_in_strict || call->name == "strict_float");
        IRGraphVisitor::visit(call);
        is_in_strict = outer;
        if (found && (call->call_type == Call::Halide || call->call_type == Call::Image))
            found = PICKS;
        else if (call->call_type == Call::Halide)
            found = of_func(call);
    }

    std::function<Rounding(const Call *)> of_func;
    std::map<std::pair<const IRNode *, bool>, Rounding> seen;
    Rounding found = EXACT;
    bool is_in_strict = false;
};

} // namespace

void Graph::find_orders(Step &step) const
{
    const Function &function = nodes[step.node].function;
    const Definition &own = definition(step);
    if (step.update < 0 || !step.pure_dims.empty() || step.rvars.empty() || step.keeps_terms_whole)
        return;
    // Halide applies strict_float only after the autoscheduler has run.
    const bool is_strict =
        target.has_feature(Target::StrictFloat) || Survey(own.values()).has_strict_float;
    for (const Expr &value : own.values())
        // Halide also calls a plain overwrite associative, but its partial results do not merge.
        if ((is_strict && value.type().is_float()) || !reads_itself(value, function))
            return;
    const AssociativeOp proof = prove_associativity(function.name(), own.args(), own.values());
    if (!proof.associative())
        return;
    // Halide calls an argmax commutative, but on a tie the order picks the index. Nor has it an
    // index for a partial result that a condition leaves without terms.
    step.is_associative = !is_entangled(proof) || !has_condition(own);
    step.may_vectorize_terms = !is_entangled(proof) && proof.commutative() &&
                               std::all_of(own.args().begin(), own.args().end(),
                                           [](const Expr &arg) { return is_const(arg); });
}

void Graph::find_rounding(Node &node)
{
    node.rounding.assign(node.function.outputs(), EXACT);
    if (target.has_feature(Target::StrictFloat))
        return;
    // Nothing is known of what an extern stage does with a rounded number.
    if (node.function.has_extern_definition())
        for (auto [producer, count] : steps[node.steps[0]].calls)
            for (Rounding rounding : nodes[producer].rounding)
                if (rounding)
                    node.rounding.assign(node.rounding.size(), PICKS);
    // An update reads what it wrote, so this goes on until nothing changes.
    for (std::vector<Rounding> before; before != node.rounding;) {
        before = node.rounding;
        for (int step : node.steps) {
            RoundingTracer tracer([&](const Call *call) {
                return nodes[numbers.at(call->name)].rounding[call->value_index];
            });
            const std::vector<Expr> expressions = expressions_of(definition(steps[step]));
            for (size_t i = 0; i < expressions.size(); i++) {
                const Rounding rounding = tracer.of(expressions[i]);
                if (i < before.size())
                    node.rounding[i] = std::max(node.rounding[i], rounding);
                else if (rounding)
                    node.rounding.assign(before.size(), PICKS);
            }
        }
    }
}

} // namespace ccgym
