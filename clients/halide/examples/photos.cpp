// Large example pipelines that change resolution and use lookup tables.
#include "clients/halide/examples/example.hpp"

namespace examples
{

/// Makes five exposures of an image, and blends the best-lit parts of each across pyramids.
struct Fusion : Example<Fusion> {
    Input<Buffer<uint16_t>> input{"input", 3};
    Input<float> stops{"stops"};
    Output<Buffer<uint16_t>> output{"output", 3};

    static constexpr int depth = 7, exposures = 5;
    /// A level, and the pass along one axis that precedes it.
    struct Level {
        Func half, whole;
    };

    Level reduced(const Func &fine, const std::string &name)
    {
        Level level{Func(name + "_tall"), Func(name)};
        level.half(x, y, z) = (fine(x, 2 * y - 1, z) + fine(x, 2 * y + 2, z) +
                               3 * (fine(x, 2 * y, z) + fine(x, 2 * y + 1, z))) /
                              8;
        const Func &half = level.half;
        level.whole(x, y, z) = (half(2 * x - 1, y, z) + half(2 * x + 2, y, z) +
                                3 * (half(2 * x, y, z) + half(2 * x + 1, y, z))) /
                               8;
        return level;
    }

    Level expanded(const Func &coarse, const std::string &name)
    {
        Level level{Func(name + "_wide"), Func(name)};
        level.half(x, y, _) = (coarse(x / 2, y, _) + coarse((x + 1) / 2, y, _)) / 2;
        level.whole(x, y, _) = (level.half(x, y / 2, _) + level.half(x, (y + 1) / 2, _)) / 2;
        return level;
    }

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(input), luma("luma"), response("response"),
             shot("shot");
        luma(x, y) =
            (0.25F * edge(x, y, 0) + 0.625F * edge(x, y, 1) + 0.125F * edge(x, y, 2)) / 65535;
        response(x, z) = 1 - exp(-(x / 1023.0F) * pow(2.0F, stops * (z - 1)));
        shot(x, y, z) = response(clamp(cast<int>(luma(x, y) * 1023), 0, 1023), z);

        std::vector<Level> shots{{Func(), shot}}, details(depth), bases(depth);
        std::vector<Func> blends(depth);
        for (int i = 1; i < depth; i++)
            shots.push_back(reduced(shots.back().whole, "shot" + std::to_string(i)));
        for (int i = depth; i-- > 0;) {
            const std::string level = std::to_string(i);
            Func merit("merit" + level), detail("detail" + level);
            const Func &here = shots[i].whole;
            merit(x, y, z) = here(x, y, z) * (1 - here(x, y, z)) + 0.001F;
            Expr base = 0.0F, coarser = 0.0F, sum = 0.0F, merits = 0.0F;
            if (i + 1 < depth) {
                details[i] = expanded(shots[i + 1].whole, "coarser" + level);
                bases[i] = expanded(blends[i + 1], "base" + level);
                coarser = details[i].whole(x, y, z);
                base = bases[i].whole(x, y);
            }
            detail(x, y, z) = here(x, y, z) - coarser;
            for (int k = 0; k < exposures; k++) {
                sum += merit(x, y, k) * detail(x, y, k);
                merits += merit(x, y, k);
            }
            blends[i] = Func("blend" + level);
            blends[i](x, y) = base + sum / merits;
        }
        output(x, y, c) = cast<uint16_t>(
            clamp(input(x, y, c) * ((blends[0](x, y) + 0.02F) / (luma(x, y) + 0.02F)), 0, 65535));
        input.set_estimates(planes(3));
        stops.set_estimate(1.0F);
        output.set_estimates(planes(3));
        finish(output);
        if (!manual)
            return;
        response.compute_root().vectorize(x, lanes());
        for (int i = 1; i < depth; i++) {
            in_strips(shots[i].whole, 32, lanes());
            shots[i].whole.reorder(x, z, y, yo);
            slide(shots[i].half, shots[i].whole, lanes());
            if (i > 1)
                in_strips(blends[i], 32, 2 * lanes());
        }
        Func staged = shot.in(shots[1].half);
        slide(staged, shots[1].whole, lanes());
        staged.reorder(z, x, y).unroll(z);
        in_strips(output, 64, 2 * lanes());
        output.bound(c, 0, 3).reorder(c, x, y, yo).unroll(c);
        for (const Func &func : {blends[1], details[0].half, bases[0].half})
            slide(func, output, 2 * lanes());
    }
};

/// From a sensor's mosaic to colour. The mosaic has a margin, so there is no boundary condition.
struct Develop : Example<Develop> {
    Input<Buffer<uint16_t>> raw{"raw", 2};
    Input<Buffer<float>> matrix{"matrix", 2};
    Input<float> gamma{"gamma"};
    Output<Buffer<uint8_t>> output{"output", 3};

    Func woven(const std::vector<Expr> &cell, const std::string &name)
    {
        Func even(name + "_even"), odd(name + "_odd"), whole(name);
        std::vector<Func> parts;
        for (const Expr &value : cell) {
            parts.emplace_back(name + std::to_string(parts.size()));
            parts.back()(x, y) = value;
        }
        even(x, y) = select(x % 2 == 0, parts[0](x / 2, y), parts[1](x / 2, y));
        odd(x, y) = select(x % 2 == 0, parts[2](x / 2, y), parts[3](x / 2, y));
        whole(x, y) = select(y % 2 == 0, even(x, y / 2), odd(x, y / 2));
        return whole;
    }

    /// The mean of whichever pair differs less.
    static Expr along_edge(const Expr &a, const Expr &b, const Expr &c, const Expr &d)
    {
        return select(absd(a, b) < absd(c, d), a + b, c + d) / 2;
    }

    void generate()
    {
        constexpr int margin = 8;
        Func sensor("sensor"), red("red"), top("top"), low("low"), blue("blue");
        sensor(x, y) = cast<int16_t>(raw(x + margin, y + margin) % 1024);
        auto cleaned = [&](int dx, int dy) {
            auto at = [&](int i, int j) { return sensor(2 * (x + i) + dx, 2 * (y + j) + dy); };
            return min(at(0, 0), max(at(-1, 0), at(1, 0), at(0, -1), at(0, 1)) + 16);
        };
        red(x, y) = cleaned(0, 0);
        top(x, y) = cleaned(1, 0);
        low(x, y) = cleaned(0, 1);
        blue(x, y) = cleaned(1, 1);

        Func on_red("on_red"), on_blue("on_blue"), warm("warm"), cool("cool");
        on_red(x, y) = along_edge(top(x - 1, y), top(x, y), low(x, y - 1), low(x, y));
        on_blue(x, y) = along_edge(low(x, y), low(x + 1, y), top(x, y), top(x, y + 1));
        warm(x, y) = red(x, y) - on_red(x, y);
        cool(x, y) = blue(x, y) - on_blue(x, y);
        Func colours[] = {woven({red(x, y), top(x, y) + (warm(x, y) + warm(x + 1, y)) / 2,
                                 low(x, y) + (warm(x, y) + warm(x, y + 1)) / 2,
                                 on_blue(x, y) + along_edge(warm(x, y), warm(x + 1, y + 1),
                                                            warm(x + 1, y), warm(x, y + 1))},
                                "r"),
                          woven({on_red(x, y), top(x, y), low(x, y), on_blue(x, y)}, "g"),
                          woven({on_red(x, y) + along_edge(cool(x, y), cool(x - 1, y - 1),
                                                           cool(x - 1, y), cool(x, y - 1)),
                                 top(x, y) + (cool(x, y) + cool(x, y - 1)) / 2,
                                 low(x, y) + (cool(x, y) + cool(x - 1, y)) / 2, blue(x, y)},
                                "b")};

        Func fixed("fixed"), balanced("balanced"), tone("tone"), toned("toned"), soft("soft");
        fixed(x, y) = cast<int16_t>(clamp(matrix(x, y), -4.0F, 4.0F) * 128);
        Expr sum = 0;
        for (int i = 0; i < 3; i++)
            sum += cast<int>(fixed(i, c)) * colours[i](x, y);
        balanced(x, y, c) = cast<int16_t>(sum / 256);
        tone(x) = cast<uint8_t>(255 * pow(x / 1023.0F, 1 / gamma));
        toned(x, y, c) = tone(clamp(balanced(x, y, c), 0, 1023));
        soft(x, y, c) = cast<int16_t>(toned(x - 1, y, c)) + toned(x + 1, y, c) +
                        toned(x, y - 1, c) + toned(x, y + 1, c);
        output(x, y, c) =
            saturating_cast<uint8_t>((12 * cast<int16_t>(toned(x, y, c)) - soft(x, y, c)) / 8);
        raw.set_estimates({{0, width + 2 * margin}, {0, height + 2 * margin}});
        matrix.set_estimates({{0, 3}, {0, 3}});
        gamma.set_estimate(2.2F);
        output.set_estimates(planes(3));
        finish(output);
        if (!manual)
            return;
        const int shorts = 2 * lanes();
        fixed.compute_root();
        tone.compute_root().vectorize(x, lanes());
        output.bound(c, 0, 3).align_bounds(y, 2).split(y, y, yi, 2, TailStrategy::RoundUp);
        in_strips(output, 16, 2 * shorts);
        output.reorder(x, yi, c, y, yo);
        toned.compute_at(output, yo)
            .store_in(MemoryType::Stack)
            .align_bounds(x, 2)
            .align_bounds(y, 2);
        toned.tile(x, y, xi, yi, 2, 2, TailStrategy::RoundUp).reorder(xi, yi, c, x, y);
        toned.unroll(xi).unroll(yi).unroll(c).vectorize(x, shorts, TailStrategy::RoundUp);
        for (Func func : {on_red, on_blue})
            func.compute_at(output, yo).vectorize(x, shorts, TailStrategy::RoundUp);
        for (Func func : {red, top, low, blue})
            func.compute_at(output, yo).vectorize(x, shorts);
    }
};

} // namespace examples

HALIDE_REGISTER_GENERATOR(examples::Fusion, fusion)
HALIDE_REGISTER_GENERATOR(examples::Develop, develop)
