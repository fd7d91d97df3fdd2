#include "clients/halide/pipeline/graph.hpp"

#include "clients/halide/pipeline/survey.hpp"

namespace ccgym
{
namespace
{

std::string identifier_for(const std::string &name, std::set<std::string> &taken)
{
    std::string word = "f_" + name.substr(0, name.find('$'));
    for (char &letter : word)
        letter = std::isalnum(static_cast<unsigned char>(letter)) ? letter : '_';
    std::string unique = word;
    for (int copy = 2; !taken.insert(unique).second; copy++)
        unique = word + "_" + std::to_string(copy);
    return unique;
}

std::string obstacle_in(const Function &function, bool is_output)
{
    if (function.has_extern_definition())
        return "it is an extern stage";
    // An output's own cases each get its loops. Any other Func that has some is scheduled already.
    std::vector<Definition> definitions = function.updates();
    for (const Specialization &branch : function.definition().specializations()) {
        if (!is_output || !branch.failure_message.empty())
            return "it has specializations";
        definitions.push_back(branch.definition);
    }
    for (const Definition &definition : definitions)
        if (!definition.specializations().empty())
            return "it has specializations";
    definitions.push_back(function.definition());
    LoopLevel level;
    level.set(function.schedule().compute_level());
    bool is_scheduled = !is_output && !level.lock().is_inlined();
    for (const Definition &definition : definitions) {
        is_scheduled |= !definition.schedule().splits().empty();
        for (const Dim &dim : definition.schedule().dims())
            is_scheduled |= dim.for_type != ForType::Serial;
    }
    return is_scheduled ? "the generator schedules it" : "";
}

bool is_transposed(const Call *call, const Function &caller)
{
    if (call->args.size() < 2 || caller.args().empty() || uses_data(call->args))
        return false;
    return !expr_uses_var(call->args[0], caller.args()[0]) &&
           expr_uses_var(call->args[1], caller.args()[0]);
}

/// Whether each of its points is reduced apart from the others.
bool is_sum(const Function &function)
{
    return function.updates().size() == 1 && !function.update(0).schedule().rvars().empty() &&
           std::equal(function.args().begin(), function.args().end(),
                      function.update(0).args().begin(),
                      [](const std::string &name, const Expr &arg) {
                          return arg.as<Variable>() && arg.as<Variable>()->name == name;
                      });
}

/// For each Func, the consumers that may want a wrapper: one that transposes it or scatters by it,
/// one that reads each point several times and shares it with another, and the only one of a sum
/// that it reads several times. Only the last is paired with true.
std::map<std::string, std::vector<std::pair<std::string, bool>>>
find_wrappers(const std::vector<std::string> &order, std::map<std::string, Function> &functions)
{
    struct Use {
        std::set<int> stages;
        int calls = 0;
        bool is_awkward = false;
    };
    std::map<std::string, std::map<std::string, Use>> uses;
    for (const std::string &name : order) {
        const Function &caller = functions[name];
        for (int update = -1; update < int(caller.updates().size()); update++) {
            const Definition &own = update < 0 ? caller.definition() : caller.update(update);
            const std::vector<Expr> expressions = expressions_of(own);
            for (const Call *call : Survey(expressions).calls) {
                if (call->call_type != Call::Halide || call->name == name)
                    continue;
                Use &use = uses[call->name][name];
                use.stages.insert(update);
                use.calls += uses_data(call->args) ? 0 : own.schedule().rvars().empty() ? 1 : 2;
                use.is_awkward |= is_transposed(call, caller) || uses_data(own.args());
            }
        }
    }
    std::map<std::string, std::vector<std::pair<std::string, bool>>> wanted;
    for (const std::string &consumer : order) {
        for (auto &[producer, by] : uses) {
            auto use = by.find(consumer);
            const Function &function = functions[producer];
            if (use == by.end() || use->second.stages.size() != 1 || !function.dimensions() ||
                !function.wrappers().empty() || !obstacle_in(functions[consumer], true).empty())
                continue;
            const bool is_reread = use->second.calls > 1;
            if (use->second.is_awkward || (is_reread && by.size() > 1 && function.is_pure()))
                wanted[producer].emplace_back(consumer, false);
            else if (is_reread && by.size() == 1 && is_sum(function))
                wanted[producer].emplace_back(consumer, true);
        }
    }
    return wanted;
}

/// Halide takes clamp(v, 0.0F, 1.0F) to be in range, but memory that was never written can hold a
/// NaN.
struct Distrust : IRGraphMutator {
    using IRGraphMutator::visit;
    Expr visit(const Cast *op) override
    {
        return op->value.type().is_float() && uses_data({op->value})
                   ? Call::make(op->type, "anything", {}, Call::Extern)
                   : IRGraphMutator::visit(op);
    }
};

bool trusts_values(const Expr &index)
{
    return uses_data({index}) &&
           !bounds_of_expr_in_scope(common_subexpression_elimination(Distrust().mutate(index)),
                                    Scope<Interval>())
                .is_bounded();
}

} // namespace

const Definition &Graph::definition(const Step &step) const
{
    const Function &function = nodes[step.node].function;
    return step.update < 0 ? function.definition() : function.update(step.update);
}

int Graph::callee(const std::string &name, const Function &caller) const
{
    auto wrapper = wrappers.find({name, caller.name()});
    return wrapper != wrappers.end() ? wrapper->second : numbers.at(name);
}

int Graph::add_node(const Function &function, const std::string &name)
{
    Node &node = nodes.emplace_back();
    node.function = function;
    node.identifier = identifier_for(name, identifiers);
    node.lanes = target.natural_vector_size(function.output_types()[0]);
    for (const Type &type : function.output_types())
        node.bytes += type.bytes();
    return int(nodes.size()) - 1;
}

void Graph::add_wrapper(int producer, const std::string &consumer)
{
    const Function function = nodes[producer].function;
    int number = wrappers[{function.name(), consumer}] =
        add_node(function, nodes[producer].identifier.substr(2) + "_in_" + consumer);
    nodes[number].wraps = producer;
    nodes[number].may_overrun = nodes[producer].may_overrun;
    nodes[number].rounding = nodes[producer].rounding;
    nodes[number].steps = {int(steps.size())};
    nodes[producer].consumers.push_back(int(steps.size()));
    Step &step = steps.emplace_back();
    step.node = number;
    step.calls[producer] = 1;
    Read &read = step.reads.emplace_back(Read{producer, 1, {}});
    for (int dim = 0; dim < function.dimensions(); dim++) {
        step.pure_dims.push_back(dim);
        read.at.push_back({{{dim, 1.0F}}});
        step.sweeps.push_back({producer, dim, dim, 1, 1});
    }
}

void Graph::add_step(int number, int update)
{
    Node &node = nodes[number];
    Step step;
    step.node = number;
    step.update = update;
    const Definition &own = definition(step);
    std::vector<Expr> expressions = expressions_of(own);
    for (size_t dim = 0; own.defined() && dim < own.args().size(); dim++) {
        const auto *variable = own.args()[dim].as<Variable>();
        if (variable && variable->name == node.function.args()[dim])
            step.pure_dims.push_back(int(dim));
    }
    for (size_t i = 0; own.defined() && i < own.schedule().rvars().size(); i++) {
        const ReductionVariable &rvar = own.schedule().rvars()[i];
        step.rvars.push_back(rvar.var);
        step.rvar_extents.push_back(int(std::max<int64_t>(1, estimated(rvar.extent, 1))));
        expressions.insert(expressions.end(), {rvar.min, rvar.extent});
    }
    for (const ExternFuncArgument &argument : node.function.extern_arguments()) {
        if (argument.is_func())
            step.calls[numbers.at(Function(argument.func).name())]++;
        else if (argument.is_expr())
            expressions.push_back(argument.expr);
        else
            step.is_exposed = true;
    }

    const Survey survey(expressions);
    for (const Call *call : survey.calls) {
        step.is_exposed |= call->call_type == Call::Image;
        step.trusts_values |= std::any_of(call->args.begin(), call->args.end(), trusts_values);
        if (call->call_type == Call::Halide && call->name != node.function.name())
            step.calls[callee(call->name, node.function)]++;
    }
    step.cases = own.defined() ? int(own.specializations().size()) : 0;
    step.operations = double(survey.nodes.size());
    step.has_edge = survey.has_edge;
    step.is_exposed |= survey.may_fail;
    step.is_scatter = update >= 0 && uses_data(own.args());
    step.tests_data = update >= 0 && own.predicate().defined() && uses_data({own.predicate()});
    if (update >= 0 && has_condition(own)) {
        step.keeps_terms_whole = step.tests_data || step.is_exposed;
        for (auto [producer, count] : step.calls)
            for (bool may_overrun : nodes[producer].may_overrun)
                step.keeps_terms_whole |= !may_overrun;
    }
    step.trusts_values |=
        step.is_scatter && std::any_of(own.args().begin(), own.args().end(), trusts_values);
    find_orders(step);
    find_sweeps(step);
    node.is_input = node.function.is_pure() && survey.calls.size() == 1 &&
                    survey.calls[0] == own.values()[0].get() &&
                    survey.calls[0]->call_type == Call::Image;
    for (auto [producer, count] : step.calls)
        nodes[producer].consumers.push_back(int(steps.size()));
    node.steps.push_back(int(steps.size()));
    steps.push_back(step);
}

Graph::Graph(const Pipeline &given, const Target &for_target, const Machine &on)
    : pipeline(given), target(for_target), machine(on)
{
    std::vector<Function> outputs;
    std::map<std::string, Function> functions;
    for (const Func &output : pipeline.outputs()) {
        outputs.push_back(output.function());
        functions.merge(find_transitive_calls(output.function()));
    }
    std::vector<std::string> order = topological_order(outputs, functions);
    value_bounds = compute_function_value_bounds(order, functions);

    auto wanted = find_wrappers(order, functions);
    for (const std::string &name : order) {
        int index = int(numbers.size()), number = numbers[name] = add_node(functions[name], name);
        Node &node = nodes[number];
        node.index = index;
        node.is_pure = node.function.is_pure();
        for (const Function &output : outputs)
            node.is_output |= output.same_as(node.function);
        node.obstacle = obstacle_in(node.function, node.is_output);
        for (int update = -1; update < int(node.function.updates().size()); update++)
            add_step(number, update);
        find_overruns(node);
        find_rounding(node);
        for (const auto &[consumer, is_staging] : wanted[name]) {
            add_wrapper(number, consumer);
            nodes.back().is_staging = is_staging;
        }
    }
    for (const InferredArgument &input : infer_arguments(requirements_of(pipeline), outputs))
        if (input.param.defined())
            inputs.push_back(input);
    find_shapes();
    for (Node &node : nodes) {
        for (size_t i = 0; node.wraps < 0 && i < node.steps.size(); i++)
            find_reads(steps[node.steps[i]]);
        find_periods(node);
    }
    drop_upsampled_periods();
    find_pitfalls();
}

double Graph::share(int step) const
{
    double total = 1;
    for (const Step &other : steps)
        total += other.points * other.operations;
    return steps[step].points * steps[step].operations / total;
}

} // namespace ccgym
