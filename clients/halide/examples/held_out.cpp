// The examples that the benchmark judges by. Neither the cost model nor the search is to be changed
// for the sake of these.
#include "clients/halide/examples/example.hpp"

namespace examples
{

/// Marks the ridges of the gradient that are strong, or that touch a strong one.
struct Edges : Example<Edges> {
    Input<Buffer<uint8_t>> input{"input", 2};
    Output<Buffer<uint8_t>> output{"output", 2};

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(input), tall("tall"), soft("soft"), gx("gx"),
             gy("gy"), slope("slope"), ridge("ridge");
        auto bell = [](const auto &at) {
            return at(-2) + at(2) + 4 * (at(-1) + at(1)) + 6 * at(0);
        };
        tall(x, y) = bell([&](int i) { return cast<uint16_t>(edge(x, y + i)); });
        soft(x, y) = cast<int16_t>(bell([&](int i) -> Expr { return tall(x + i, y); }) / 256);
        auto side = [&](int dx, int dy) {
            return soft(x + dx - dy, y + dy - dx) + 2 * soft(x + dx, y + dy) +
                   soft(x + dx + dy, y + dy + dx);
        };
        gx(x, y) = side(1, 0) - side(-1, 0);
        gy(x, y) = side(0, 1) - side(0, -1);
        const Expr across = abs(gx(x, y)), down = abs(gy(x, y));
        slope(x, y) = across + down;
        auto beside = [&](int dx, int dy) {
            return max(slope(x - dx, y - dy), slope(x + dx, y + dy));
        };
        const Expr rival = select(2 * down < across, beside(1, 0), 2 * across < down, beside(0, 1),
                                  (gx(x, y) ^ gy(x, y)) < 0, beside(1, -1), beside(1, 1));
        ridge(x, y) = saturating_cast<uint8_t>(select(slope(x, y) < rival, 0, slope(x, y) / 2));
        Expr most = ridge(x, y);
        for (int i = 0; i < 9; i++)
            most = max(most, ridge(x + i % 3 - 1, y + i / 3 - 1));
        output(x, y) = select(ridge(x, y) > 20 && most > 60, cast<uint8_t>(255), 0);
        input.set_estimates(plane());
        output.set_estimates(plane());
        finish(output);
        if (!manual)
            return;
        in_strips(output, 320, 4 * lanes());
        for (const Func &func : {tall, soft, gx, gy, slope, ridge})
            slide(func, output, 2 * lanes());
        gx.compute_with(gy, x);
    }
};

/// From a frame of video, with its two colours interleaved at half size, to interleaved RGB.
struct Video : Example<Video> {
    Input<Buffer<uint8_t>> luma{"luma", 2}, chroma{"chroma", 2};
    Output<Buffer<uint8_t>> output{"output", 3};

    void generate()
    {
        Func light = BoundaryConditions::repeat_edge(luma), crisp("crisp"), pair("pair"),
             tall("tall"), colour("colour");
        auto at = [&](int dx, int dy) { return cast<int16_t>(light(x + dx, y + dy)); };
        crisp(x, y) = (12 * at(0, 0) - at(-1, 0) - at(1, 0) - at(0, -1) - at(0, 1)) / 8 - 16;
        pair(x, y, c) = cast<int16_t>(chroma(2 * x + c, y)) - 128;
        tall(x, y, c) = pair(x, y / 2, c) + pair(x, (y + 1) / 2, c);
        colour(x, y, c) =
            select(x % 2 == 0, 2 * tall(x / 2, y, c), tall(x / 2, y, c) + tall(x / 2 + 1, y, c)) /
            4;
        const Expr blue = colour(x, y, 0), red = colour(x, y, 1);
        output(c, x, y) = saturating_cast<uint8_t>(
            (37 * crisp(x, y) + mux(c, {51 * red, -13 * blue - 26 * red, 65 * blue}) + 16) / 32);
        output.dim(0).set_bounds(0, 3).dim(1).set_stride(3);
        luma.set_estimates(plane());
        chroma.set_estimates({{0, width + 2}, {0, height / 2 + 1}});
        output.set_estimates({{0, 3}, {0, width}, {0, height}});
        finish(output);
        if (!manual)
            return;
        in_strips(output, 64, 2 * lanes());
        output.reorder(c, x, y, yo).unroll(c);
        colour.compute_at(output, y).store_in(MemoryType::Stack).align_bounds(x, 2);
        colour.split(x, x, xi, 2, TailStrategy::RoundUp).unroll(xi).vectorize(x, 2 * lanes());
        tall.compute_at(output, y).store_in(MemoryType::Stack).vectorize(x, 2 * lanes());
        tall.reorder(c, x, y).unroll(c);
    }
};

/// Smooths where the variance in a window is low, and keeps the rest.
struct Guided : Example<Guided> {
    Input<Buffer<float>> input{"input", 2};
    Output<Buffer<float>> output{"output", 2};

    std::vector<std::pair<Func, Func>> passes;
    RDom r{-4, 9, "r"};

    Expr mean(const Func &of)
    {
        Func tall(of.name() + "_tall"), box(of.name() + "_box");
        tall(x, y) += of(x, y + r);
        box(x, y) += tall(x + r, y);
        passes.emplace_back(tall, box);
        return box(x, y) / 81;
    }

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(input), value("value"), square("square"),
             level("level"), gain("gain"), base("base");
        value(x, y) = edge(x, y);
        square(x, y) = value(x, y) * value(x, y);
        level(x, y) = mean(value);
        const Expr variance = abs(mean(square) - level(x, y) * level(x, y));
        gain(x, y) = variance / (variance + 0.01F);
        base(x, y) = (1 - gain(x, y)) * level(x, y);
        const Expr kept = mean(gain) * input(x, y);
        output(x, y) = kept + mean(base);
        input.set_estimates(plane());
        output.set_estimates(plane());
        finish(output);
        if (!manual)
            return;
        in_strips(output, 160, 2 * lanes());
        for (const Func &func : {value, level, gain, base})
            slide(func, output, 2 * lanes());
        const Func hosts[] = {level, gain, output, output};
        for (size_t i = 0; i < passes.size(); i++) {
            auto [tall, box] = passes[i];
            slide(tall.in(), output, 2 * lanes());
            tall.compute_at(tall.in(), x).vectorize(x).update().vectorize(x).unroll(r);
            box.compute_at(hosts[i], x).vectorize(x).update().vectorize(x).unroll(r);
        }
    }
};

/// The motion between two frames, by eight rounds of relaxing towards the neighbours' motion.
struct Flow : Example<Flow> {
    Input<Buffer<float>> frames{"frames", 3};
    Output<Buffer<float>> output{"output", 3};

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(frames), both("both"), dx("dx"), dy("dy"),
             dt("dt"), scale("scale"), u("u"), v("v");
        both(x, y) = edge(x, y, 0) + edge(x, y, 1);
        dx(x, y) = (both(x + 1, y) - both(x - 1, y)) / 4;
        dy(x, y) = (both(x, y + 1) - both(x, y - 1)) / 4;
        dt(x, y) = edge(x, y, 1) - edge(x, y, 0);
        scale(x, y) = 1 / (0.1F + dx(x, y) * dx(x, y) + dy(x, y) * dy(x, y));
        u(x, y) = -dx(x, y) * dt(x, y) * scale(x, y);
        v(x, y) = -dy(x, y) * dt(x, y) * scale(x, y);
        std::vector<std::pair<Func, Func>> rounds;
        auto around = [&](const Func &f) {
            return (f(x - 1, y) + f(x + 1, y) + f(x, y - 1) + f(x, y + 1)) / 4;
        };
        for (int i = 1; i < 8; i++) {
            rounds.emplace_back(u, v);
            const Expr across = around(u), down = around(v),
                       error = (dx(x, y) * across + dy(x, y) * down + dt(x, y)) * scale(x, y);
            (u = Func("u" + std::to_string(i)))(x, y) = across - dx(x, y) * error;
            (v = Func("v" + std::to_string(i)))(x, y) = down - dy(x, y) * error;
        }
        output(x, y, c) = select(c == 0, u(x, y), v(x, y));
        frames.set_estimates(planes(2));
        output.set_estimates(planes(2));
        finish(output);
        if (!manual)
            return;
        in_strips(output, 640, lanes());
        output.bound(c, 0, 2).reorder(c, x, y, yo).unroll(c);
        slide(both, output, lanes());
        for (Func func : {dx, dy, dt, scale})
            slide(func.fold_storage(y, 16), output, lanes());
        for (auto [first, second] : rounds) {
            slide(first, output, lanes());
            slide(second, output, lanes());
            first.compute_with(second, x);
        }
    }
};

/// For each pixel, the shift at which its window in the other image is most alike.
struct Stereo : Example<Stereo> {
    Input<Buffer<uint8_t>> left{"left", 2}, right{"right", 2};
    Output<Buffer<uint8_t>> output{"output", 2};

    void generate()
    {
        constexpr int shifts = 16;
        Func one = BoundaryConditions::repeat_edge(left),
             other = BoundaryConditions::repeat_edge(right), gap("gap"), tall("tall"), cost("cost"),
             best("best");
        RDom shift(0, shifts, "shift");
        gap(x, y, z) = cast<uint16_t>(absd(one(x, y), other(x - z, y)));
        tall(x, y, z) = gap(x, y - 2, z) + gap(x, y - 1, z) + gap(x, y, z) + gap(x, y + 1, z) +
                        gap(x, y + 2, z);
        cost(x, y, z) = tall(x - 2, y, z) + tall(x - 1, y, z) + tall(x, y, z) + tall(x + 1, y, z) +
                        tall(x + 2, y, z);
        best(x, y) = UInt(16).max();
        best(x, y) = min(best(x, y), cost(x, y, shift) / 2 * shifts + cast<uint16_t>(shift));
        output(x, y) = cast<uint8_t>(best(x, y) % shifts);
        left.set_estimates(plane());
        right.set_estimates(plane());
        output.set_estimates(plane());
        finish(output);
        if (!manual)
            return;
        in_strips(output, 320, 4 * lanes());
        slide(one, output, 4 * lanes());
        slide(other, output, 4 * lanes());
        slide(gap, output, 4 * lanes());
        best.compute_at(output, y).store_in(MemoryType::Stack).vectorize(x, 4 * lanes());
        best.update().reorder(x, shift).vectorize(x, 4 * lanes());
        tall.compute_at(best, shift).store_in(MemoryType::Stack);
        tall.vectorize(x, 4 * lanes(), TailStrategy::RoundUp);
    }
};

/// Takes the small details out of two levels of an integer wavelet transform.
struct Wavelet : Example<Wavelet> {
    Input<Buffer<uint8_t>> input{"input", 2};
    Output<Buffer<uint8_t>> output{"output", 2};

    struct Bands {
        Func low, high;
    };
    /// For each level, the Funcs that are read more than once.
    std::vector<Func> shared[2];

    /// At `place` along axis 0 or 1.
    Expr at(const Func &func, int axis, const Expr &place)
    {
        return axis ? func(x, place) : func(place, y);
    }

    Bands parted(const Func &from, int axis, const std::string &name)
    {
        const Var i = axis ? y : x;
        Bands bands{Func(name + "l"), Func(name + "h")};
        bands.high(x, y) =
            at(from, axis, 2 * i + 1) - (at(from, axis, 2 * i) + at(from, axis, 2 * i + 2)) / 2;
        bands.low(x, y) =
            at(from, axis, 2 * i) + (at(bands.high, axis, i - 1) + bands.high(x, y) + 2) / 4;
        return bands;
    }

    Func joined(const Bands &bands, int axis, int level, const std::string &name)
    {
        const Var i = axis ? y : x;
        Func even(name + "_even"), odd(name + "_odd"), whole(name);
        even(x, y) = bands.low(x, y) - (at(bands.high, axis, i - 1) + bands.high(x, y) + 2) / 4;
        odd(x, y) = bands.high(x, y) + (even(x, y) + at(even, axis, i + 1)) / 2;
        whole(x, y) = select(i % 2 == 0, at(even, axis, i / 2), at(odd, axis, i / 2));
        shared[level].push_back(even);
        return whole;
    }

    Func shrunk(const Func &band)
    {
        Func less(band.name() + "_shrunk");
        less(x, y) = band(x, y) - clamp(band(x, y), -6, 6);
        return less;
    }

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(input), start("start"), last;
        start(x, y) = cast<int16_t>(edge(x, y));
        Bands lows[2], highs[2];
        for (int level = 0; level < 2; level++) {
            const std::string name = "band" + std::to_string(level);
            const Bands halves = parted(level ? lows[0].low : start, 0, name);
            lows[level] = parted(halves.low, 1, name + "l");
            highs[level] = parted(halves.high, 1, name + "h");
            shared[level] = {halves.low, halves.high, lows[level].high, highs[level].high};
        }
        for (int level = 2; level-- > 0;) {
            const std::string name = "joined" + std::to_string(level);
            const Bands halves{joined({level ? lows[1].low : last, shrunk(lows[level].high)}, 1,
                                      level, name + "l"),
                               joined({shrunk(highs[level].low), shrunk(highs[level].high)}, 1,
                                      level, name + "h")};
            shared[level].insert(shared[level].end(), {halves.low, halves.high});
            last = joined(halves, 0, level, name);
            shared[0].push_back(level ? last : lows[0].low);
        }
        output(x, y) = saturating_cast<uint8_t>(last(x, y));
        input.set_estimates(plane());
        output.set_estimates(plane());
        finish(output);
        if (!manual)
            return;
        const int shorts = 2 * lanes();
        output.align_bounds(x, 2).split(x, x, xi, 2, TailStrategy::RoundUp).unroll(xi);
        output.split(y, yo, y, 32).split(yo, z, yo, 20).parallel(z).vectorize(x, 2 * shorts);
        start.compute_at(output, yo).store_in(MemoryType::Stack).vectorize(x, 2 * shorts);
        for (const std::vector<Func> &level : shared) {
            for (Func func : level) {
                const std::string name = func.name();
                func.compute_at(output, yo).store_in(MemoryType::Stack);
                if (name == "joined1")
                    func.align_bounds(x, 2).split(x, x, xi, 2, TailStrategy::RoundUp).unroll(xi);
                else if (name[0] == 'j' && name.find('_') == std::string::npos)
                    func.align_bounds(y, 2)
                        .split(y, y, yi, 2, TailStrategy::RoundUp)
                        .reorder(yi, x, y)
                        .unroll(yi);
                func.vectorize(x, shorts, TailStrategy::RoundUp);
            }
        }
    }
};

} // namespace examples

HALIDE_REGISTER_GENERATOR(examples::Edges, edges)
HALIDE_REGISTER_GENERATOR(examples::Video, video)
HALIDE_REGISTER_GENERATOR(examples::Guided, guided)
HALIDE_REGISTER_GENERATOR(examples::Flow, flow)
HALIDE_REGISTER_GENERATOR(examples::Stereo, stereo)
HALIDE_REGISTER_GENERATOR(examples::Wavelet, wavelet)
