// A plan's two uses: scheduling the pipeline, and the C++ that does the same.
#include "clients/halide/schedule/plan.hpp"

namespace ccgym
{
namespace
{

/// So that no loop of the user's has the same name.
std::string own_name(const Loop &loop)
{
    return std::string("ccgym_") + loop.name;
}

VarOrRVar loop_in(const Graph &graph, int number, const Loop &loop)
{
    const Step &step = graph.steps[number];
    switch (loop.origin) {
    case Loop::DIMENSION:
        return Var(graph.nodes[step.node].function.args()[loop.index]);
    case Loop::RVAR:
        return RVar(step.rvars[loop.index]);
    default:
        return {own_name(loop), loop.origin == Loop::NEW_RVAR};
    }
}

bool names_a_site(const Instruction &call)
{
    return call.method == Instruction::COMPUTE_AT || call.method == Instruction::STORE_AT ||
           call.method == Instruction::COMPUTE_WITH;
}

/// The Funcs that a plan has made: wrappers, and each step's partial results.
struct Made {
    const Graph &graph;
    std::map<int, Func> partials = {};
    std::map<int, Expr> conditions = {}; ///< of each step's specialization

    /// The Func that has the step's loops.
    Func holder(int step)
    {
        const Node &node = graph.node_of(step);
        if (partials.count(step))
            return partials.at(step);
        return node.wraps < 0 ? Func(node.function)
                              : Func(node.function).in(holder(node.consumers[0]));
    }
};

Expr factor_of(const Instruction &call, const Func &func)
{
    if (!call.unit)
        return call.number;
    Expr extent = func.output_buffers()[0].dim(call.loops[0].index).extent();
    return clamp(extent / call.unit, 1, call.number / call.unit) * call.unit;
}

/// After a Func's name, this is the variable in which Halide has the stride of the call's
/// dimension.
std::string stride_of(const Instruction &call)
{
    return ".stride." + std::to_string(call.loops[0].index);
}

Expr is_below(const Graph &graph, const Limits &limits)
{
    Expr any;
    for (auto [extent, least] : limits) {
        const Step &step = graph.steps[extent.step];
        const Expr size = step.update < 0
                              ? Func(graph.nodes[step.node].function)
                                    .output_buffers()[0]
                                    .dim(extent.index)
                                    .extent()
                              : graph.definition(step).schedule().rvars()[extent.index].extent;
        any = any.defined() ? any || size < least : size < least;
    }
    return any;
}

void apply_one(Made &made, const Instruction &call)
{
    const Graph &graph = made.graph;
    const Step &step = graph.steps[call.step];
    Func func = made.holder(call.step);
    // An extern Func has none.
    auto stage = [&] {
        Stage whole = step.update < 0
                          ? Stage(func)
                          : func.update(made.partials.count(call.step) ? 0 : step.update);
        Stage own = call.in_case < 0
                        ? whole
                        : whole.specialize(
                              graph.definition(step).specializations()[call.in_case].condition);
        return call.is_for_small ? own.specialize(made.conditions.at(call.step)) : own;
    };
    std::vector<VarOrRVar> loops;
    std::vector<Var> vars;
    for (const Loop &loop : call.loops) {
        loops.push_back(loop_in(graph, names_a_site(call) ? call.number : call.step, loop));
        vars.push_back(loops.back().var);
    }
    auto site = [&] { return LoopLevel(made.holder(call.number), loops[0]); };
    switch (call.method) {
    case Instruction::SPLIT:
        stage().split(loops[0], loops[1], loops[2], factor_of(call, func), call.tail);
        break;
    case Instruction::REORDER:
        stage().reorder(loops);
        break;
    case Instruction::VECTORIZE:
        stage().vectorize(loops[0]);
        break;
    case Instruction::UNROLL:
        stage().unroll(loops[0]);
        break;
    case Instruction::PARALLEL:
        stage().parallel(loops[0]);
        break;
    case Instruction::RFACTOR: {
        std::vector<std::pair<RVar, Var>> pairs;
        for (size_t i = 0; i < loops.size(); i += 2)
            pairs.emplace_back(loops[i].rvar, vars[i + 1]);
        made.partials[call.step] = stage().rfactor(pairs).compute_root();
        break;
    }
    case Instruction::COMPUTE_ROOT:
        func.compute_root();
        break;
    case Instruction::COMPUTE_AT:
        func.compute_at(site());
        break;
    case Instruction::STORE_AT:
        func.store_at(site());
        break;
    case Instruction::UNSCHEDULED:
        stage().unscheduled();
        break;
    case Instruction::NEVER_PARTITION:
        never_partition(stage(), loops);
        break;
    case Instruction::STORE_ON_STACK:
        func.store_in(MemoryType::Stack);
        break;
    case Instruction::REORDER_STORAGE:
        func.reorder_storage(vars);
        break;
    case Instruction::ALIGN_STORAGE:
        func.align_storage(vars[0], call.number);
        break;
    case Instruction::PAD_STORAGE:
        func.align_storage(
            vars[0], max(1, call.number / Variable::make(Int(32), func.name() + stride_of(call))));
        break;
    case Instruction::ALIGN_BOUNDS:
        func.align_bounds(vars[0], call.number);
        break;
    case Instruction::SPECIALIZE:
        stage();
        break;
    case Instruction::COMPUTE_WITH:
        func.compute_with(made.holder(call.number), loops[0]);
        break;
    case Instruction::PREFETCH:
        if (const Node &node = graph.nodes[call.fetched]; node.is_input)
            stage().prefetch(node.function.values()[0].as<Call>()->param, loops[0], loops[1],
                             call.number, PrefetchBoundStrategy::NonFaulting);
        else
            stage().prefetch(made.holder(node.steps[0]), loops[0], loops[1], call.number,
                             PrefetchBoundStrategy::NonFaulting);
        break;
    }
}

struct Printer {
    const Graph &graph;
    std::set<int> funcs = {};
    std::map<std::string, std::string> declarations = {};

    std::set<int> partials = {};

    std::string func(int step)
    {
        const Node &node = graph.node_of(step);
        funcs.insert(node.wraps < 0 ? graph.steps[step].node : node.wraps);
        return node.identifier;
    }

    /// The Func that has the step's loops.
    std::string holder(int step)
    {
        return partials.count(step)
                   ? "partial" + std::to_string(graph.steps[step].update) + func(step).substr(1)
                   : func(step);
    }

    /// What comes before the first of a step's calls.
    std::string opening(int step, bool has_partials)
    {
        const Node &node = graph.node_of(step);
        if (has_partials)
            partials.insert(step);
        if (node.wraps < 0)
            return (has_partials ? "Func " + holder(step) + " = " : "") + stage(step);
        return "Func " + func(step) + " = " + graph.nodes[node.wraps].identifier + ".in(" +
               holder(node.consumers[0]) + ");\n" + func(step);
    }

    std::string stage(int step)
    {
        int update = graph.steps[step].update;
        return func(step) + (update < 0 ? "" : ".update(" + std::to_string(update) + ")");
    }

    /// The call that picks one of the generator's specializations, if the instruction is for one.
    std::string picker(const Instruction &one)
    {
        return one.in_case < 0 ? ""
                               : ".specialize(" + func(one.step) +
                                     ".function().definition().specializations()[" +
                                     std::to_string(one.in_case) + "].condition)";
    }

    std::string rvar(int step, int index)
    {
        return func(step) + ".function().update(" + std::to_string(graph.steps[step].update) +
               ").schedule().rvars()[" + std::to_string(index) + "]";
    }

    std::string output_extent(int step, int dim)
    {
        return func(step) + ".output_buffers()[0].dim(" + std::to_string(dim) + ").extent()";
    }

    std::string condition(const Instruction &one)
    {
        const int update = graph.steps[one.number].update;
        std::string name = "is_small" + (update < 0 ? "" : std::to_string(update)) +
                           func(one.number).substr(1),
                    value;
        for (auto [extent, least] : one.limits)
            value += (value.empty() ? " =\n    " : " ||\n    ") +
                     (graph.steps[extent.step].update < 0
                          ? output_extent(extent.step, extent.index)
                          : rvar(extent.step, extent.index) + ".extent") +
                     " < " + std::to_string(least);
        declarations[name] = "Halide::Expr " + name + value + ";\n";
        return name;
    }

    /// The user's loops are found by position, as their names may be made up anew in each run.
    std::string loop(int step, const Loop &which)
    {
        std::string name = which.name, index = std::to_string(which.index);
        std::string value = "\"" + own_name(which) + "\"";
        if (which.origin == Loop::DIMENSION) {
            if (int producer = graph.node_of(step).wraps; producer >= 0)
                step = graph.nodes[producer].steps[0];
            name = "d" + index + func(step).substr(1);
            value = func(step) + ".args()[" + index + "]";
        } else if (which.origin == Loop::RVAR) {
            name =
                "r" + index + "_" + std::to_string(graph.steps[step].update) + func(step).substr(1);
            value = rvar(step, which.index) + ".var";
        }
        bool is_rvar = which.origin == Loop::RVAR || which.origin == Loop::NEW_RVAR;
        declarations[name] = (is_rvar ? "RVar " : "Var ") + name + "(" + value + ");\n";
        return name;
    }

    std::string call(const Instruction &one)
    {
        static const char *const methods[] = {
            "split",           "reorder",       "vectorize",   "unroll",          "parallel",
            "rfactor",         "compute_root",  "compute_at",  "store_at",        "store_in",
            "reorder_storage", "align_storage", "unscheduled", "never_partition", "align_bounds",
            "specialize",      "compute_with",  "prefetch",    "align_storage"};
        std::ostringstream text;
        text << "\n    ." << methods[one.method] << "(";
        if (one.method == Instruction::SPECIALIZE)
            return text.str() + condition(one) + ")";
        if (names_a_site(one)) {
            text << holder(one.number) << ", " << loop(one.number, one.loops[0]) << ")";
            return text.str();
        }
        if (one.method == Instruction::RFACTOR) {
            for (size_t i = 0; i < one.loops.size(); i += 2)
                text << (i ? ", {" : "{{") << loop(one.step, one.loops[i]) << ", "
                     << loop(one.step, one.loops[i + 1]) << "}";
            text << "});\n" << holder(one.step) << ".compute_root().update()";
            return text.str();
        }
        if (one.method == Instruction::PREFETCH)
            text << func(graph.nodes[one.fetched].steps[0])
                 << (graph.nodes[one.fetched].is_input
                         ? ".value().as<Halide::Internal::Call>()->param, "
                         : ", ");
        for (const Loop &each : one.loops)
            text << (&each == one.loops.data() ? "" : ", ") << loop(one.step, each);
        if (one.unit)
            text << ", clamp(" << output_extent(one.step, one.loops[0].index) << " / " << one.unit
                 << ", 1, " << one.number / one.unit << ") * " << one.unit;
        else if (one.method == Instruction::PAD_STORAGE)
            text << ", max(1, " << one.number
                 << " / Halide::Internal::Variable::make(Halide::Int(32), " << func(one.step)
                 << ".name() + \"" << stride_of(one) << "\"))";
        else if (one.number)
            text << ", " << one.number;
        if (one.tail != TailStrategy::Auto)
            text << ", TailStrategy::" << one.tail;
        if (one.method == Instruction::PREFETCH)
            text << ", Halide::PrefetchBoundStrategy::NonFaulting";
        if (one.method == Instruction::STORE_ON_STACK)
            text << "MemoryType::Stack";
        text << ")";
        return text.str();
    }
};

} // namespace

std::map<std::string, int> follow(const Graph &graph, const Plan &plan)
{
    Made made{graph};
    std::map<std::string, int> stored;
    for (size_t number = 0; number < graph.nodes.size(); number++)
        if (graph.nodes[number].is_output || !graph.nodes[number].obstacle.empty())
            stored[graph.nodes[number].function.name()] = int(number);
    // This comes first, as partial results change a step's RVars.
    for (const Instruction &call : plan)
        if (call.method == Instruction::SPECIALIZE)
            made.conditions[call.step] = is_below(graph, call.limits);
    for (const Instruction &call : plan) {
        apply_one(made, call);
        if (call.method == Instruction::COMPUTE_ROOT || call.method == Instruction::COMPUTE_AT ||
            call.method == Instruction::RFACTOR)
            stored[made.holder(call.step).name()] = graph.steps[call.step].node;
    }
    return stored;
}

std::string source_of(const Graph &graph, const Plan &plan)
{
    Printer printer{graph};
    std::string head, body;
    for (size_t i = 0; i < plan.size(); i++) {
        if (!i || plan[i - 1].step != plan[i].step)
            body += "\n" +
                    printer.opening(plan[i].step,
                                    std::any_of(plan.begin(), plan.end(),
                                                [&](const Instruction &call) {
                                                    return call.step == plan[i].step &&
                                                           call.method == Instruction::RFACTOR;
                                                })) +
                    printer.picker(plan[i]);
        else if ((plan[i - 1].is_for_small && !plan[i].is_for_small) ||
                 plan[i - 1].in_case != plan[i].in_case)
            body += ";\n" + printer.stage(plan[i].step) + printer.picker(plan[i]);
        body += printer.call(plan[i]);
        if (i + 1 == plan.size() || plan[i + 1].step != plan[i].step)
            body += ";\n";
    }
    for (int node : printer.funcs)
        head += "Func " + graph.nodes[node].identifier + " = pipeline.get_func(" +
                std::to_string(graph.nodes[node].index) + ");\n";
    for (const auto &[name, declaration] : printer.declarations)
        head += declaration;
    return head + body;
}

} // namespace ccgym
