// How one time compares with another, from the rounds of a race on a machine that may be noisy.
#pragma once

#include <cstddef>
#include <vector>

namespace ccgym
{

double median_of(std::vector<double> values);

struct Ratio {
    static constexpr size_t most_rounds = 36;

    /// `ratios` has one for each round. `noise` is how much their logarithms usually vary.
    Ratio(std::vector<double> ratios, double noise);

    /// Whether it is below 1 by more than chance would explain.
    bool is_gain() const;
    /// Whether more rounds are worth their time.
    bool is_in_doubt() const;

    size_t rounds;
    double value;
    double variance = 0; ///< of the logarithms in these rounds alone
    double error;        ///< the standard error of the value's logarithm
};

} // namespace ccgym
