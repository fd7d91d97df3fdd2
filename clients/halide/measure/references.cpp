#include "clients/halide/measure/references.hpp"

#include "clients/halide/measure/library.hpp"
#include "clients/halide/support/say.hpp"

#include <unistd.h>

namespace ccgym
{
namespace
{

/// Halide takes minutes to lower a long chain of inlined stencils.
constexpr double most_inlined_operations = 1e5;

bool fits_in_memory(const Graph &graph, const Plan &plan)
{
    double total = 0, largest = 0;
    for (const Instruction &call : plan) {
        const Node &node = graph.node_of(call.step);
        const double bytes =
            call.method == Instruction::COMPUTE_ROOT ? points_in(node.shape) * node.bytes : 0;
        total += bytes;
        largest = std::max(largest, bytes);
    }
    return largest < INT32_MAX && total < double(sysconf(_SC_PHYS_PAGES)) * getpagesize() / 2;
}

double inlined_operations(const Graph &graph)
{
    std::vector<double> operations(graph.nodes.size());
    for (const Step &step : graph.steps) {
        operations[step.node] += step.operations;
        for (auto [producer, count] : step.calls)
            operations[step.node] += count * operations[producer];
    }
    return *std::max_element(operations.begin(), operations.end());
}

} // namespace

References::References(const Graph &of, Bench &on) : graph(of), bench(on)
{
    if (const Plan plan = reference_plan(graph); fits_in_memory(graph, plan))
        start(plan);
    if (inlined_operations(graph) <= most_inlined_operations)
        all[BOUNDS].build =
            build_plan(graph, unscheduled_plan(graph), ONLY_BOUNDS, all[BOUNDS].library);
}

bool References::rounds() const
{
    const std::vector<Rounding> &rounding = bench.workload.rounding;
    return *std::max_element(rounding.begin(), rounding.end()) != EXACT;
}

void References::start(const Plan &plan)
{
    all[PLAIN].build = build_plan(graph, plan, AS_SHIPPED, all[PLAIN].library);
    if (rounds())
        all[STRICT].build = build_plan(graph, plan, WITH_STRICT_FLOAT, all[STRICT].library);
}

void References::await(const Schedule &guess, const Child &build)
{
    const std::unique_ptr<Child> &plain = all[PLAIN].build;
    double limit = build.verdict ? patience : 10 + build.seconds;
    const bool is_there = plain && plain->await(limit);
    if (interrupted)
        throw Failure("interrupted before any schedule was timed");
    if (!is_there && build.verdict)
        throw Failure("the pipeline does not compile: " + (plain ? plain->cause : build.cause));
    if (!is_there) {
        say("outputs are checked against the first guess, as a plain schedule fails: " +
            (plain ? plain->cause : "it needs too much memory"));
        start(plan_for(graph, guess));
        limit = patience;
    }
    for (Kind kind : {PLAIN, STRICT, BOUNDS}) {
        const std::unique_ptr<Child> child = std::move(all[kind].build);
        all[kind].is_built = (kind == PLAIN && is_there) || (child && child->await(limit));
        if (kind == PLAIN && !all[kind].is_built)
            give_up(*child);
    }
    bench.calibrate(all[PLAIN].library);
}

Child &References::runner_of(Kind kind)
{
    Reference &reference = all[kind];
    if (!reference.runner || reference.runner->verdict)
        reference.runner = bench.load(reference.library);
    return *reference.runner;
}

std::optional<Workload::Shapes> References::settle(Workload::Shapes shapes)
{
    Workload &workload = bench.workload;
    for (int round = 0; round < 4 && Workload::can_lay_out(shapes); round++) {
        Child &runner = runner_of(all[BOUNDS].is_built ? BOUNDS : PLAIN);
        workload.offer_query(shapes);
        if (!runner.offer(patience))
            break;
        const Workload::Shapes needed = workload.answer();
        if (round && std::equal(shapes.begin(), shapes.end(), needed.begin(), holds))
            return shapes;
        shapes = needed;
    }
    return std::nullopt;
}

Outputs References::outputs(Kind kind, const Workload::Sample &sample)
{
    Workload &workload = bench.workload;
    if (!all[kind].is_built)
        return {};
    Child &runner = runner_of(kind);
    workload.offer(sample);
    workload.spoil_outputs(sample);
    if (!runner.offer(longest_run > 0 ? 10 + 10 * longest_run : patience) ||
        workload.overrun(sample))
        return {};
    longest_run = std::max(longest_run, runner.seconds);
    Outputs outputs(workload.parameters.size());
    for (size_t i = graph.inputs.size(); i < outputs.size(); i++)
        outputs[i] = copy_of(workload.buffer(i, sample));
    return outputs;
}

void References::explain(const Workload::Sample &sample)
{
    Child &runner = runner_of(PLAIN);
    bench.workload.offer(sample);
    if (runner.ask(0, patience))
        runner.fail(WRONG, "it writes outside an output");
    give_up(runner);
}

} // namespace ccgym
