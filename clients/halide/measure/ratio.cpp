#include "clients/halide/measure/ratio.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ccgym
{
namespace
{

constexpr double rounds_of_usual_noise = 4; ///< what it counts for, against the rounds at hand
constexpr double least_promise = 0.01;
/// In standard errors. A race is looked at after every round, so it ends early only on more.
constexpr double enough_for_gain = 1.3, enough_to_end = 2.3;

} // namespace

double median_of(std::vector<double> values)
{
    std::sort(values.begin(), values.end());
    return values.empty() ? INFINITY
                          : (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

Ratio::Ratio(std::vector<double> ratios, double noise)
    : rounds(ratios.size()), value(INFINITY), error(noise)
{
    if (ratios.empty())
        return;
    const auto count = double(rounds);
    for (double &ratio : ratios)
        ratio = std::log(std::max(ratio, 1e-9));
    // One run can be held up for any time, so its say is limited.
    const double middle = median_of(ratios), reach = 3 * std::max(noise, least_promise);
    for (double &ratio : ratios)
        ratio = std::clamp(ratio, middle - reach, middle + reach);
    const double mean = std::accumulate(ratios.begin(), ratios.end(), 0.0) / count;
    double squares = 0;
    for (double ratio : ratios)
        squares += (ratio - mean) * (ratio - mean);
    value = std::exp(mean);
    variance = rounds > 1 ? squares / (count - 1) : 0;
    error = std::sqrt((rounds_of_usual_noise * noise * noise + squares) /
                      (rounds_of_usual_noise + count - 1) / count);
}

bool Ratio::is_gain() const
{
    return std::log(value) + enough_for_gain * error < 0;
}

// A loss is believed sooner than a gain, as most changes lose and a false gain stays. The longer a
// race has gone on, the more it has to promise.
bool Ratio::is_in_doubt() const
{
    const double allowance = 1 - (1 + enough_to_end) * double(rounds) / most_rounds;
    return rounds < most_rounds && std::log(value) < allowance * error - least_promise &&
           (rounds < 3 || std::log(value) + enough_to_end * error > 0);
}

} // namespace ccgym
