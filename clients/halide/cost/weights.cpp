// What each of the model's expenses costs, before anything is timed and after.
#include "clients/halide/cost/model.hpp"

#include <numeric>

namespace ccgym
{

Weights usual_weights(const Graph &graph)
{
    Weights weights{};
    weights[ARITHMETIC] = 0.07;
    weights[LOADS] = 0.092;
    weights[SPLIT_LOADS] = 0.036;
    weights[SHUFFLES] = 0.14;
    weights[WEAVES] = 0.19;
    weights[REPEATS] = 0.15;
    weights[EDGES] = 0.6;
    weights[GATHERS] = 0.37;
    weights[STORES] = 0.21;
    weights[STALLS] = 0.15;
    weights[LOOPS] = 1.3;
    weights[TURNS] = 0.11;
    weights[ADDRESSES] = 0.25;
    weights[FROM_SECOND] = 0.0043;
    weights[FROM_LAST] = 0.0076;
    weights[FROM_MEMORY] = 0.019;
    weights[SEGMENTS] = 21;
    weights[FAULTS] = 0.37;
    weights[TASKS] = 300;
    // A slow compile costs the search a share of its gain, so this grows with the pipeline's work.
    weights[CODE] = 1;
    for (const Step &step : graph.steps)
        weights[CODE] += 2e-7 * step.points * step.work.width / graph.machine.threads;
    weights[DOUBT] = 0.0045;
    return weights;
}

double cost_of(const Expenses &expenses, const Weights &weights)
{
    return std::inner_product(expenses.begin(), expenses.end(), weights.begin(), 0.0);
}

void Calibration::add(int root, const Expenses &expenses, double seconds)
{
    if (seconds <= 0)
        return;
    timings[root].emplace_back(expenses, seconds * 1e9);
    timings[root].back().first[CODE] = timings[root].back().first[DOUBT] = 0;
}

// Gradient descent on the logarithms. Differences between the schedules of one Func matter more
// than what the model misses in all of them, so most of that is taken out.
Weights Calibration::fit(const Weights &usual, double stiffness) const
{
    constexpr double outlier = 0.15, shared_error = 0.8;
    Weights weights = usual;
    double longest = 0;
    for (const auto &[root, all] : timings)
        longest = std::max(longest, all.back().second);
    for (int round = 0; round < 100; round++) {
        Expenses slope{}, curve{};
        for (const auto &[root, all] : timings) {
            double mean_error = 0, importance = std::min(1.0, all.back().second / longest);
            for (const auto &[expenses, time] : all)
                mean_error +=
                    std::log((cost_of(expenses, weights) + 1) / time) / double(all.size());
            for (const auto &[expenses, time] : all) {
                double cost = cost_of(expenses, weights) + 1;
                double error = std::clamp(std::log(cost / time) - shared_error * mean_error,
                                          -outlier, outlier);
                for (size_t i = 0; i < EXPENSE_COUNT; i++) {
                    slope[i] += importance * error * expenses[i] * weights[i] / cost;
                    curve[i] += importance * expenses[i] * weights[i] / cost;
                }
            }
        }
        for (size_t i = 0; i < EXPENSE_COUNT; i++)
            weights[i] *= std::exp(-(slope[i] + stiffness * std::log(weights[i] / usual[i])) /
                                   (curve[i] + stiffness));
    }
    return weights;
}

} // namespace ccgym
