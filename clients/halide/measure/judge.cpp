#include "clients/halide/measure/judge.hpp"

#include "clients/halide/measure/library.hpp"
#include "clients/halide/support/say.hpp"

#include <unistd.h>

namespace ccgym
{
namespace
{

constexpr double glance = 0.012;
constexpr size_t finalist_count = 4;

void take_verdict(Trial &trial, const Child &child)
{
    trial.verdict = child.verdict;
    trial.cause = child.cause;
}

} // namespace

Ratio Judge::ratio_of(const Trial &trial, const Trial &other) const
{
    std::vector<double> ratios;
    ratios.reserve(trial.laps.size());
    for (size_t i = 0; i < std::min(trial.laps.size(), other.laps.size()); i++)
        ratios.push_back(trial.laps[i].total / other.laps[i].total);
    return ratio_of_rounds(ratios.data(), ratios.size(), noise);
}

Judge::Judge(const Graph &of, const Options &with, const std::vector<NamedShapes> &sizes)
    : bench(of, with, sizes), checker(of, bench), graph(of), options(with)
{
}

/// The loops for small sizes take time to compile, and do not run at the estimates.
Plan Judge::plan_of(const Schedule &schedule) const
{
    return bench.sizes.size() > 1 ? plan_for(graph, schedule) : plan_for_estimates(graph, schedule);
}

double Judge::progress() const
{
    return std::max(options.budget > 0 ? (seconds_now() - started) / options.budget : 0,
                    options.candidates ? double(trials.size()) / options.candidates : 0);
}

void Judge::show_progress() const
{
    if (options.quiet)
        return;
    static const Trial *shown;
    static double shown_at;
    double elapsed = seconds_now() - started;
    std::string line =
        format("%zu candidates, best %.3f ms", trials.size(), best()->seconds * 1000);
    if (options.budget > 0)
        line += format(", %.0f s left", std::max(0.0, options.budget - elapsed));
    if (isatty(STDERR_FILENO)) {
        say_for_now(line);
    } else if (!shown || (shown != best() && elapsed > shown_at + 5)) {
        say(line);
        shown = best();
        shown_at = elapsed;
    }
}

double Judge::limit() const
{
    return champion ? 0.3 + 10 * champion->seconds : checker.limit();
}

void Judge::check(Trial &trial)
{
    Child &runner = *(trial.runner = bench.load(*trial.library));
    Subject subject(graph, plan_of(trial.schedule));
    TimingLock lock;
    checker.check_at_estimates(subject, runner, limit());
    take_verdict(trial, runner);
}

std::vector<Trial *> Judge::admit(const std::vector<Schedule> &schedules, Clocks clocks)
{
    std::vector<Trial *> batch;
    std::vector<std::unique_ptr<Child>> builds;
    for (const Schedule &schedule : schedules) {
        Trial &trial = *batch.emplace_back(&trials.emplace_back());
        trial.schedule = schedule;
        trial.clocks = clocks;
        trial.library = std::make_shared<MemoryFile>();
        const Plan plan = plan_of(schedule);
        builds.push_back(clocks ? build_with_clocks(graph, plan, schedule, clocks, *trial.library)
                                : build_plan(graph, plan, AS_SHIPPED, *trial.library));
    }

    const double deadline =
        seconds_now() +
        (champion ? 2 + 3 * std::max(champion->compile_seconds, first->compile_seconds) : patience);
    for (size_t i = 0; i < batch.size(); i++) {
        builds[i]->await(deadline - seconds_now());
        batch[i]->compile_seconds = builds[i]->seconds;
        take_verdict(*batch[i], *builds[i]);
    }
    if (bench.workload.samples.empty())
        checker.calibrate(trials[0].schedule, *builds[0]);
    for (Trial *trial : batch) {
        if (!trial->verdict)
            check(*trial);
        trial->at = seconds_now() - started;
    }
    return batch;
}

void Judge::run_lap(Trial &trial)
{
    // One that has been timed before is known to be good, whatever became of its process.
    if (trial.seconds > 0 && (!trial.runner || trial.runner->verdict))
        trial.runner = bench.load(*trial.library);
    Lap lap;
    if (bench.time(*trial.runner, glance, trial.seconds > 0 ? patience : limit(), lap))
        trial.laps.push_back(lap);
    else if (trial.seconds == 0)
        take_verdict(trial, *trial.runner);
}

void Judge::race(const std::vector<Trial *> &newcomers, std::set<Trial *> others,
                 const std::function<bool(const Trial &)> &goes_on)
{
    std::vector<Trial *> open;
    std::copy_if(newcomers.begin(), newcomers.end(), std::back_inserter(open),
                 [](const Trial *trial) { return !trial->verdict; });
    if (open.empty())
        return;
    Trial *const yardstick = champion ? champion : open[0];
    if (champion)
        others.insert(champion);
    for (Trial *trial : others)
        trial->laps.clear();
    TimingLock lock;
    for (size_t round = 0; !open.empty(); round++) {
        // The first to run after a pause is at a disadvantage, so they take turns at that.
        std::vector<Trial *> order(others.begin(), others.end());
        order.insert(order.end(), open.begin(), open.end());
        std::rotate(order.begin(), order.begin() + ptrdiff_t(round % order.size()), order.end());
        for (Trial *trial : order)
            run_lap(*trial);
        auto is_done = [&](const Trial *trial) {
            return trial->verdict || interrupted || round >= RATIO_MOST_ROUNDS || !goes_on(*trial);
        };
        open.erase(std::remove_if(open.begin(), open.end(), is_done), open.end());
    }
    take_times(newcomers, *yardstick);
}

void Judge::take_times(const std::vector<Trial *> &newcomers, const Trial &yardstick)
{
    std::vector<double> totals;
    totals.reserve(yardstick.laps.size());
    for (const Lap &lap : yardstick.laps)
        totals.push_back(lap.total);
    // A new best was partly lucky. Without a pull towards the clock, that luck would compound.
    // A policy's trials have no clocks, and keep their times, as its rewards are made of them.
    if (champion != first && champion->clocks && !totals.empty())
        champion->seconds *= std::pow(median_of(totals) / champion->seconds, 0.2);
    const double scale = champion ? champion->seconds : median_of(totals);
    for (Trial *trial : newcomers) {
        if (trial->verdict)
            continue;
        const Ratio ratio = ratio_of(*trial, yardstick);
        trial->error = ratio.error;
        if (!std::isfinite(trial->seconds = scale * ratio.value)) {
            trial->verdict = SLOW;
            trial->cause = "it was interrupted";
        } else if (!champion || (ratio_is_gain(ratio) && trial->seconds < champion->seconds)) {
            champion = trial;
        }
        if (trial != &yardstick && ratio.rounds > 1) {
            const double kept = std::pow(0.96, double(ratio.rounds - 1));
            noise = std::sqrt(kept * noise * noise + (1 - kept) * ratio.variance);
        }
    }
    first = first ? first : champion;
}

void Judge::keep_only(const std::set<Trial *> &wanted)
{
    const std::vector<Trial *> fastest = finalists();
    for (Trial &trial : trials) {
        if (&trial == champion || wanted.count(&trial))
            continue;
        trial.runner = nullptr;
        trial.laps = {};
        if (&trial != first && !std::count(fastest.begin(), fastest.end(), &trial))
            trial.library = nullptr;
    }
}

Trial &Judge::measure(const Schedule &schedule, Clocks clocks)
{
    Trial *&known = seen[source_of(graph, plan_of(schedule))];
    if (known)
        return *known;
    known = admit({schedule}, clocks)[0];
    race({known}, {}, [&](const Trial &trial) {
        return champion ? ratio_is_in_doubt(ratio_of(trial, *champion)) : trial.laps.size() < 3;
    });
    keep_only({known});
    return *known;
}

std::vector<Trial *> Judge::finalists()
{
    std::vector<Trial *> good;
    for (Trial &trial : trials)
        if (!trial.verdict && trial.library)
            good.push_back(&trial);
    auto bound = [&](const Trial *trial) {
        return trial == champion ? 0 : trial->seconds * std::exp(2 * trial->error);
    };
    std::sort(good.begin(), good.end(),
              [&](const Trial *a, const Trial *b) { return bound(a) < bound(b); });
    good.resize(std::min(good.size(), finalist_count));
    return good;
}

} // namespace ccgym
