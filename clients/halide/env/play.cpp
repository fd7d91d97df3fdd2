#include "clients/halide/env/play.hpp"

#include "clients/halide/cost/mutation.hpp"
#include "clients/halide/env/episode.hpp"
#include "clients/halide/support/say.hpp"

namespace ccgym
{
namespace
{

/// A policy that has found nothing new in this many episodes is not going to.
constexpr int most_idle_episodes = 20;

struct Player {
    const Options &options;
    const Judge *judge; ///< null where nothing is timed
    Channel channel{options.channel};
    bool is_lost = false;

    double progress() const
    {
        return judge ? judge->progress() : 0;
    }
    bool is_over() const
    {
        return is_lost || interrupted || progress() >= 1;
    }

    void play(Episode &episode)
    {
        float owed = 0;
        for (int step = 0;; step++) {
            std::optional<int64_t> action = channel.ask(episode.observe(step, progress()), step);
            if ((is_lost = !action))
                return;
            owed += episode.act(*action);
            bool is_last = *action == HALIDE_STOP || step + 1 >= options.steps || is_over();
            channel.reward(step, is_last || !options.reward_at_end ? std::exchange(owed, 0) : 0);
            if (judge)
                judge->show_progress();
            if (is_last)
                return;
        }
    }
};

} // namespace

std::vector<Schedule> starting_schedules(const Graph &graph, const Options &options)
{
    return options.starts_simple
               ? std::vector<Schedule>{simple_schedule(graph, options.max_stage_directives)}
               : first_schedules(graph, options.max_stage_directives);
}

std::vector<Trial *> play_episodes(const Graph &graph, const Options &options, Judge &judge,
                                   Trial &first)
{
    Player player{options, &judge};
    auto measure = [&](const Schedule &schedule) -> Trial & { return judge.measure(schedule); };
    const bool has_end = options.budget > 0 || options.candidates;
    std::vector<Trial *> finalists;
    for (int number = 0, idle = 0;
         finalists.empty() && !player.is_over() && idle < most_idle_episodes; number++) {
        size_t before = judge.trials.size();
        Episode episode(graph, measure, options, {first.schedule, &first}, number);
        player.play(episode);
        if (options.once)
            finalists = {episode.now().trial};
        idle = has_end && judge.trials.size() == before ? idle + 1 : 0;
    }
    if (player.is_lost && !interrupted && !options.quiet)
        say("the daemon has gone, so the best schedule so far is kept");
    return finalists.empty() ? judge.finalists() : finalists;
}

void play_by_model(const Graph &graph, const Options &options)
{
    Model model(graph);
    const Weights weights = usual_weights(graph);
    std::map<uint64_t, Trial> trials;
    auto measure = [&](const Schedule &schedule) -> Trial & {
        const Placement placement(graph, schedule);
        uint64_t key = 0;
        double nanoseconds = 1;
        for (const Group &group : groups_of(graph, placement)) {
            key += group.key;
            nanoseconds += cost_of(model.expenses(placement, group), weights);
        }
        trials[key].seconds = std::min(nanoseconds * 1e-9, patience);
        return trials[key];
    };
    const Schedule start = starting_schedules(graph, options)[0];
    Player player{options, nullptr};
    for (int number = 0; !player.is_over(); number++) {
        trials.clear();
        Episode episode(graph, measure, options, {start, &measure(start)}, number);
        player.play(episode);
    }
}

} // namespace ccgym
