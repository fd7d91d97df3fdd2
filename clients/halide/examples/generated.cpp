// A pipeline for each seed, of the stages that image code is made of. Every value stays from 0 to
// 255, as a float or in 16 bits.
#include "clients/halide/examples/example.hpp"

#include <random>

namespace examples
{

// NOLINTNEXTLINE(bugprone-random-generator-seed): generate() seeds it
struct Generated : Example<Generated> {
    GeneratorParam<int> seed{"seed", 0};
    Input<Buffer<uint8_t>> input{"input", 3};
    Output<Buffer<uint8_t>> output{"output", 3};

    void generate()
    {
        const std::pair<int, int> sizes[] = {{640, 480}, {1280, 720}, {width, height}};
        dice.seed(seed);
        const auto [across, down] = sizes[below(3)];
        const Region image{{0, across}, {0, down}, {0, channels = below(2) ? 3 : 1}};
        type = below(2) ? Float(32) : Int(16);
        const Func edge = BoundaryConditions::repeat_edge(input);
        Func last = stage("start", cast(type, edge(x, y, c)));
        for (const int wanted = 3 + below(13); count < wanted;)
            last = block(last, true);
        output(x, y, c) = cast<uint8_t>(last(x, y, c));
        input.set_estimates(image);
        output.set_estimates(image);
        finish(output);
    }

  private:
    int below(int limit)
    {
        return int(dice() % limit);
    }

    Func stage(const std::string &kind, const Expr &value)
    {
        Func next(kind + std::to_string(count++));
        next(x, y, c) = value;
        return next;
    }

    Func smoothed(const Func &from, int dx, int dy, int radius)
    {
        Expr sum = from(x, y, c);
        for (int i = 1; i <= radius; i++)
            sum += from(x - i * dx, y - i * dy, c) + from(x + i * dx, y + i * dy, c);
        return stage("smooth", sum / (2 * radius + 1));
    }

    Func windowed(const Func &from, int dx, int dy, int radius)
    {
        const RDom r(-radius, 2 * radius + 1);
        Func sum = stage("window", cast(type, 0));
        sum(x, y, c) += from(x + r * dx, y + r * dy, c);
        return stage("mean", sum(x, y, c) / (2 * radius + 1));
    }

    Func eroded(const Func &from)
    {
        Expr least = from(x, y, c);
        for (int i = 0; i < 9; i += 1 + below(2))
            least = min(least, from(x + i % 3 - 1, y + i / 3 - 1, c));
        return stage("erode", (least + from(x, y, c)) / 2);
    }

    Func sharpened(const Func &from)
    {
        const Func soft = block(from, false);
        return stage("sharpen", clamp(2 * from(x, y, c) - soft(x, y, c), 0, 255));
    }

    Func toned(const Func &from)
    {
        Func table("table" + std::to_string(count++));
        table(x) = cast(type, x * x / 255);
        return stage("tone", table(clamp(cast<int>(from(x, y, c)), 0, 255)));
    }

    Func halved(const Func &from)
    {
        const Func narrow = stage(
            "narrow", (from(2 * x - 1, y, c) + 2 * from(2 * x, y, c) + from(2 * x + 1, y, c)) / 4);
        return stage("half", (narrow(x, 2 * y, c) + narrow(x, 2 * y + 1, c)) / 2);
    }

    /// One level of a pyramid.
    Func resampled(const Func &from)
    {
        const Func half = block(halved(from), false);
        const Func wide = stage("wide", (half(x / 2, y, c) + half((x + 1) / 2, y, c)) / 2);
        return stage("blend",
                     (wide(x, y / 2, c) + wide(x, (y + 1) / 2, c) + 2 * from(x, y, c)) / 4);
    }

    /// Even and odd columns are worked on apart, as in a sensor's mosaic.
    Func woven(const Func &from)
    {
        const Func even = block(stage("even", from(2 * x, y, c)), false);
        const Func odd =
            stage("odd", (from(2 * x + 1, y, c) + even(x, y, c) + even(x + 1, y, c)) / 3);
        return stage("weave", select(x % 2 == 0, even(x / 2, y, c), odd(x / 2, y, c)));
    }

    Func desaturated(const Func &from)
    {
        return stage("mix", (from(x, y, 0) + from(x, y, channels / 2) + from(x, y, channels - 1) +
                             from(x, y, c)) /
                                4);
    }

    /// One stencil, over and over.
    Func relaxed(Func last, int radius)
    {
        for (int left = 3 + below(8); left > 0; left--) {
            Expr sum = last(x, y, c);
            for (int i = -radius; i <= radius; i++)
                sum +=
                    last(x + i, y - i, c) + last(x - radius, y + i, c) + last(x + i, y + radius, c);
            last = stage("relax", min(sum / 16, 255));
        }
        return last;
    }

    /// The least of the differences from several shifted copies, each summed over a window.
    Func matched(const Func &from, int radius)
    {
        const RDom shift(1, 2 + below(6)), r(-radius, 2 * radius + 1);
        Func gap("gap" + std::to_string(count++)), sum("gaps" + std::to_string(count++));
        gap(x, y, c, z) = cast(type, abs(from(x, y, c) - from(x + z, y, c)));
        sum(x, y, c, z) += gap(x, y + r, c, z);
        Func least = stage("match", cast(type, 255));
        least(x, y, c) = min(least(x, y, c), sum(x - 1, y, c, shift) + sum(x + 1, y, c, shift));
        return least;
    }

    /// A running mean down each column, after which the columns become rows.
    Func scanned(const Func &from, const Expr &rows)
    {
        const RDom r(1, rows - 1);
        Func scan = stage("scan", from(x, y, c));
        scan(x, r, c) = (scan(x, r - 1, c) + scan(x, r, c)) / 2;
        return stage("turn", scan(y, x, c));
    }

    /// A weighted sum of many thresholds of each pixel, as in a layer of a network.
    Func weighed(const Func &from, int terms)
    {
        const RDom k(0, terms);
        Func weight("weight" + std::to_string(count++)), part("part" + std::to_string(count++));
        weight(x, y) = cast(type, (x * 5 + y * 3) % 4);
        part(x, y, z) = min(from(x, y, 0), cast(type, z * 8));
        Func sum = stage("layer", cast(type, 0));
        sum(x, y, c) += weight(k, c) * part(x, y, k);
        return stage("mean", sum(x, y, c) / (4 * terms));
    }

    Func block(const Func &from, bool may_nest)
    {
        const int kind = below(may_nest ? 13 : 4), radius = 1 + below(3);
        switch (kind) {
        case 0:
        case 1:
            return smoothed(smoothed(from, kind, 1 - kind, radius), 1 - kind, kind, radius);
        case 2:
            return eroded(from);
        case 3:
            return radius % 2 ? windowed(from, 0, 1, 2 * radius) : windowed(from, 1, 0, 2 * radius);
        case 4:
            return sharpened(from);
        case 5:
            return toned(from);
        case 6:
            return resampled(from);
        case 7:
            return woven(from);
        case 8:
            return relaxed(from, 1 + radius / 3);
        case 9:
            return matched(from, radius);
        case 10:
            return scanned(scanned(from, input.height()), input.width());
        case 11:
            return weighed(from, 8 * radius);
        default:
            return channels > 1 ? desaturated(from) : eroded(from);
        }
    }

    std::mt19937 dice;
    Type type;
    int channels = 1, count = 0;
};

} // namespace examples

HALIDE_REGISTER_GENERATOR(examples::Generated, generated)
