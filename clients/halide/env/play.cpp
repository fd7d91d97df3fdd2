// Plays episodes with the daemon's policy until the budget is spent.
#include "clients/halide/env/episode.hpp"
#include "clients/halide/search/report.hpp"
#include "clients/halide/search/search.hpp"
#include "clients/halide/support/say.hpp"

namespace ccgym
{
namespace
{

/// A policy that has found nothing new in this many episodes is not going to.
constexpr int most_idle_episodes = 20;

struct Player {
    const Options &options;
    Judge &judge;
    Channel channel{options.channel};
    bool is_lost = false;

    bool is_over() const
    {
        return is_lost || interrupted || judge.progress() >= 1;
    }

    void play(Episode &episode)
    {
        float owed = 0;
        for (int step = 0;; step++) {
            std::optional<int64_t> action =
                channel.ask(episode.observe(step, judge.progress()), step);
            if ((is_lost = !action))
                return;
            owed += episode.act(*action);
            bool is_last = *action == HALIDE_STOP || step + 1 >= options.steps || is_over();
            channel.reward(step, is_last || !options.reward_at_end ? std::exchange(owed, 0) : 0);
            show_progress(judge, options);
            if (is_last)
                return;
        }
    }
};

} // namespace

std::vector<Trial *> play_episodes(const Graph &graph, const Options &options, Judge &judge,
                                   Trial &first)
{
    Player player{options, judge};
    const bool has_end = options.budget > 0 || options.candidates;
    std::vector<Trial *> finalists;
    for (int number = 0, idle = 0;
         finalists.empty() && !player.is_over() && idle < most_idle_episodes; number++) {
        size_t before = judge.trials.size();
        Episode episode(graph, judge, options, {first.schedule, &first}, number);
        player.play(episode);
        if (options.once)
            finalists = {episode.now().trial};
        idle = has_end && judge.trials.size() == before ? idle + 1 : 0;
    }
    if (player.is_lost && !interrupted && !options.quiet)
        say("the daemon has gone, so the best schedule so far is kept");
    return finalists.empty() ? judge.finalists() : finalists;
}

} // namespace ccgym
