#include "clients/halide/closing.hpp"

#include "clients/halide/library.hpp"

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
    const MemoryFile *library = nullptr;
    std::unique_ptr<MemoryFile> own_library = nullptr;
    std::unique_ptr<Child> build = nullptr, runner = nullptr;

    const MemoryFile &new_library()
    {
        return *(library = (own_library = std::make_unique<MemoryFile>()).get());
    }
    void fail(const Child &child)
    {
        result.failure = interrupted ? "interrupted" : child.cause;
    }
};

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
        if (std::optional<double> seconds = bench.time_with_rungen(*entrant.library, patience))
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
    const double limit = 10 + 10 * bench.reference_seconds;
    TimingLock lock;
    for (Entrant &entrant : entrants) {
        if (!entrant.result.failure.empty())
            continue;
        entrant.runner = bench.load(*entrant.library);
        for (size_t sample = 0; sample < bench.workload.sample_count; sample++)
            if (!bench.check_sample(*entrant.runner, sample, limit))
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
        if (!interrupted && judge.ratio_of(*trial, *winner).is_gain())
            winner = trial;
    return *winner;
}

Comparison compare(const Graph &graph, const Options &options, Judge &judge, const Trial &winner,
                   const Trial &first)
{
    std::deque<Entrant> entrants{};
    for (auto [name, trial] : {std::pair("tuned", &winner), std::pair("first guess", &first)}) {
        if (!entrants.empty() && &winner == &first)
            break;
        Entrant &entrant = entrants.emplace_back(Entrant{{name, "", {}}, trial->library.get()});
        if (!entrant.library || (trial->has_clocks && entrants.size() == 1))
            entrant.build =
                build_plan(graph, plan_for(graph, trial->schedule), false, entrant.new_library());
    }
    const size_t own_count = entrants.size();
    const double deadline = seconds_now() + options.compare_limit;
    for (const char *name : {"Adams2019", "Mullapudi2016"}) {
        if (!options.compare)
            break;
        Entrant &entrant = entrants.emplace_back(Entrant{{name, "", {}}});
        entrant.build = build_rival(graph, name, rival_memory(), entrant.new_library());
    }
    for (size_t i = 0; i < entrants.size(); i++) {
        Child *build = entrants[i].build.get();
        if (build && !build->await(i < own_count ? patience : deadline - seconds_now())) {
            entrants[i].fail(*build);
            entrants[i].result.failure +=
                build->verdict == SLOW && !interrupted ? " (see --compare-limit)" : "";
        }
    }
    time_entrants(judge, entrants);

    Comparison comparison{{}, "", judge.bench.rungen_obstacle};
    size_t best = 0;
    for (size_t i = 0; i < entrants.size(); i++) {
        Result &result = comparison.results.emplace_back(entrants[i].result);
        std::sort(result.rounds.begin(), result.rounds.end());
        if (i && !options.once && !interrupted && result.failure.empty() &&
            result.median() < (best ? 1 : rival_wins) * comparison.results[best].median())
            best = i;
    }
    Result emitted = comparison.results[best];
    if (own_count == 1) {
        comparison.results.insert(comparison.results.begin() + 1, comparison.results[0]);
        comparison.results[1].name = "first guess";
    }
    if (best) {
        comparison.keeps_first_guess = best < own_count;
        comparison.rival = best < own_count ? "" : emitted.name;
        emitted.name = "tuned";
        comparison.results[0].name = "search's best";
        comparison.results.insert(comparison.results.begin(), emitted);
    }
    return comparison;
}

} // namespace ccgym
