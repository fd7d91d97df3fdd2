// The autoscheduler "CCGym": it times schedules until its budget is spent, and leaves the best on
// the generator's pipeline.
#include "clients/halide/cost/mutation.hpp"
#include "clients/halide/measure/library.hpp"
#include "clients/halide/search/report.hpp"
#include "clients/halide/search/search.hpp"
#include "clients/halide/support/say.hpp"

#include <unistd.h>

namespace ccgym
{
namespace
{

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

void check_size(const Graph &graph)
{
    if (graph.nodes.size() > TIMER_MOST_PARTS)
        throw Failure(format("the pipeline has more than %d Funcs", TIMER_MOST_PARTS));
    for (const Node &node : graph.nodes)
        if (node.shape.size() > TIMER_MOST_DIMENSIONS)
            throw Failure(node.function.name() +
                          format(" has more than %d dimensions", TIMER_MOST_DIMENSIONS));
}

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
        Trial &trial = judge.measure(guess, options.channel.empty());
        if (!trial.verdict)
            return trial;
        if (interrupted)
            throw Failure("interrupted before any schedule was timed");
    }
    throw Failure("no schedule works: " + judge.trials.back().cause);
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

const Graph *checked(const Graph *graph)
{
    check_size(*graph);
    tell_of(*graph);
    return graph;
}

/// It outlives the autoscheduler's call, to check what the generator then writes.
struct Tuning {
    Tuning(const Pipeline &pipeline, const Target &target) : graph(pipeline, target)
    {
    }
    void search();
    /// Returns the source.
    std::string apply() const;
    void finish();

    const Options options;
    const Graph graph;
    Judge judge{*checked(&graph), options};
    Choice choice;
    Comparison comparison;
};

void Tuning::search()
{
    std::vector<Schedule> guesses = first_schedules(graph, options.max_stage_directives);
    if (std::optional<Schedule> earlier =
            options.channel.empty() ? read_schedule(options.earlier, graph) : std::nullopt) {
        say("going on from the schedule in " + options.earlier);
        guesses.insert(guesses.begin(), *earlier);
    }
    Trial &first = starting_point(graph, options, judge, guesses);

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
    if (!choice.rival.empty())
        return follow_rival(graph, choice.rival);
    const Plan plan = plan_for(graph, choice.schedule);
    std::string source = source_of(graph, plan);
    follow(graph, plan);
    return source;
}

/// `ccgym halide` keeps the outputs only if there is a report.
void Tuning::finish()
{
    if (!options.emitted.empty())
        check_emitted(judge, choice.subject, options.emitted);
    if (!options.report.empty())
        write_report(options.report, judge, comparison, graph, choice);
}

void or_exit(const std::function<void()> &work)
{
    try {
        work();
    } catch (const Failure &failure) {
        say(std::string("error: ") + failure.what());
        _exit(1);
    }
}

void tune(const Pipeline &pipeline, const Target &target, AutoSchedulerResults *out)
{
    or_exit([&] {
        check_target(target);
        catch_interrupts();
        auto tuning = std::make_unique<Tuning>(pipeline, target);
        tuning->search();
        out->schedule_source = tuning->apply();
        if (tuning->options.emitted.empty())
            return tuning->finish();
        on_exit(
            [](int status, void *last) {
                if (!status)
                    or_exit([&] { static_cast<Tuning *>(last)->finish(); });
            },
            tuning.release());
    });
}

__attribute__((constructor)) void enrol()
{
    add_autoscheduler("CCGym", tune);
}

} // namespace
} // namespace ccgym
