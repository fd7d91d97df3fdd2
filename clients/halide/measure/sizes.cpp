#include "clients/halide/measure/sizes.hpp"

#include <random>

namespace ccgym
{
namespace
{

using Resizer = std::function<Span(size_t argument, size_t dim, Span estimate)>;

Workload::Shapes resized(const Workload &workload, const Resizer &resize)
{
    Workload::Shapes shapes = workload.shapes;
    for (size_t i = 0; i < shapes.size(); i++)
        for (size_t dim = 0; dim < shapes[i].size(); dim++)
            shapes[i][dim] = resize(i, dim, shapes[i][dim]);
    return shapes;
}

/// The longest estimate of each dimension.
std::vector<int> longest_extents(const Workload &workload)
{
    std::vector<int> longest;
    for (const Shape &shape : workload.shapes) {
        longest.resize(std::max(longest.size(), shape.size()));
        for (size_t dim = 0; dim < shape.size(); dim++)
            longest[dim] = std::max(longest[dim], shape[dim].extent);
    }
    return longest;
}

/// The outputs are alike, and so are the inputs half of the time.
Workload::Shapes random_size(const Workload &workload, std::mt19937 &dice)
{
    const bool are_alike = dice() % 2, is_moved = dice() % 2;
    std::map<std::tuple<size_t, size_t, bool>, Span> drawn;
    return resized(workload, [&](size_t argument, size_t dim, Span span) {
        const bool is_short = span.extent <= longest_short;
        const double most = is_short ? span.extent + 2 : std::min(2 * span.extent, 300);
        if (!is_short || dice() % 2)
            span.extent = int(std::pow(most + 1, std::generate_canonical<double, 32>(dice)));
        span.min += is_moved && !is_short ? int(dice() % 9) - 3 : 0;
        const size_t family = are_alike || workload.is_output(argument) ? 0 : argument + 1;
        return drawn.try_emplace({family, dim, is_short}, span).first->second;
    });
}

} // namespace

std::vector<Workload::Shapes> larger_sizes(const Workload &workload)
{
    std::vector<Workload::Shapes> all;
    for (Span more : {Span{0, 0}, Span{0, 1}, Span{1, 37}})
        all.push_back(resized(workload, [&](size_t argument, size_t, Span span) {
            return span.extent <= longest_short
                       ? span
                       : Span{span.min + more.min * workload.is_output(argument),
                              span.extent + more.extent};
        }));
    return all;
}

std::vector<Workload::Shapes> swept_sizes(const Workload &workload)
{
    std::vector<Workload::Shapes> all;
    const std::vector<int> longest = longest_extents(workload);
    for (size_t swept = 0; swept < longest.size(); swept++)
        for (int extent = 1; extent <= longest[swept] + 2;
             extent += 1 + extent / 260 * 16 + extent / 4096 * 256)
            all.push_back(resized(workload, [&](size_t, size_t dim, Span span) {
                return Span{span.min, dim == swept ? extent : span.extent};
            }));
    return all;
}

std::vector<Workload::Shapes> assorted_sizes(const Workload &workload, int random_count)
{
    std::vector<Workload::Shapes> all;
    for (int side : {1, 2, 8})
        all.push_back(resized(workload, [&](size_t, size_t, Span span) {
            return Span{span.min, std::min(side, span.extent)};
        }));
    for (size_t thin = 0; thin < longest_extents(workload).size(); thin++)
        all.push_back(resized(workload, [&](size_t, size_t dim, Span span) {
            return Span{span.min, dim == thin ? 1 : span.extent - span.extent / 5 * 2};
        }));
    // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure should repeat
    std::mt19937 dice(1);
    while (random_count-- > 0)
        all.push_back(random_size(workload, dice));
    return all;
}

} // namespace ccgym
