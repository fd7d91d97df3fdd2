// Races against a made-up clock. Fails if they take too many losses for gains, or miss real gains.
#include "clients/halide/measure/ratio.hpp"

#include <cstdio>
#include <random>

namespace
{

// The share of races that end in a gain. One round in twenty is held up.
double gains(double truth, double noise)
{
    constexpr int races = 2000;
    std::mt19937 dice(1); // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
    std::lognormal_distribution<> luck(0, noise);
    int count = 0;
    for (int race = 0; race < races; race++) {
        std::vector<double> ratios;
        do
            ratios.push_back(truth * luck(dice) * (dice() % 20 ? 1 : dice() % 2 ? 5 : 0.2));
        while (ccgym::Ratio(ratios, noise).is_in_doubt());
        count += ccgym::Ratio(ratios, noise).is_gain();
    }
    return double(count) / races;
}

} // namespace

int main()
{
    const struct {
        double truth, noise, least, most;
    } cases[] = {
        {1.1, 0.25, 0, 0.05}, {0.75, 0.25, 0.85, 1}, {1.03, 0.03, 0, 0.05}, {0.95, 0.03, 0.85, 1}};
    int status = 0;
    for (const auto &one : cases) {
        const double share = gains(one.truth, one.noise);
        std::printf("%.2f times the time, with noise of %.2f: %.3f gain\n", one.truth, one.noise,
                    share);
        status |= share < one.least || share > one.most;
    }
    return status;
}
