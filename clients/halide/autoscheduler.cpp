// The autoscheduler "CCGym": it plays episodes with the daemon's policy until its budget is spent,
// and leaves the best schedule on the generator's pipeline.
#include "clients/halide/episode.hpp"
#include "clients/halide/report.hpp"

#include <unistd.h>

namespace ccgym
{
namespace
{

/// A policy that has found nothing new in this many episodes is not going to.
constexpr int most_idle_episodes = 20;

/// From here on SIGINT only ends the search. That holds for the process's life, because one that
/// came while the outputs are being written would lose all that was found.
void catch_interrupts()
{
    struct sigaction note{};
    note.sa_handler = [](int) { interrupted = 1; };
    sigaction(SIGINT, &note, nullptr);
    signal(SIGPIPE, SIG_IGN);
}

void check_target(const Target &target)
{
    const Target host = get_host_target();
    if (target.arch != host.arch || target.os != host.os || target.bits != host.bits ||
        target.has_gpu_feature())
        throw Failure("schedules are timed on this machine's CPU, and " + target.to_string() +
                      " is something else");
}

struct Search {
    const Graph &graph;
    const Options &options;
    Judge &judge;
    Channel channel{options.channel};
    bool is_lost = false;

    double progress() const
    {
        return std::max(options.budget > 0 ? (seconds_now() - judge.started) / options.budget : 0,
                        options.candidates ? double(judge.trials.size()) / options.candidates : 0);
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
            bool is_last = *action == Episode::STOP || step + 1 >= options.steps || is_over();
            channel.reward(step, is_last || !options.reward_at_end ? std::exchange(owed, 0) : 0);
            if (!options.quiet)
                show_progress(judge, options);
            if (is_last)
                return;
        }
    }

    /// Returns the trials among which to choose.
    std::vector<const Trial *> run(const Episode::Point &first)
    {
        bool has_end = options.budget > 0 || options.candidates;
        for (int number = 0, idle = 0; !is_over() && idle < most_idle_episodes; number++) {
            size_t before = judge.trials.size();
            Episode episode(graph, judge, options, first, number);
            play(episode);
            if (options.once)
                return {episode.now().trial};
            idle = has_end && judge.trials.size() == before ? idle + 1 : 0;
        }
        // The first guess is always among them, so that noise alone cannot displace it.
        std::vector<const Trial *> finalists = judge.finalists();
        if (std::find(finalists.begin(), finalists.end(), first.trial) == finalists.end())
            finalists.push_back(first.trial);
        return finalists;
    }
};

/// The first guess, or failing that the plainest schedule that there is.
Episode::Point starting_point(const Graph &graph, const Options &options, Judge &judge)
{
    Schedule schedule = first_schedule(graph, options.max_stage_directives);
    const Trial *trial = &judge.measure(plan_for(graph, schedule));
    if (trial->verdict && !interrupted) {
        say("starting from a plain schedule, as the first guess failed: " + trial->cause);
        for (size_t i = 0; i < schedule.size(); i++)
            schedule[i] = {graph.steps[i].update < 0 && !graph.nodes[graph.steps[i].node].is_input
                               ? AT_ROOT
                               : INLINE};
        trial = &judge.measure(plan_for(graph, schedule));
    }
    if (trial->verdict)
        throw Failure(interrupted ? "interrupted before any schedule was timed"
                                  : "no schedule works: " + trial->cause);
    return {schedule, trial};
}

/// Choosing and reporting are timed apart, so that the reported time is not a lucky one.
const Trial &choose(Judge &judge, const std::vector<const Trial *> &finalists)
{
    std::vector<Result> entries;
    entries.reserve(finalists.size());
    for (const Trial *trial : finalists)
        entries.push_back({"", "", {}, trial});
    const Trial *winner = finalists[0];
    double least = INFINITY;
    if (finalists.size() > 1 && !interrupted)
        for (const Result &result : judge.compare(entries, {}))
            if (result.failure.empty() && result.median() < least)
                least = result.median(), winner = result.trial;
    return *winner;
}

void tune(const Pipeline &pipeline, const Target &target, AutoSchedulerResults *out)
{
    const Options options;
    check_target(target);
    catch_interrupts();
    const Graph graph(pipeline, target);
    for (const Node &node : graph.nodes)
        if (!node.obstacle.empty())
            say("leaving " + node.function.name() + " as it is, because " + node.obstacle);
    const Workload workload(graph, options.images, options.seeded_inputs);
    Judge judge(graph, workload);
    const Episode::Point first = starting_point(graph, options, judge);

    std::vector<const Trial *> finalists;
    {
        Search search{graph, options, judge};
        finalists = search.run(first);
        if ((search.is_lost || interrupted) && !options.quiet)
            say(std::string(interrupted ? "interrupted" : "the daemon has gone") +
                ", so the best schedule so far is kept");
    }
    const Trial &winner = choose(judge, finalists);
    std::vector<std::string> others;
    if (options.compare)
        others = {"Adams2019", "Mullapudi2016"};
    std::vector<Result> results;
    if (!interrupted && !options.quiet && options.compare)
        say("timing it beside Halide's autoschedulers, which can take minutes (Ctrl-C skips that)");
    if (!interrupted && !options.quiet)
        results = judge.compare({{"tuned", "", {}, &winner}, {"first guess", "", {}, first.trial}},
                                others);
    if (!options.quiet)
        show_comparison(judge, results);
    if (!options.report.empty())
        write_report(options.report, judge, results);
    follow(graph, winner.plan);
    out->schedule_source = source_of(graph, winner.plan);
}

void tune_or_exit(const Pipeline &pipeline, const Target &target, AutoSchedulerResults *out)
{
    try {
        tune(pipeline, target, out);
    } catch (const Failure &failure) {
        say(std::string("error: ") + failure.what());
        _exit(1);
    }
}

__attribute__((constructor)) void enrol()
{
    add_autoscheduler("CCGym", tune_or_exit);
}

} // namespace
} // namespace ccgym
