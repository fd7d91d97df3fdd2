// A plan's two uses: scheduling the pipeline, and the C++ that does the same.
#include "clients/halide/plan.hpp"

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
    return call.method == Instruction::COMPUTE_AT || call.method == Instruction::STORE_AT;
}

void apply_one(const Graph &graph, const Instruction &call)
{
    const Step &step = graph.steps[call.step],
               &owner = graph.steps[names_a_site(call) ? call.number : call.step];
    Func func(graph.nodes[step.node].function);
    Stage stage = step.update < 0 ? Stage(func) : func.update(step.update);
    std::vector<VarOrRVar> loops;
    std::vector<Var> vars;
    for (const Loop &loop : call.loops) {
        loops.push_back(loop_in(graph, names_a_site(call) ? call.number : call.step, loop));
        vars.push_back(loops.back().var);
    }
    auto site = [&] { return LoopLevel(graph.nodes[owner.node].function, loops[0]); };
    switch (call.method) {
    case Instruction::SPLIT:
        stage.split(loops[0], loops[1], loops[2], call.number, call.tail);
        break;
    case Instruction::FUSE:
        stage.fuse(loops[0], loops[1], loops[2]);
        break;
    case Instruction::REORDER:
        stage.reorder(loops);
        break;
    case Instruction::VECTORIZE:
        stage.vectorize(loops[0]);
        break;
    case Instruction::UNROLL:
        stage.unroll(loops[0]);
        break;
    case Instruction::PARALLEL:
        stage.parallel(loops[0]);
        break;
    case Instruction::RFACTOR:
        stage.rfactor(loops[0].rvar, vars[1]).compute_root().update().parallel(vars[1]);
        break;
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
        stage.unscheduled();
        break;
    case Instruction::NEVER_PARTITION:
        never_partition(stage, loops);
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
    }
}

struct Printer {
    const Graph &graph;
    std::set<int> funcs = {};
    std::map<std::string, std::string> declarations = {};

    std::string func(int step)
    {
        funcs.insert(graph.steps[step].node);
        return graph.nodes[graph.steps[step].node].identifier;
    }

    std::string stage(int step)
    {
        int update = graph.steps[step].update;
        return func(step) + (update < 0 ? "" : ".update(" + std::to_string(update) + ")");
    }

    /// The user's loops are found by position, as their names may be made up anew in each run.
    std::string loop(int step, const Loop &which)
    {
        std::string name = which.name, index = std::to_string(which.index);
        std::string value = "\"" + own_name(which) + "\"";
        if (which.origin == Loop::DIMENSION) {
            name = "d" + index + func(step).substr(1);
            value = func(step) + ".args()[" + index + "]";
        } else if (which.origin == Loop::RVAR) {
            name =
                "r" + index + "_" + std::to_string(graph.steps[step].update) + func(step).substr(1);
            value = func(step) + ".function().update(" + std::to_string(graph.steps[step].update) +
                    ").schedule().rvars()[" + index + "].var";
        }
        bool is_rvar = which.origin == Loop::RVAR || which.origin == Loop::NEW_RVAR;
        declarations[name] = (is_rvar ? "RVar " : "Var ") + name + "(" + value + ");\n";
        return name;
    }

    std::string call(const Instruction &one)
    {
        static const char *const methods[] = {"split",         "fuse",         "reorder",
                                              "vectorize",     "unroll",       "parallel",
                                              "rfactor",       "compute_root", "compute_at",
                                              "store_at",      "store_in",     "reorder_storage",
                                              "align_storage", "unscheduled",  "never_partition"};
        std::ostringstream text;
        text << "\n    ." << methods[one.method] << "(";
        if (names_a_site(one)) {
            text << func(one.number) << ", " << loop(one.number, one.loops[0]) << ")";
            return text.str();
        }
        for (const Loop &each : one.loops)
            text << (&each == one.loops.data() ? "" : ", ") << loop(one.step, each);
        if (one.number)
            text << ", " << one.number;
        if (one.tail != TailStrategy::Auto)
            text << ", TailStrategy::" << one.tail;
        if (one.method == Instruction::STORE_ON_STACK)
            text << "MemoryType::Stack";
        if (one.method == Instruction::RFACTOR)
            text << ").compute_root().update().parallel(" << loop(one.step, one.loops[1]);
        text << ")";
        return text.str();
    }
};

} // namespace

void follow(const Graph &graph, const Plan &plan)
{
    for (const Instruction &call : plan)
        apply_one(graph, call);
}

std::string source_of(const Graph &graph, const Plan &plan)
{
    Printer printer{graph};
    std::string head, body;
    for (size_t i = 0; i < plan.size(); i++) {
        if (!i || plan[i - 1].step != plan[i].step)
            body += "\n" + printer.stage(plan[i].step);
        body += printer.call(plan[i]);
        if (i + 1 == plan.size() || plan[i + 1].step != plan[i].step)
            body += ";\n";
    }
    for (int node : printer.funcs)
        head += "Func " + graph.nodes[node].identifier + " = pipeline.get_func(" +
                std::to_string(node) + ");\n";
    for (const auto &[name, declaration] : printer.declarations)
        head += declaration;
    return head + body;
}

} // namespace ccgym
