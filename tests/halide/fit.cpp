// usage: fit FIRST COUNT >>TIMES, and then fit <TIMES
// The first times schedules of the generated pipelines of those seeds. The second prints the cost
// model's weights that best explain the times, and how well they do on pipelines that it left out.
#include "clients/halide/cost/mutation.hpp"
#include "clients/halide/measure/judge.hpp"
#include "clients/halide/support/say.hpp"

#include <iostream>

namespace fit
{
namespace
{

using namespace ccgym;

constexpr int directive_limit = 10, guesses = 3, variants = 2, rounds = 7;
/// One seed in so many is left out of the fit.
constexpr unsigned left_out = 4;
/// The schedules avoid some expenses, whose weights would otherwise drift.
constexpr double stiffness = 2;

Graph graph_of(unsigned seed)
{
    const Target target = get_host_target();
    const AbstractGeneratorPtr generator =
        GeneratorRegistry::create("generated", GeneratorContext(target));
    generator->set_generatorparam_value("seed", std::to_string(seed));
    return {generator->build_pipeline(), target};
}

/// The model's own choices if its weights were others, and changes to those. Its errors matter
/// most among the schedules that it likes.
std::vector<Schedule> schedules_for(const Graph &graph, unsigned seed)
{
    Mutator mutator(graph, directive_limit, seed);
    const Weights usual = usual_weights(graph);
    std::set<Schedule> all;
    for (int guess = 0; guess < guesses; guess++) {
        Weights weights = usual;
        for (double &weight : weights)
            weight *= std::lognormal_distribution<>(0, guess ? 0.8 : 0.01)(mutator.dice);
        const Schedule base = guess_schedule(graph, mutator, weights, guess);
        const Placement placement(graph, base);
        const std::vector<Group> groups = groups_of(graph, placement);
        const double cost = mutator.model.cost(placement, usual);
        all.insert(base);
        for (int left = variants, tries = 0; left && tries < 1000; tries++) {
            const Schedule next =
                mutator.mutated(base, placement, groups[mutator.dice() % groups.size()]);
            const Placement there(graph, next);
            const double change = mutator.is_allowed(next, there)
                                      ? std::abs(std::log(mutator.model.cost(there, usual) / cost))
                                      : 0;
            left -= change > 0.03 && change < 0.4 && all.insert(next).second;
        }
    }
    return {all.begin(), all.end()};
}

void time_pipeline(unsigned seed)
{
    const Graph graph = graph_of(seed);
    Options options{std::map<std::string, std::string>()};
    options.seeded_inputs = 1;
    Judge judge(graph, options);
    const std::vector<Schedule> schedules = schedules_for(graph, seed);
    std::vector<Trial *> trials;
    for (size_t at = 0; at < schedules.size(); at += thread_count()) {
        const auto end =
            schedules.begin() + ptrdiff_t(std::min(schedules.size(), at + thread_count()));
        for (Trial *trial : judge.admit({schedules.begin() + ptrdiff_t(at), end}, NO_CLOCKS))
            trials.push_back(trial);
    }
    judge.race(trials, {}, [](const Trial &trial) { return trial.laps.size() < rounds; });
    for (const Trial &trial : judge.trials) {
        if (trial.verdict) {
            say(format("seed %u: ", seed) + trial.cause);
            continue;
        }
        double least = INFINITY;
        for (const Lap &lap : trial.laps)
            least = std::min(least, lap.total);
        std::cout << seed << " " << least;
        for (const Directives &directives : trial.schedule)
            for (int value : directives)
                std::cout << " " << value;
        std::cout << '\n';
    }
    std::cout.flush(); // before the next child is forked
}

using Timings = std::vector<std::pair<Expenses, double>>;

/// By seed.
std::map<unsigned, Timings> read_timings(Weights &usual)
{
    std::map<unsigned, Timings> all;
    std::map<unsigned, Graph> graphs;
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream row(line);
        unsigned seed = 0;
        double seconds = 0;
        if (!(row >> seed >> seconds))
            continue;
        if (!graphs.count(seed))
            graphs.emplace(seed, graph_of(seed));
        const Graph &graph = graphs.at(seed);
        Schedule schedule(graph.steps.size());
        for (Directives &directives : schedule)
            for (int &value : directives)
                row >> value;
        const Placement placement(graph, schedule);
        Model model(graph);
        Expenses sum{};
        for (const Group &group : groups_of(graph, placement)) {
            const Expenses &own = model.expenses(placement, group);
            std::transform(own.begin(), own.end(), sum.begin(), sum.begin(), std::plus());
        }
        usual = usual_weights(graph);
        sum[CODE] = 0;
        all[seed].emplace_back(sum, seconds);
    }
    return all;
}

/// The geometric mean, over the seeds that were left out, of the time of the schedule that the
/// model likes best over that of the fastest.
double regret_of(const std::map<unsigned, Timings> &all, const Weights &weights)
{
    double sum = 0, count = 0;
    for (const auto &[seed, timings] : all) {
        if (seed % left_out)
            continue;
        auto least = [&own = timings](const auto &key) {
            return std::min_element(own.begin(), own.end(),
                                    [&](const auto &a, const auto &b) { return key(a) < key(b); })
                ->second;
        };
        sum += std::log(least([&](const auto &one) { return cost_of(one.first, weights); }) /
                        least([](const auto &one) { return one.second; }));
        count++;
    }
    return std::exp(sum / count);
}

void fit_weights()
{
    Weights usual{};
    const std::map<unsigned, Timings> all = read_timings(usual);
    Calibration calibration;
    for (const auto &[seed, timings] : all) {
        // So that each pipeline counts as much as any other.
        const double scale = 1e-3 / timings.back().second;
        for (auto [expenses, seconds] : timings) {
            for (double &amount : expenses)
                amount *= scale;
            if (seed % left_out)
                calibration.add(int(seed), expenses, seconds * scale);
        }
    }
    const Weights fitted = calibration.fit(usual, stiffness);
    for (size_t i = 0; i < CODE; i++)
        std::printf("weight %zu: %.2g, was %.2g\n", i, fitted[i], usual[i]);
    std::printf("on the pipelines left out, its choice takes %.3f times the best time, was %.3f\n",
                regret_of(all, fitted), regret_of(all, usual));
}

} // namespace
} // namespace fit

int main(int count, char **args) // NOLINT(bugprone-exception-escape)
{
    if (count != 3) {
        fit::fit_weights();
        return 0;
    }
    for (int seed = std::stoi(args[1]), end = seed + std::stoi(args[2]); seed < end; seed++)
        fit::time_pipeline(seed);
    return 0;
}
