#include "clients/halide/episode.hpp"

namespace ccgym
{
namespace
{

constexpr float penalty = -1;

float magnitude(double value)
{
    return float(std::log2(1 + value));
}

std::vector<float> describe(const Graph &graph, const Placement &placement, int number)
{
    const Step &step = graph.steps[number];
    const Node &node = graph.nodes[step.node];
    const Axes &axes = placement.axes[number];
    const std::vector<Site> &path = placement.paths[step.node];
    double reduction = 1;
    for (int extent : step.rvar_extents)
        reduction *= extent;
    return {1,
            float(graph.share(number)),
            float(placement.locations[step.node]),
            path.empty() ? -1.F : float(path[0].step),
            float(step.update + 1),
            float(node.is_output),
            float(node.is_input),
            magnitude(step.points),
            magnitude(step.operations),
            magnitude(reduction - 1),
            magnitude(axes.x < 0 ? 0 : node.shape[axes.x].extent),
            magnitude(axes.y < 0 ? 0 : node.shape[axes.y].extent),
            float(node.function.dimensions()),
            float(node.function.output_types()[0].bytes()),
            float(step.calls.size()),
            float(node.consumers.size())};
}

} // namespace

Episode::Episode(const Graph &of, Judge &by, const Options &with, const Point &first, int count)
    : graph(of), judge(by), options(with), number(count), history{first}, best(first)
{
}

std::optional<Schedule> Episode::outcome_of(int64_t action, const Placement &placement) const
{
    int64_t index = action - FIRST_MOVE, step = index / VERB_COUNT / MOVE_COUNT;
    if (index < 0 || step >= int64_t(graph.steps.size()))
        return std::nullopt;
    Move move{int(step), int(index / VERB_COUNT % MOVE_COUNT), Verb(index % VERB_COUNT)};
    return moved(graph, now().schedule, placement, move, options.max_stage_directives);
}

std::vector<Feature> Episode::observe(int step, double progress) const
{
    const Placement placement(graph, now().schedule);
    const int64_t rows = std::max<int64_t>(options.max_stages, int64_t(graph.steps.size()));
    Feature stages{"stages", {rows, 0}, {}}, schedule{"schedule", {rows, DIRECTIVE_COUNT}, {}};
    for (size_t i = 0; i < graph.steps.size(); i++) {
        std::vector<float> row = describe(graph, placement, int(i));
        stages.shape[1] = int64_t(row.size());
        stages.values.insert(stages.values.end(), row.begin(), row.end());
        schedule.values.insert(schedule.values.end(), now().schedule[i].begin(),
                               now().schedule[i].end());
    }
    for (Feature *table : {&stages, &schedule})
        table->values.resize(rows * table->shape[1]);

    Feature mask{"mask",
                 {FIRST_MOVE + rows * MOVE_COUNT * VERB_COUNT},
                 {1, float(history.size() > 1), float(best.trial != now().trial)}};
    for (int64_t action = FIRST_MOVE; action < mask.shape[0]; action++)
        mask.values.push_back(outcome_of(action, placement).has_value());
    auto scalar = [](const char *name, double value) { return Feature{name, {1}, {float(value)}}; };
    return {stages,
            schedule,
            mask,
            scalar("milliseconds", now().trial->seconds * 1000),
            scalar("best_milliseconds", best.trial->seconds * 1000),
            scalar("verdict", last_verdict),
            scalar("step", step),
            scalar("episode", number),
            scalar("progress", progress)};
}

float Episode::act(int64_t action)
{
    double before = now().trial->seconds;
    last_verdict = GOOD;
    if (action == UNDO && history.size() > 1) {
        history.pop_back();
    } else if (action == BACK_TO_BEST) {
        history.push_back(best);
    } else if (auto next = outcome_of(action, Placement(graph, now().schedule))) {
        const Trial &trial = judge.measure(plan_for(graph, *next));
        if ((last_verdict = trial.verdict))
            return penalty;
        history.push_back({*next, &trial});
        if (trial.seconds < best.trial->seconds)
            best = now();
    }
    return float(std::log2(before / now().trial->seconds));
}

} // namespace ccgym
