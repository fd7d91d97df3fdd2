#include "clients/halide/env/episode.hpp"

namespace ccgym
{
namespace
{

constexpr float penalty = -1;

/// What each stage's actions change, in their order. A second block of actions has the others.
constexpr std::array<int, 15> basic_moves = {COMPUTE,   STORE,       TILE_X,        TILE_Y,
                                             VECTORIZE, VECTOR_DIM,  UNROLL_X,      UNROLL_Y,
                                             UNROLL_R,  PARALLEL,    CHANNEL_ORDER, REDUCTION_ORDER,
                                             PRODUCERS, ALL_VECTORS, REGISTER_TILE};
constexpr std::array<int, 3> further_moves = {SLICE, STRIP, PHASES};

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

Episode::Episode(const Graph &of, Judge &by, const Options &with, const Point &first, int count)
    : graph(of), judge(by), options(with), number(count), history{first}, best(first)
{
    for (bool is_wrapper : {false, true})
        for (int step = 0; step < int(graph.steps.size()); step++)
            if ((graph.node_of(step).wraps >= 0) == is_wrapper &&
                (!is_wrapper || options.more_actions))
                stages.push_back(step);
    rows = std::max<int64_t>(options.max_stages, int64_t(stages.size()));
}

std::optional<Schedule> Episode::outcome_of(int64_t action, const Placement &placement) const
{
    const int64_t basic_count = rows * int64_t(basic_moves.size()) * VERB_COUNT;
    const bool is_further = options.more_actions && action - FIRST_MOVE >= basic_count;
    const int *moves = is_further ? further_moves.data() : basic_moves.data();
    const size_t count = is_further ? further_moves.size() : basic_moves.size();
    const int64_t index = action - FIRST_MOVE - (is_further ? basic_count : 0);
    const size_t stage = index / VERB_COUNT / count;
    if (index < 0 || stage >= stages.size())
        return std::nullopt;
    Move move{stages[stage], moves[index / VERB_COUNT % count], Verb(index % VERB_COUNT)};
    return moved(graph, now().schedule, placement, move, options.max_stage_directives);
}

std::vector<Feature> Episode::observe(int step, double progress) const
{
    const Placement placement(graph, now().schedule);
    const int64_t columns = options.more_actions ? DIRECTIVE_COUNT : BASIC_DIRECTIVE_COUNT;
    const auto moves =
        int64_t(basic_moves.size() + (options.more_actions ? further_moves.size() : 0));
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

    Feature mask{"mask",
                 {FIRST_MOVE + rows * moves * VERB_COUNT},
                 {1, float(history.size() > 1), float(best.trial != now().trial)}};
    for (int64_t action = FIRST_MOVE; action < mask.shape[0]; action++)
        mask.values.push_back(outcome_of(action, placement).has_value());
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
    if (action == UNDO && history.size() > 1) {
        history.pop_back();
    } else if (action == BACK_TO_BEST) {
        history.push_back(best);
    } else if (auto next = outcome_of(action, Placement(graph, now().schedule))) {
        Trial &trial = judge.measure(*next);
        if ((last_verdict = trial.verdict))
            return penalty;
        history.push_back({*next, &trial});
        if (trial.seconds < best.trial->seconds)
            best = now();
    }
    return float(std::log2(before / now().trial->seconds));
}

} // namespace ccgym
