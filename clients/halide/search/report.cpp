#include "clients/halide/search/report.hpp"

#include "clients/halide/support/say.hpp"

#include <unistd.h>

namespace ccgym
{
namespace
{

const char *const verdicts[] = {"good", "invalid", "wrong", "crashed", "slow"};

void save(const std::string &path, buf &text)
{
    err problem;
    bool ok = file_replace(path.c_str(), text.data, text.size, &problem);
    buf_free(&text);
    if (!ok)
        throw Failure(problem.text);
}

/// It changes with the target, and with the pipeline's form or sizes.
std::string fingerprint_of(const Graph &graph)
{
    std::string facts = graph.target.to_string();
    for (const Step &step : graph.steps) {
        facts += format(" %d %g %g", step.node, step.points, step.operations);
        for (auto [producer, count] : step.calls)
            facts += format(" %d %d", producer, count);
    }
    return format("%016zx", std::hash<std::string>()(facts));
}

} // namespace

std::optional<Schedule> read_schedule(const std::string &path, const Graph &graph)
{
    constexpr Directives most = {AT_ROOT, 1, 16384,    4096,        128, 3,  8, 16,
                                 16,      1, UNROLLED, AROUND_TILE, 1,   16, 2};
    json_t *json = json_load_file(path.c_str(), 0, nullptr);
    const json_t *stages = json_object_get(json, "schedule");
    Schedule schedule(graph.steps.size());
    bool fits = json_get_text(json, "pipeline", "") == fingerprint_of(graph);
    for (size_t step = 0; fits && step < schedule.size(); step++) {
        const char *text = json_string_value(json_array_get(stages, step));
        std::istringstream row(text ? text : "");
        for (size_t i = 0; i < DIRECTIVE_COUNT; i++)
            fits &=
                row >> schedule[step][i] && schedule[step][i] >= 0 && schedule[step][i] <= most[i];
    }
    json_decref(json);
    return fits ? std::optional(schedule) : std::nullopt;
}

void show_progress(const Judge &judge, const Options &options)
{
    if (options.quiet)
        return;
    static const Trial *shown;
    static double shown_at;
    double elapsed = seconds_now() - judge.started;
    std::string line =
        format("%zu candidates, best %.3f ms", judge.trials.size(), judge.best()->seconds * 1000);
    if (options.budget > 0)
        line += format(", %.0f s left", std::max(0.0, options.budget - elapsed));
    if (isatty(STDERR_FILENO)) {
        say_for_now(line);
    } else if (!shown || (shown != judge.best() && elapsed > shown_at + 5)) {
        say(line);
        shown = judge.best();
        shown_at = elapsed;
    }
}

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

void write_report(const std::string &base, const Judge &judge, const Comparison &final,
                  const Graph &graph, const Choice &choice)
{
    std::vector<point> all, best;
    json_t *candidates = json_array(), *comparison = json_object();
    for (const Trial &trial : judge.trials) {
        point here{double(json_array_size(candidates) + 1), trial.seconds * 1000};
        json_array_append_new(
            candidates, json_pack("{sf ss so so}", "at", trial.at, "verdict",
                                  verdicts[trial.verdict], "cause", json_text(trial.cause.c_str()),
                                  "ms", trial.verdict ? json_null() : json_real(here.y)));
        if (trial.verdict)
            continue;
        best.push_back({here.x, best.empty() ? here.y : std::min(here.y, best.back().y)});
        if (here.y < 2 * best[0].y)
            all.push_back(here);
    }
    for (const Result &result : final.results)
        json_object_set_new(
            comparison, result.name.c_str(),
            !result.failure.empty()
                ? json_pack("{so}", "error", json_text(result.failure.c_str()))
                : json_pack("{sf sf sf so*}", "ms", result.median() * 1000, "least_ms",
                            result.rounds.front() * 1000, "most_ms", result.rounds.back() * 1000,
                            "flaw",
                            result.flaw.empty() ? nullptr : json_text(result.flaw.c_str())));

    buf text{};
    const plot chart{"candidates", "milliseconds", best.data(), best.size(),
                     all.data(),   all.size(),     nullptr};
    plot_svg(&text, &chart);
    save(base + ".tuning.svg", text);
    json_t *json = json_pack("{si ss so so}", "format", 1, "emitted",
                             choice.rival.empty() ? "ccgym" : choice.rival.c_str(), "comparison",
                             comparison, "candidates", candidates);
    json_t *stages = json_array();
    for (const Directives &directives : choice.schedule) {
        std::string row;
        for (int value : directives)
            row += std::to_string(value) + " ";
        json_array_append_new(stages, json_stringn(row.c_str(), row.size() - 1));
    }
    json_object_set_new(json, "pipeline", json_string(fingerprint_of(graph).c_str()));
    json_object_set_new(json, "schedule", stages);
    json_append(&text, json, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
    json_decref(json);
    save(base + ".tuning.json", text);
}

} // namespace ccgym
