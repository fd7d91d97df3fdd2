#include "clients/halide/env/episode.hpp"

namespace ccgym
{
namespace
{

constexpr float penalty = -1;

#define DIRECTIVE(directive, ...) directive,
constexpr int directives[] = {HALIDE_DIRECTIVES(DIRECTIVE)};
static_assert(std::size(directives) == HALIDE_ALL_MOVES);

float magnitude(double value)
{
    return float(std::log2(1 + value));
}

std::vector<float> describe(const Graph &graph, const Placement &placement,
                            const std::vector<int> &stages, int number)
{
    const Step &step = graph.steps[number];
    const Node &node = graph.nodes[step.node];
    const Nest &axes = placement.nests[number];
    const std::vector<Site> &path = placement.paths[step.node];
    auto host = std::find(stages.begin(), stages.end(), path.empty() ? -1 : path[0].step);
    double reduction = 1;
    for (int extent : step.rvar_extents)
        reduction *= extent;
    return {1,
            float(graph.share(number)),
            float(placement.locations[step.node]),
            host == stages.end() ? -1.F : float(host - stages.begin()),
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

Episode::Episode(const Graph &of, Measure by, const Options &with, const Point &first, int count)
    : graph(of), measure(std::move(by)), options(with), number(count), history{first}, best(first)
{
    // Ordinary stages come first, then wrappers, and last those of sums.
    for (int rank = 0; rank < (options.more_actions ? 3 : 1); rank++)
        for (int step = 0; step < int(graph.steps.size()); step++)
            if ((graph.node_of(step).wraps >= 0) + graph.node_of(step).is_staging == rank)
                stages.push_back(step);
    rows = std::max<int64_t>(options.max_stages, int64_t(stages.size()));
    action_count = int64_t(
        halide_action_count(rows, options.more_actions ? HALIDE_ALL_MOVES : HALIDE_BASIC_MOVES));
}

std::optional<Schedule> Episode::outcome_of(int64_t action, const Placement &placement) const
{
    if (action < HALIDE_FIRST_MOVE || action >= action_count)
        return std::nullopt;
    const halide_move asked = halide_move_of(action, rows);
    if (asked.stage >= stages.size())
        return std::nullopt;
    Move move{stages[asked.stage], directives[asked.directive], Verb(asked.verb)};
    return moved(graph, now().schedule, placement, move, options.max_stage_directives);
}

std::vector<Feature> Episode::observe(int step, double progress) const
{
    const Placement placement(graph, now().schedule);
    const int64_t columns = options.more_actions ? PLAYED_DIRECTIVE_COUNT : BASIC_DIRECTIVE_COUNT;
    Feature facts{"stages", {rows, 0}, {}}, schedule{"schedule", {rows, columns}, {}};
    for (int stage : stages) {
        std::vector<float> row = describe(graph, placement, stages, stage);
        facts.shape[1] = int64_t(row.size());
        facts.values.insert(facts.values.end(), row.begin(), row.end());
        schedule.values.insert(schedule.values.end(), now().schedule[stage].begin(),
                               now().schedule[stage].begin() + columns);
    }
    for (Feature *table : {&facts, &schedule})
        table->values.resize(rows * table->shape[1]);

    Feature mask{
        "mask", {action_count}, {1, float(history.size() > 1), float(best.trial != now().trial)}};
    mask.values.resize(action_count);
    for (int64_t action = HALIDE_FIRST_MOVE; action < action_count; action++)
        mask.values[action] = outcome_of(action, placement).has_value();
    auto scalar = [](const char *name, double value) { return Feature{name, {1}, {float(value)}}; };
    return {facts,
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
    if (action == HALIDE_UNDO && history.size() > 1) {
        history.pop_back();
    } else if (action == HALIDE_BACK_TO_BEST) {
        history.push_back(best);
    } else if (auto next = outcome_of(action, Placement(graph, now().schedule))) {
        Trial &trial = measure(*next);
        if ((last_verdict = trial.verdict))
            return penalty;
        history.push_back({*next, &trial});
        if (trial.seconds < best.trial->seconds)
            best = now();
    }
    return float(std::log2(before / now().trial->seconds));
}

} // namespace ccgym
