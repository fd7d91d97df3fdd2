#include "clients/halide/measure/clocks.hpp"

namespace ccgym
{

ClockPass::ClockPass(const Graph &of, const Schedule &schedule, Clocks clocks,
                     std::map<std::string, int> stored)
    : graph(of), placement(of, schedule), nodes(std::move(stored))
{
    for (const Group &group : groups_of(graph, placement, clocks))
        heads.insert(group.head);
}

/// All that follows a root Func's start counts for it, until the next one starts.
Stmt ClockPass::visit(const ProducerConsumer *op)
{
    const auto found = nodes.find(op->name);
    if (!op->is_producer || found == nodes.end() || !heads.count(found->second))
        return IRMutator::visit(op);
    auto call = [](Type type, const char *name, const std::vector<Expr> &arguments) {
        return Call::make(type, name, arguments, Call::Extern);
    };
    const int node = found->second, outer = std::exchange(around, node);
    const Stmt body = IRMutator::visit(op);
    around = outer;
    if (placement.locations[node] == AT_ROOT || outer < 0)
        return Block::make(Evaluate::make(call(Int(32), "ccgym_enter", {node})), body);
    const std::string start = unique_name("ccgym_start");
    const Expr share = make_const(Float(64), is_parallel ? 1.0 / graph.machine.threads : 1.0);
    const Expr count =
        call(Int(32), "ccgym_count", {node, outer, Variable::make(Float(64), start), share});
    return LetStmt::make(start, call(Float(64), "ccgym_now", {}),
                         Block::make(body, Evaluate::make(count)));
}

Stmt ClockPass::visit(const For *op)
{
    const ScopedValue<bool> inside(is_parallel, is_parallel || op->is_parallel());
    return IRMutator::visit(op);
}

} // namespace ccgym
