#include "clients/halide/measure/demands.hpp"

#include "clients/halide/measure/bench.hpp"
#include "clients/halide/measure/sizes.hpp"
#include "clients/halide/schedule/plan.hpp"

#include <iostream>

namespace ccgym
{
namespace
{

/// An output's long dimensions are moved and resized in each of these ways.
struct Change {
    int shift, growth;
    double scale;
    bool is_for_all = false; ///< the inputs change too, and each integer is 1

    Shape operator()(Shape shape) const
    {
        for (Span &span : shape)
            if (span.extent > longest_short)
                span = {span.min + shift, int(span.extent * scale) + growth};
        return shape;
    }
};
constexpr Change changes[] = {
    {0, 0, 1},   {0, 1, 1}, {1, 37, 1},      {1, 0, 2},         {0, 0, 0.5},       {-3, 3, 0.3},
    {0, 1, 0.1}, {1, 5, 0}, {0, 0, 1, true}, {2, 7, 0.2, true}, {-1, 27, 0, true}, {1, 6, 0, true}};

/// Makes a lowered pipeline into a bounds query with constant sizes.
struct Query : IRMutator {
    std::map<std::string, Shape> shapes;
    bool has_ones = false;

  private:
    using IRMutator::visit;
    Expr visit(const Call *op) override
    {
        if (op->name == Call::buffer_is_bounds_query)
            return const_true();
        if (op->name != Call::buffer_get_min && op->name != Call::buffer_get_extent)
            return IRMutator::visit(op);
        const auto *buffer = op->args[0].as<Variable>();
        const auto found = shapes.find(buffer ? buffer->name : "");
        if (found == shapes.end())
            return op;
        const Span span = found->second.at(estimated(op->args[1], 0));
        return op->name == Call::buffer_get_min ? span.min : span.extent;
    }
    Expr visit(const Variable *op) override
    {
        const bool is_known =
            op->param.defined() && !op->param.is_buffer() && op->param.estimate().defined();
        if (is_known && has_ones && op->type.is_int_or_uint())
            return make_one(op->type);
        return is_known ? cast(op->type, op->param.estimate()) : op;
    }
    Stmt visit(const ProducerConsumer *) override
    {
        return Evaluate::make(0);
    }
};

/// Prints a line for each dimension of each buffer whose answer is a constant.
struct Answers : IRVisitor {
    int size = 0;

  private:
    using IRVisitor::visit;
    void visit(const Call *op) override
    {
        IRVisitor::visit(op);
        const auto *buffer = op->name == Call::buffer_init ? op->args[0].as<Variable>() : nullptr;
        const auto *dims = buffer ? op->args[8].as<Call>() : nullptr;
        for (size_t i = 0; dims && i + 1 < dims->args.size(); i += 4)
            if (is_const(dims->args[i]) && is_const(dims->args[i + 1]))
                std::cout << "needs " << dims->args[i] << " " << dims->args[i + 1] << " " << size
                          << " " << i << " " << buffer->name << '\n'
                          << std::flush;
    }
};

struct Asker : IRMutator {
    const Graph &graph;
    explicit Asker(const Graph &of) : graph(of)
    {
    }

    using IRMutator::mutate;
    Stmt mutate(const Stmt &lowered) override
    {
        Query query;
        Answers answers;
        for (const Change &change : changes) {
            query.has_ones = change.is_for_all;
            for (const InferredArgument &input : graph.inputs) {
                if (!input.param.is_buffer())
                    continue;
                const Shape shape = graph.shape_of_input(input.param);
                query.shapes[input.param.name() + ".buffer"] =
                    change.is_for_all ? change(shape) : shape;
            }
            for (const Node &node : graph.nodes)
                for (size_t i = 0; node.is_output && i < node.function.output_buffers().size(); i++)
                    query.shapes[node.function.output_buffers()[i].name() + ".buffer"] =
                        change(node.shape);
            simplify(query.mutate(lowered)).accept(&answers);
            answers.size++;
        }
        return Evaluate::make(0);
    }
};

std::unique_ptr<Child> ask(const Graph &graph, const Plan &plan)
{
    auto body = [&] {
        Pipeline pipeline = graph.pipeline;
        follow(graph, plan);
        Asker asker(graph);
        pipeline.add_custom_lowering_pass(&asker, [] {});
        pipeline.compile_to_module(
            pipeline.infer_arguments(), "query",
            graph.target.without_feature(Target::NoBoundsQuery).with_feature(Target::NoAsserts));
    };
    return std::make_unique<Child>(body, std::vector<int>());
}

std::map<std::string, Span> answers_of(Child &child)
{
    child.await(patience);
    std::map<std::string, Span> answers;
    std::istringstream lines(child.output());
    for (std::string line; std::getline(lines, line);) {
        std::istringstream words(line);
        std::string word, key;
        if (Span span;
            words >> word >> span.min >> span.extent && word == "needs" && std::getline(words, key))
            answers[key] = span;
    }
    return answers;
}

} // namespace

bool demands_more(const Graph &graph, const Schedule &schedule)
{
    const Placement placement(graph, schedule);
    const Margins margins(graph, placement);
    bool is_exposed = false;
    for (int node = 0; node < int(graph.nodes.size()); node++)
        for (int dim = 0; dim < int(graph.nodes[node].shape.size()); dim++)
            is_exposed |= !placement.paths[node].empty() && placement.locations[node] != INLINE &&
                          !margins.may_exceed(node, dim);
    if (!is_exposed)
        return false;
    const std::unique_ptr<Child> plain = ask(graph, reference_plan(graph)),
                                 ours = ask(graph, plan_for(graph, schedule));
    const std::map<std::string, Span> needed = answers_of(*plain), demanded = answers_of(*ours);
    return (ours->verdict && !plain->verdict) ||
           std::any_of(demanded.begin(), demanded.end(), [&](const auto &answer) {
               const auto found = needed.find(answer.first);
               return found != needed.end() && !holds({found->second}, {answer.second});
           });
}

} // namespace ccgym
