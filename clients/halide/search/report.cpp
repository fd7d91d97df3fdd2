#include "clients/halide/search/report.hpp"

#include "clients/halide/support/say.hpp"

namespace ccgym
{
namespace
{

const char *const verdicts[] = {"good", "invalid", "wrong", "crashed", "slow"};

} // namespace

void show_comparison(const Judge &judge, const Comparison &comparison, const std::string &rival)
{
    const std::vector<Result> &results = comparison.results;
    std::string counts =
        format("%zu candidates in %.0f s", judge.trials.size(), judge.trials.back().at);
    for (int verdict = INVALID; verdict <= (interrupted ? CRASHED : SLOW); verdict++)
        if (auto count =
                std::count_if(judge.trials.begin(), judge.trials.end(),
                              [&](const Trial &trial) { return trial.verdict == verdict; }))
            counts += format(", %td %s", count, verdicts[verdict]);
    say(counts);
    if (!results.empty() && !interrupted)
        say(comparison.rungen_obstacle.empty()
                ? "as libraries, timed by Halide's RunGen:"
                : "as libraries, not timed by RunGen (" + comparison.rungen_obstacle + "):");
    for (const Result &result : results) {
        const int digits = result.median() < 1e-5 ? 6 : 3;
        std::string line = format("%-14s ", result.name.c_str());
        if (!result.failure.empty())
            line += "not timed again: " + result.failure;
        else
            line += format("%9.*f ms (%.*f to %.*f)", digits, result.median() * 1000, digits,
                           result.rounds.front() * 1000, digits, result.rounds.back() * 1000);
        if (result.failure.empty() && results[0].failure.empty() && &result != results.data())
            line += format("  %.2fx the tuned time", result.median() / results[0].median());
        say(line);
    }
    for (const Result &result : results)
        if (!result.flaw.empty() && !interrupted)
            say(result.name + " is faster, but is not emitted: " + result.flaw);
    if (!rival.empty())
        say("the schedule of " + rival + " is the fastest, so that is the one emitted");
}

void plot_search(buf &text, const Judge &judge)
{
    std::vector<point> all, best;
    for (size_t i = 0; i < judge.trials.size(); i++) {
        const point here{double(i + 1), judge.trials[i].seconds * 1000};
        if (judge.trials[i].verdict)
            continue;
        best.push_back({here.x, best.empty() ? here.y : std::min(here.y, best.back().y)});
        if (here.y < 2 * best[0].y)
            all.push_back(here);
    }
    const plot chart{"candidates", "milliseconds", best.data(), best.size(),
                     all.data(),   all.size(),     nullptr};
    plot_svg(&text, &chart);
}

json_t *report_of(const Judge &judge, const Comparison &final, const Choice &choice)
{
    json_t *candidates = json_array(), *comparison = json_object();
    for (const Trial &trial : judge.trials)
        json_array_append_new(
            candidates,
            json_pack("{sf ss so so}", "at", trial.at, "verdict", verdicts[trial.verdict], "cause",
                      json_text(trial.cause.c_str()), "ms",
                      trial.verdict ? json_null() : json_real(trial.seconds * 1000)));
    for (const Result &result : final.results)
        json_object_set_new(
            comparison, result.name.c_str(),
            !result.failure.empty()
                ? json_pack("{so}", "error", json_text(result.failure.c_str()))
                : json_pack("{sf sf sf so*}", "ms", result.median() * 1000, "least_ms",
                            result.rounds.front() * 1000, "most_ms", result.rounds.back() * 1000,
                            "flaw",
                            result.flaw.empty() ? nullptr : json_text(result.flaw.c_str())));
    return json_pack("{ss so so}", "emitted", choice.rival.empty() ? "ccgym" : choice.rival.c_str(),
                     "comparison", comparison, "candidates", candidates);
}

} // namespace ccgym
