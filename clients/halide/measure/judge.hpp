// Measures schedules, remembers them, and keeps the best.
#pragma once

#include "clients/halide/measure/checker.hpp"
#include "clients/halide/schedule/groups.hpp"
#include "clients/halide/support/project.hpp"

namespace ccgym
{

struct Trial {
    Schedule schedule;
    Clocks clocks = NO_CLOCKS;
    Verdict verdict = GOOD;
    std::string cause;
    /// Its ratio to the best trial in their race, times that one's time.
    double seconds = 0;
    double error = 0; ///< of that ratio
    double at = 0;    ///< since the start
    double compile_seconds = 0;
    std::vector<Lap> laps; ///< of its last race, one for each round that it stayed in
    // Only trials that may be needed again keep these.
    std::shared_ptr<MemoryFile> library;
    std::unique_ptr<Child> runner;
};

class Judge
{
  public:
    /// Starts to compile the references. With several `sizes`, a time is their mean, each scaled
    /// to the estimates.
    Judge(const Graph &graph, const Options &options, const std::vector<NamedShapes> &sizes = {});

    /// Compiles the schedules side by side, and checks what they compute. The trials live as long
    /// as the judge.
    std::vector<Trial *> admit(const std::vector<Schedule> &schedules, Clocks clocks);
    /// Times new trials in turn with the best and with `others`, each for as long as `goes_on`
    /// says. The machine's speed drifts, so only their ratios count.
    void race(const std::vector<Trial *> &newcomers, std::set<Trial *> others,
              const std::function<bool(const Trial &)> &goes_on);
    /// Ends the runners of all but these and the best.
    void keep_only(const std::set<Trial *> &wanted);
    /// All of the above for one schedule. One that has been seen is not timed again.
    Trial &measure(const Schedule &schedule, Clocks clocks = NO_CLOCKS);

    Trial *best() const
    {
        return champion;
    }
    /// One trial's time as a share of another's, in their last race.
    Ratio ratio_of(const Trial &trial, const Trial &other) const;
    /// The best and the next few, as the best may only have been lucky.
    std::vector<Trial *> finalists();
    /// The share of the budget that is spent.
    double progress() const;
    void show_progress() const;
    /// How long one run may take.
    double limit() const;

    std::deque<Trial> trials;
    const double started = seconds_now();
    Bench bench;
    Checker checker;
    double noise = 0.15; ///< as a Ratio takes it, from the races so far

  private:
    Plan plan_of(const Schedule &schedule) const;
    void check(Trial &trial);
    void run_lap(Trial &trial);
    void take_times(const std::vector<Trial *> &newcomers, const Trial &yardstick);

    const Graph &graph;
    const Options &options;
    std::map<std::string, Trial *> seen;
    Trial *champion = nullptr, *first = nullptr;
};

} // namespace ccgym
