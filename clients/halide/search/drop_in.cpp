#include "clients/halide/search/drop_in.hpp"

#include "clients/halide/measure/child.hpp"
#include "clients/halide/measure/demands.hpp"
#include "clients/halide/pipeline/estimates.hpp"
#include "clients/halide/schedule/plan.hpp"
#include "clients/halide/support/say.hpp"

namespace ccgym
{
namespace
{

void check_size(const Graph &graph)
{
    if (graph.nodes.size() > TIMER_MOST_PARTS)
        throw Failure(format("the pipeline has more than %d Funcs", TIMER_MOST_PARTS));
    for (const Node &node : graph.nodes)
        if (node.shape.size() > TIMER_MOST_DIMENSIONS)
            throw Failure(node.function.name() +
                          format(" has more than %d dimensions", TIMER_MOST_DIMENSIONS));
}

void tell_of(const Graph &graph)
{
    std::string inlined;
    for (const Node &node : graph.nodes) {
        const std::string &name = node.function.name();
        if (!node.obstacle.empty())
            say("leaving " + name + " as it is, because " + node.obstacle);
        if (node.stays_inline && !node.is_unbounded && !node.is_input && node.wraps < 0)
            inlined += (inlined.empty() ? "" : ", ") + name;
        if (node.is_output && std::count(node.rounding.begin(), node.rounding.end(), PICKS))
            say("a rounded number picks an index or a branch for " + name +
                ", so where values tie it can differ from the unscheduled pipeline (strict_float "
                "prevents that)");
    }
    if (!inlined.empty())
        say("keeping " + inlined +
            " inlined, as storing would need more of an input (a boundary condition on the input "
            "avoids that)");
}

} // namespace

Graph vetted(Graph graph)
{
    check_size(graph);
    for (const InferredArgument &input : graph.inputs)
        if (input.param.is_buffer())
            graph.shape_of_input(input.param);
    tell_of(graph);
    return graph;
}

std::string apply_schedule(const Graph &graph, const Schedule &schedule)
{
    const Plan plan = plan_for(graph, schedule);
    std::string source = source_of(graph, plan);
    follow(graph, plan);
    return source;
}

std::string schedule_untimed(const Pipeline &pipeline, const Target &target, const Options &options,
                             const Stored &stored)
{
    give_estimates(pipeline,
                   overlaid(options.estimates, applicable(pipeline, stored.estimates(target))));
    const Graph graph = vetted({pipeline, target, Machine::usual(target, options.parallelism)});
    const std::optional<Schedule> tuned = stored.schedule_for(graph, options.max_stage_directives);
    if (!tuned && !is_tuning() && !stored.path.empty())
        say("the schedule for " + target.to_string() + " is a guess, as " + stored.path +
            (file_exists(stored.path) ? " has none for it" : " does not exist") +
            " (ccgym halide tunes it)");
    if (tuned && (stored.is_for(graph) || !demands_more(graph, *tuned)))
        return apply_schedule(graph, *tuned);
    if (tuned)
        say("the schedule is a guess, as the one in " + stored.path +
            " would now need more of an input (ccgym halide tunes it again)");
    for (const Schedule &guess : first_schedules(graph, options.max_stage_directives))
        if (!demands_more(graph, guess))
            return apply_schedule(graph, guess);
    return apply_schedule(graph, simple_schedule(graph, options.max_stage_directives));
}

} // namespace ccgym
