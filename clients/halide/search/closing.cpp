#include "clients/halide/search/closing.hpp"

#include "clients/halide/measure/library.hpp"
#include "clients/halide/support/say.hpp"

#include <unistd.h>

namespace ccgym
{
namespace
{

constexpr int choosing_rounds = 9, comparing_rounds = 5;
/// A machine with this much noise gets three times the rounds.
constexpr double much_noise = 0.1;
constexpr size_t few_trials = 20; ///< after which the noise is known
constexpr double choosing_lap = 0.03, comparing_lap = 0.1;
/// Another schedule than the search's is emitted if it takes at most this share of the time.
constexpr double rival_wins = 0.98;

struct Entrant {
    Result result;
    Choice choice;
    std::unique_ptr<Child> build = nullptr, runner = nullptr;

    void fail(const Child &child)
    {
        result.failure = interrupted ? "interrupted" : child.cause;
    }
};

/// What is wrong with it, or empty.
std::string flaw_of(Judge &judge, Choice &choice)
{
    const std::unique_ptr<Child> runner = judge.bench.load(*choice.library);
    TimingLock lock;
    return judge.checker.check_fully(choice.subject, *runner) ? "" : runner->cause;
}

/// Builds the choice's schedule for all sizes.
std::string build_and_check(const Graph &graph, Judge &judge, Choice &choice)
{
    choice.library = std::make_shared<MemoryFile>();
    const Plan plan = plan_for(graph, choice.schedule);
    choice.subject = {graph, plan};
    const std::unique_ptr<Child> build = build_plan(graph, plan, AS_SHIPPED, *choice.library);
    return build->await(patience) ? flaw_of(judge, choice) : build->cause;
}

int rounds_for(int rounds, const Judge &judge)
{
    return judge.noise > much_noise && judge.trials.size() > few_trials && !interrupted ? 3 * rounds
                                                                                        : rounds;
}

/// Each of the two gets a quarter of the machine's memory.
size_t rival_memory()
{
    return size_t(sysconf(_SC_PHYS_PAGES)) * getpagesize() / 4;
}

/// Returns false if RunGen turned out to be unable, so that the rounds must start again.
bool run_round(Bench &bench, std::deque<Entrant> &entrants, double limit)
{
    const bool uses_rungen = bench.rungen_obstacle.empty();
    for (Entrant &entrant : entrants) {
        Lap lap;
        if (!entrant.result.failure.empty())
            continue;
        if (std::optional<double> seconds =
                bench.time_with_rungen(*entrant.choice.library, patience))
            entrant.result.rounds.push_back(*seconds);
        else if (uses_rungen)
            return false;
        else if (bench.time(*entrant.runner, comparing_lap, limit, lap))
            entrant.result.rounds.push_back(lap.total);
        else
            entrant.fail(*entrant.runner);
    }
    return true;
}

void time_entrants(Judge &judge, std::deque<Entrant> &entrants)
{
    Bench &bench = judge.bench;
    const double limit = judge.checker.limit();
    TimingLock lock;
    for (Entrant &entrant : entrants) {
        if (!entrant.result.failure.empty())
            continue;
        // Only one that would win is checked.
        entrant.runner = bench.load(*entrant.choice.library);
        if (Lap lap; !bench.time(*entrant.runner, 0, limit, lap))
            entrant.fail(*entrant.runner);
    }
    for (int round = 0; round < rounds_for(comparing_rounds, judge); round++) {
        if (run_round(bench, entrants, limit))
            continue;
        for (Entrant &entrant : entrants)
            entrant.result.rounds.clear();
        round = -1;
    }
}

std::deque<Entrant> build_entrants(const Graph &graph, const Options &options, Judge &judge,
                                   const Choice &choice, const Trial &first)
{
    std::deque<Entrant> entrants;
    entrants.push_back({{"tuned", "", {}}, choice});
    if (first.schedule != choice.schedule)
        entrants.push_back({{"first guess", "", {}}, {first.schedule, "", {}, first.library}});
    const double deadline = seconds_now() + options.compare_limit;
    for (const char *name : {"Adams2019", "Mullapudi2016"}) {
        if (!options.compare)
            break;
        Choice rival{choice.schedule, name, {}, std::make_shared<MemoryFile>()};
        if (judge.checker.rounds())
            rival.subject.strict = std::make_shared<MemoryFile>();
        entrants.push_back(
            {{name, "", {}},
             rival,
             build_rival(graph, name, rival_memory(), *rival.library, rival.subject.strict.get())});
    }
    for (Entrant &entrant : entrants) {
        if (!entrant.build || entrant.build->await(deadline - seconds_now()))
            continue;
        entrant.fail(*entrant.build);
        if (entrant.build->verdict == SLOW && !interrupted)
            entrant.result.failure += " (see --compare-limit)";
    }
    return entrants;
}

/// The fastest of those that beat the first, and have no flaw. Otherwise the first.
Entrant &find_winner(const Graph &graph, Judge &judge, std::deque<Entrant> &entrants)
{
    std::multimap<double, Entrant *> faster;
    for (Entrant &entrant : entrants)
        if (entrant.result.failure.empty() &&
            entrant.result.median() < rival_wins * entrants[0].result.median())
            faster.emplace(entrant.result.median(), &entrant);
    for (auto [seconds, entrant] : faster) {
        Choice &choice = entrant->choice;
        entrant->result.flaw =
            choice.rival.empty() ? build_and_check(graph, judge, choice) : flaw_of(judge, choice);
        if (entrant->result.flaw.empty() && !interrupted)
            return *entrant;
    }
    return entrants[0];
}

} // namespace

Trial &choose(Judge &judge, const std::vector<Trial *> &finalists)
{
    if (finalists.size() == 1 || interrupted)
        return *finalists[0];
    TimingLock lock;
    for (Trial *trial : finalists) {
        trial->runner = nullptr;
        trial->laps.clear();
    }
    // A process can be lucky in its memory, so each round has new ones.
    for (int round = 0; round < rounds_for(choosing_rounds, judge); round++) {
        for (Trial *trial : finalists) {
            const std::unique_ptr<Child> runner = judge.bench.load(*trial->library);
            if (Lap lap; judge.bench.time(*runner, 0, patience, lap) &&
                         judge.bench.time(*runner, choosing_lap, patience, lap))
                trial->laps.push_back(lap);
        }
    }
    Trial *winner = finalists[0];
    for (Trial *trial : finalists)
        if (!interrupted && ratio_is_gain(judge.ratio_of(*trial, *winner)))
            winner = trial;
    return *winner;
}

Choice first_right(const Graph &graph, Judge &judge, const std::vector<Schedule> &schedules)
{
    const Insistence insistence;
    std::set<Schedule> tried;
    std::string flaw;
    for (const Schedule &schedule : schedules) {
        if (!tried.insert(schedule).second)
            continue;
        if (!flaw.empty())
            say("warning: trying a slower schedule, as a faster one fails the last checks: " +
                flaw);
        Choice choice{schedule, "", {}, nullptr};
        if ((flaw = build_and_check(graph, judge, choice)).empty())
            return choice;
    }
    throw Failure("the schedule fails the last checks: " + flaw);
}

Comparison compare(const Graph &graph, const Options &options, Judge &judge, Choice &choice,
                   const Trial &first)
{
    const bool is_first_guess = first.schedule == choice.schedule;
    std::deque<Entrant> entrants = build_entrants(graph, options, judge, choice, first);
    time_entrants(judge, entrants);
    for (Entrant &entrant : entrants)
        std::sort(entrant.result.rounds.begin(), entrant.result.rounds.end());
    const Entrant &winner =
        options.once || interrupted ? entrants[0] : find_winner(graph, judge, entrants);

    Comparison comparison{{}, judge.bench.rungen_obstacle};
    std::vector<Result> &results = comparison.results;
    for (const Entrant &entrant : entrants)
        results.push_back(entrant.result);
    if (is_first_guess)
        results.insert(results.begin() + 1, results[0])->name = "first guess";
    if (&winner != &entrants[0]) {
        results[0].name = "search's best";
        results.insert(results.begin(), winner.result)->name = "tuned";
    }
    choice = winner.choice;
    return comparison;
}

void check_emitted(Judge &judge, Subject subject, const std::string &pattern)
{
    const Insistence insistence;
    subject.is_emitted = true;
    subject.plan = Plan();
    Choice emitted{{}, "", subject, std::make_shared<MemoryFile>()};
    const std::unique_ptr<Child> link = build_emitted(judge.bench.graph, pattern, *emitted.library);
    const std::string flaw = link->await(patience) ? flaw_of(judge, emitted) : link->cause;
    if (!flaw.empty())
        throw Failure("the library that the generator wrote fails the last checks: " + flaw);
}

} // namespace ccgym
