#include "clients/halide/search/tuning.hpp"

#include "clients/halide/env/play.hpp"
#include "clients/halide/measure/library.hpp"
#include "clients/halide/pipeline/estimates.hpp"
#include "clients/halide/search/drop_in.hpp"
#include "clients/halide/search/report.hpp"
#include "clients/halide/search/search.hpp"
#include "clients/halide/support/say.hpp"

namespace ccgym
{
namespace
{

/// For when no better one works, from the fastest to the plainest.
std::vector<Schedule> last_resorts(const Graph &graph, const Options &options)
{
    return {simple_schedule(graph, options.max_stage_directives), plain_schedule(graph),
            Schedule(graph.steps.size())};
}

/// The first guess that works, or failing that the plainest schedule that there is.
Trial &starting_point(const Graph &graph, const Options &options, Judge &judge,
                      std::vector<Schedule> guesses)
{
    const size_t guess_count = guesses.size();
    for (const Schedule &schedule : last_resorts(graph, options))
        guesses.push_back(schedule);
    for (const Schedule &guess : guesses) {
        if (&guess == &guesses[guess_count])
            say("starting from a plain schedule, as the first guess failed: " +
                judge.trials[0].cause);
        Trial &trial = judge.measure(guess, options.channel.empty() ? ROOT_CLOCKS : NO_CLOCKS);
        if (!trial.verdict)
            return trial;
        if (interrupted)
            throw Failure("interrupted before any schedule was timed");
    }
    throw Failure("no schedule works: " + judge.trials.back().cause);
}

} // namespace

Tuning::Tuning(const Pipeline &pipeline, const Target &target, const Machine &machine,
               const Options &with)
    : options(with), sizes(give_estimates(pipeline, options.estimates)),
      graph(vetted({pipeline, target, machine})), judge(graph, options, sizes)
{
}

void Tuning::search(const Stored &earlier, const Stored &unfinished)
{
    std::vector<Schedule> guesses = starting_schedules(graph, options);
    int known = 0;
    for (const Stored *stored : {&earlier, &unfinished}) {
        if (std::optional<Schedule> schedule =
                options.channel.empty() ? stored->schedule_for(graph, options.max_stage_directives)
                                        : std::nullopt) {
            say("going on from the schedule in " + stored->path);
            guesses.insert(guesses.begin() + known++, *schedule);
        }
    }
    Trial *start = &starting_point(graph, options, judge, guesses);
    if (known > 1) {
        judge.measure(guesses[1], ROOT_CLOCKS);
        start = judge.best();
    }
    Trial &first = *start;

    std::vector<Trial *> finalists = options.channel.empty()
                                         ? search_groups(graph, options, judge, first, guesses)
                                         : play_episodes(graph, options, judge, first);
    if (interrupted && !options.quiet)
        say("interrupted, so the best schedule so far is kept");
    // So that noise alone cannot displace the first guess.
    if (!options.once && !std::count(finalists.begin(), finalists.end(), &first))
        finalists.push_back(&first);
    std::vector<Schedule> ranked{choose(judge, finalists).schedule};
    if (!options.once) {
        for (const Trial *trial : finalists)
            ranked.push_back(trial->schedule);
        for (const Schedule &schedule : last_resorts(graph, options))
            ranked.push_back(schedule);
    }
    choice = first_right(graph, judge, ranked);

    if (!interrupted && !options.quiet && options.compare)
        say("timing it beside Halide's autoschedulers, which can take minutes (Ctrl-C skips that)");
    if (!interrupted && !options.quiet)
        comparison = compare(graph, options, judge, choice, first);
    if (!options.quiet)
        show_comparison(judge, comparison, choice.rival);
}

std::string Tuning::apply() const
{
    return choice.rival.empty() ? apply_schedule(graph, choice.schedule)
                                : follow_rival(graph, choice.rival);
}

} // namespace ccgym
