// What a definition's expressions hold.
#pragma once

#include "clients/halide/support/shim.hpp"

#include <fnmatch.h>

namespace ccgym
{

/// Up to Halide 20 one call encloses a strict expression. From 21 each operation is a call.
inline bool is_strict(const Call *call)
{
    return call->is_intrinsic() && starts_with(call->name, "strict_");
}

struct Survey : IRGraphVisitor {
    explicit Survey(const std::vector<Expr> &expressions)
    {
        for (const Expr &expr : expressions)
            Survey::include(expr);
    }

    std::vector<const Call *> calls; ///< to Funcs and buffers
    std::set<const IRNode *> nodes;
    bool has_edge = false, has_clamp = false, has_branch = false, has_strict_float = false;
    bool may_fail = false; ///< it has a requirement or a promise, or calls the user's own code

  private:
    using IRGraphVisitor::include;
    using IRGraphVisitor::visit;

    void include(const Expr &expr) override
    {
        if (!is_const(expr) && !expr.as<Variable>() && !expr.type().is_handle())
            nodes.insert(expr.get());
        has_branch |= expr.as<Select>() != nullptr;
        has_clamp |= expr.as<Min>() || expr.as<Max>();
        IRGraphVisitor::include(expr);
    }
    void visit(const Call *call) override
    {
        if (call->call_type == Call::Halide || call->call_type == Call::Image)
            calls.push_back(call);
        has_edge |= call->is_intrinsic(Call::likely);
        has_branch |= call->is_intrinsic(Call::mux);
        has_strict_float |= is_strict(call);
        may_fail |= call->is_intrinsic(Call::require) ||
                    call->is_intrinsic(Call::unsafe_promise_clamped) ||
                    (call->is_extern() && fnmatch("*_f[136][624]", call->name.c_str(), 0) != 0);
        IRGraphVisitor::visit(call);
    }
};

/// Whether its value depends on what some Func or buffer holds.
inline bool uses_data(const std::vector<Expr> &expressions)
{
    return !Survey(expressions).calls.empty();
}

/// Whether it has a `where`.
inline bool has_condition(const Definition &definition)
{
    return definition.defined() && definition.predicate().defined() &&
           !is_const(definition.predicate());
}

/// The values, then the place that they go to, then the condition.
inline std::vector<Expr> expressions_of(const Definition &definition)
{
    std::vector<Expr> all;
    if (!definition.defined())
        return all;
    for (const std::vector<Expr> *part : {&definition.values(), &definition.args()})
        for (const Expr &expr : *part)
            all.push_back(substitute_in_all_lets(expr));
    if (definition.predicate().defined())
        all.push_back(definition.predicate());
    return all;
}

} // namespace ccgym
