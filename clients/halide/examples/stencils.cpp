// Example pipelines in which each pixel depends on its neighbours.
#include "clients/halide/examples/example.hpp"

namespace examples
{

struct Blur : Example<Blur> {
    Input<Buffer<uint16_t>> input{"input", 2};
    Output<Buffer<uint16_t>> output{"output", 2};

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(input), wide("wide"), across("across");
        wide(x, y) = cast<uint32_t>(edge(x, y));
        across(x, y) = cast<uint16_t>((wide(x - 1, y) + 2 * wide(x, y) + wide(x + 1, y)) / 4);
        output(x, y) = cast<uint16_t>((cast<uint32_t>(across(x, y - 1)) +
                                       2 * cast<uint32_t>(across(x, y)) + across(x, y + 1)) /
                                      4);
        input.set_estimates(plane());
        output.set_estimates(plane());
        finish(output);
        if (manual) {
            in_strips(output, 64, 2 * lanes());
            slide(across, output, 2 * lanes());
        }
    }
};

struct Unsharp : Example<Unsharp> {
    Input<Buffer<float>> input{"input", 3};
    Input<float> amount{"amount"};
    Output<Buffer<float>> output{"output", 3};

    void generate()
    {
        const float taps[] = {0.266F, 0.213F, 0.110F, 0.044F};
        Func edge = BoundaryConditions::repeat_edge(input), luma("luma"), down("down"),
             soft("soft"), gain("gain");
        luma(x, y) = 0.30F * edge(x, y, 0) + 0.59F * edge(x, y, 1) + 0.11F * edge(x, y, 2);
        Expr column = taps[0] * luma(x, y);
        for (int i = 1; i < 4; i++)
            column += taps[i] * (luma(x, y - i) + luma(x, y + i));
        down(x, y) = column;
        Expr line = taps[0] * down(x, y);
        for (int i = 1; i < 4; i++)
            line += taps[i] * (down(x - i, y) + down(x + i, y));
        soft(x, y) = line;
        gain(x, y) = (luma(x, y) + amount * (luma(x, y) - soft(x, y))) / (luma(x, y) + 0.01F);
        output(x, y, c) = gain(x, y) * input(x, y, c);
        input.set_estimates(planes(3));
        amount.set_estimate(1.0F);
        output.set_estimates(planes(3));
        finish(output);
        if (manual) {
            in_strips(output, 64, lanes());
            output.reorder(x, c, y, yo);
            for (const Func &func : {luma, down, gain})
                slide(func, output, lanes());
        }
    }
};

struct Harris : Example<Harris> {
    Input<Buffer<float>> input{"input", 3};
    Output<Buffer<float>> output{"output", 2};

    Func window(const Expr &product, const std::string &name)
    {
        Func each(name), sum(name + "_sum");
        each(x, y) = product;
        Expr total = 0.0F;
        for (int i = 0; i < 9; i++)
            total += each(x + i % 3 - 1, y + i / 3 - 1);
        sum(x, y) = total;
        return sum;
    }

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(input), luma("luma"), dx("dx"), dy("dy");
        luma(x, y) = 0.30F * edge(x, y, 0) + 0.59F * edge(x, y, 1) + 0.11F * edge(x, y, 2);
        auto along_y = [&](int at) {
            return luma(x + at, y - 1) + 2 * luma(x + at, y) + luma(x + at, y + 1);
        };
        auto along_x = [&](int at) {
            return luma(x - 1, y + at) + 2 * luma(x, y + at) + luma(x + 1, y + at);
        };
        dx(x, y) = (along_y(1) - along_y(-1)) / 8;
        dy(x, y) = (along_x(1) - along_x(-1)) / 8;
        Func xx = window(dx(x, y) * dx(x, y), "xx"), yy = window(dy(x, y) * dy(x, y), "yy"),
             xy = window(dx(x, y) * dy(x, y), "xy");
        Expr trace = xx(x, y) + yy(x, y);
        output(x, y) = xx(x, y) * yy(x, y) - xy(x, y) * xy(x, y) - 0.04F * trace * trace;
        input.set_estimates(planes(3));
        output.set_estimates(plane());
        finish(output);
        if (manual) {
            in_strips(output, 64, lanes());
            for (const Func &func : {luma, dx, dy})
                slide(func, output, lanes());
            dx.compute_with(dy, x);
        }
    }
};

struct MaxFilter : Example<MaxFilter> {
    Input<Buffer<float>> input{"input", 3};
    Output<Buffer<float>> output{"output", 3};

    void generate()
    {
        RDom reach(-7, 15, "reach");
        Func edge = BoundaryConditions::repeat_edge(input), down("down"), across("across");
        down(x, y, c) = Float(32).min();
        down(x, y, c) = max(down(x, y, c), edge(x, y + reach, c));
        across(x, y, c) = Float(32).min();
        across(x, y, c) = max(across(x, y, c), down(x + reach, y, c));
        output(x, y, c) = across(x, y, c);
        input.set_estimates(planes(3));
        output.set_estimates(planes(3));
        finish(output);
        if (manual) {
            in_strips(output, 128, 4 * lanes());
            output.parallel(c);
            slide(edge, output, lanes());
            Func row = down.in();
            row.compute_at(output, y).store_in(MemoryType::Stack);
            row.vectorize(x, 4 * lanes(), TailStrategy::RoundUp);
            down.compute_at(row, x).vectorize(x).update().vectorize(x).unroll(reach);
            across.compute_at(output, x).vectorize(x).update().vectorize(x).unroll(reach);
        }
    }
};

/// Fills the holes of an image with an alpha channel, from a pyramid of it.
struct Interpolate : Example<Interpolate> {
    Input<Buffer<float>> input{"input", 3};
    Output<Buffer<float>> output{"output", 3};

    std::vector<Func> narrows, coarses, wides, results; // the first two from fine to coarse

    Func halved(const Func &fine, const std::string &level)
    {
        Func narrow("narrow" + level), coarse("coarse" + level);
        narrow(x, y, c) =
            (fine(2 * x - 1, y, c) + 2 * fine(2 * x, y, c) + fine(2 * x + 1, y, c)) / 4;
        coarse(x, y, c) =
            (narrow(x, 2 * y - 1, c) + 2 * narrow(x, 2 * y, c) + narrow(x, 2 * y + 1, c)) / 4;
        narrows.push_back(narrow);
        coarses.push_back(coarse);
        return coarse;
    }

    Func filled(const Func &fine, int levels)
    {
        if (!levels)
            return fine;
        std::string level = std::to_string(levels);
        Func coarse = filled(halved(fine, level), levels - 1), wide("wide" + level),
             result("filled" + level);
        wide(x, y, c) = (coarse(x / 2, y, c) + coarse((x + 1) / 2, y, c)) / 2;
        result(x, y, c) =
            fine(x, y, c) + (1 - fine(x, y, 3)) * (wide(x, y / 2, c) + wide(x, (y + 1) / 2, c)) / 2;
        wides.push_back(wide);
        results.push_back(result);
        return result;
    }

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(input), weighted("weighted");
        weighted(x, y, c) = select(c < 3, edge(x, y, c), 1.0F) * edge(x, y, 3);
        Func whole = filled(weighted, 5);
        output(x, y, c) = whole(x, y, c) / (whole(x, y, 3) + 0.001F);
        input.set_estimates(planes(4));
        output.set_estimates(planes(3));
        finish(output);
        if (!manual)
            return;
        for (size_t i = 0; i < coarses.size(); i++) {
            in_strips(coarses[i], 32, lanes());
            coarses[i].reorder(x, c, y, yo);
            slide(narrows[i], coarses[i], lanes());
        }
        slide(weighted.in(narrows[0]), coarses[0], lanes());
        for (size_t i = 0; i + 2 < results.size(); i++) {
            in_strips(results[i], 32, 2 * lanes());
            results[i].reorder(x, c, y, yo);
        }
        in_strips(output, 32, 2 * lanes());
        output.bound(c, 0, 3).reorder(c, x, y, yo).unroll(c);
        slide(results[results.size() - 2], output, 2 * lanes());
        slide(wides.back(), output, 2 * lanes());
    }
};

} // namespace examples

HALIDE_REGISTER_GENERATOR(examples::Blur, blur)
HALIDE_REGISTER_GENERATOR(examples::Unsharp, unsharp)
HALIDE_REGISTER_GENERATOR(examples::Harris, harris)
HALIDE_REGISTER_GENERATOR(examples::MaxFilter, max_filter)
HALIDE_REGISTER_GENERATOR(examples::Interpolate, interpolate)
