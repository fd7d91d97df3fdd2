// Example pipelines with scans, scatters and sums.
#include "clients/halide/examples/example.hpp"

namespace examples
{

/// A first-order filter down and up each column. Transposing makes the second pass do the rows.
struct IirBlur : Example<IirBlur> {
    Input<Buffer<float>> input{"input", 3};
    Input<float> keep{"keep"};
    Output<Buffer<float>> output{"output", 3};

    std::vector<Func> scans, turns;

    /// A band of columns is filtered, and then transposed in registers.
    void schedule_pass(Func scan, const Func &turned, Func host)
    {
        host.compute_root().split(y, yo, y, 4 * lanes()).tile(x, y, xi, yi, lanes(), lanes());
        host.reorder(xi, yi, x, y, yo, c).vectorize(xi).unroll(yi).parallel(yo).parallel(c);
        scan.compute_at(host, yo).vectorize(x);
        scan.update(0).vectorize(x);
        scan.update(1).vectorize(x);
        scan.in(turned).compute_at(host, x).vectorize(x).unroll(y);
    }

    Func pass(const Func &from, const Expr &rows, const std::string &name)
    {
        Func scan(name), turned(name + "_turned");
        RDom r(1, rows - 1);
        scan(x, y, c) = from(x, y, c);
        scan(x, r, c) = keep * scan(x, r - 1, c) + (1 - keep) * scan(x, r, c);
        Expr up = rows - 1 - r;
        scan(x, up, c) = keep * scan(x, up + 1, c) + (1 - keep) * scan(x, up, c);
        turned(x, y, c) = scan(y, x, c);
        scans.push_back(scan);
        turns.push_back(turned);
        return turned;
    }

    void generate()
    {
        output(x, y, c) =
            pass(pass(input, input.height(), "columns"), input.width(), "rows")(x, y, c);
        input.set_estimates(planes(3));
        keep.set_estimate(0.9F);
        output.set_estimates(planes(3));
        finish(output);
        if (manual) {
            schedule_pass(scans[0], turns[0], turns[0]);
            schedule_pass(scans[1], turns[1], output);
        }
    }
};

struct Equalize : Example<Equalize> {
    Input<Buffer<uint8_t>> input{"input", 3};
    Output<Buffer<uint8_t>> output{"output", 3};

    void generate()
    {
        Func luma("luma"), counts("counts"), below("below"), lift("lift");
        luma(x, y) = cast<uint8_t>((77 * cast<uint16_t>(input(x, y, 0)) +
                                    150 * cast<uint16_t>(input(x, y, 1)) +
                                    29 * cast<uint16_t>(input(x, y, 2))) /
                                   256);
        RDom pixel(0, input.width(), 0, input.height(), "pixel"), level(1, 255, "level");
        counts(x) = 0;
        counts(cast<int>(luma(pixel.x, pixel.y))) += 1;
        below(x) = counts(x);
        below(level) += below(level - 1);
        lift(x, y) = cast<float>(below(cast<int>(luma(x, y)))) *
                         (255.0F / (input.width() * input.height())) -
                     luma(x, y);
        output(x, y, c) = cast<uint8_t>(clamp(input(x, y, c) + lift(x, y), 0, 255));
        input.set_estimates(planes(3));
        output.set_estimates(planes(3));
        finish(output);
        if (manual) {
            RVar band("band"), line("line");
            Func partial = counts.update().split(pixel.y, band, line, 64).rfactor(band, z);
            partial.compute_root().vectorize(x, lanes()).update().parallel(z);
            luma.in(partial).compute_at(partial, line).store_in(MemoryType::Stack);
            luma.in(partial).vectorize(x, 4 * lanes());
            counts.compute_root();
            below.compute_root();
            in_strips(output, 32, 4 * lanes());
            output.bound(c, 0, 3).reorder(c, x, y, yo).unroll(c);
        }
    }
};

struct BilateralGrid : Example<BilateralGrid> {
    Input<Buffer<float>> input{"input", 2};
    Output<Buffer<float>> output{"output", 2};

    Func smoothed(const Func &grid, int dx, int dy, int dz, const std::string &name)
    {
        Func smooth(name);
        auto at = [&](int i) { return grid(x + i * dx, y + i * dy, z + i * dz, c); };
        smooth(x, y, z, c) = at(-2) + at(2) + 4 * (at(-1) + at(1)) + 6 * at(0);
        return smooth;
    }

    void generate()
    {
        constexpr int cell = 8, levels = 10;
        Func edge = BoundaryConditions::repeat_edge(input), grid("grid"), sliced("sliced");
        RDom r(-cell / 2, cell, -cell / 2, cell, "r");
        Expr value = clamp(edge(x * cell + r.x, y * cell + r.y), 0.0F, 1.0F);
        grid(x, y, z, c) = 0.0F;
        grid(x, y, cast<int>(value * levels + 0.5F), c) += select(c == 0, value, 1.0F);
        Func soft_z = smoothed(grid, 0, 0, 1, "soft_z"),
             soft_x = smoothed(soft_z, 1, 0, 0, "soft_x"),
             soft = smoothed(soft_x, 0, 1, 0, "soft_y");

        Expr depth = clamp(input(x, y), 0.0F, 1.0F) * levels, floor = cast<int>(depth);
        auto line = [&](int dy, int dz) {
            return lerp(soft(x / cell, y / cell + dy, floor + dz, c),
                        soft(x / cell + 1, y / cell + dy, floor + dz, c),
                        cast<float>(x % cell) / cell);
        };
        auto sheet = [&](int dz) {
            return lerp(line(0, dz), line(1, dz), cast<float>(y % cell) / cell);
        };
        sliced(x, y, c) = lerp(sheet(0), sheet(1), depth - floor);
        output(x, y) = sliced(x, y, 0) / sliced(x, y, 1);
        input.set_estimates(plane());
        output.set_estimates(plane());
        finish(output);
        if (manual) {
            in_strips(soft_x, 8, lanes());
            soft_x.reorder(x, z, c, y, yo);
            grid.compute_at(soft_x, y).vectorize(x, lanes()).store_in(MemoryType::Stack);
            grid.update().reorder(c, r.x, r.y, x, y).unroll(c);
            soft_z.compute_at(soft_x, y).vectorize(x, lanes()).store_in(MemoryType::Stack);
            in_strips(output, 32, lanes());
            soft.compute_at(output, yo).vectorize(x, lanes()).store_in(MemoryType::Stack);
        }
    }
};

struct ConvLayer : Example<ConvLayer> {
    Input<Buffer<float>> input{"input", 4}, weights{"weights", 4}, bias{"bias", 1};
    Output<Buffer<float>> output{"output", 4};

    void generate()
    {
        constexpr int channels = 64, side = 56, batch = 4;
        Func sum("sum");
        RDom r(0, channels, 0, 3, 0, 3, "r");
        sum(c, x, y, z) = bias(c);
        sum(c, x, y, z) += weights(c, r.x, r.y, r.z) * input(r.x, x + r.y, y + r.z, z);
        output(c, x, y, z) = max(sum(c, x, y, z), 0.0F);
        input.set_estimates({{0, channels}, {0, side + 2}, {0, side + 2}, {0, batch}});
        weights.set_estimates({{0, channels}, {0, channels}, {0, 3}, {0, 3}});
        bias.set_estimates({{0, channels}});
        output.set_estimates({{0, channels}, {0, side}, {0, side}, {0, batch}});
        finish(output);
        if (manual) {
            output.tile(c, x, xi, yi, 2 * lanes(), 6).vectorize(xi, lanes()).unroll(xi).unroll(yi);
            output.reorder(x, c, y).fuse(y, z, yo).parallel(yo);
            sum.compute_at(output, x).vectorize(c, lanes()).unroll(c).unroll(x);
            sum.update().reorder(c, x, r.x, r.y, r.z).vectorize(c, lanes()).unroll(c).unroll(x);
            sum.update().unroll(r.x, 2);
        }
    }
};

struct Matmul : Example<Matmul> {
    Input<Buffer<float>> left{"left", 2}, right{"right", 2};
    Output<Buffer<float>> output{"output", 2};

    void generate()
    {
        const Region square{{0, 768}, {0, 768}};
        Func sum("sum");
        RDom k(0, left.width(), "k");
        sum(x, y) = 0.0F;
        sum(x, y) += left(k, y) * right(x, k);
        output(x, y) = sum(x, y);
        left.set_estimates(square);
        right.set_estimates(square);
        output.set_estimates(square);
        finish(output);
        if (manual) {
            output.tile(x, y, xi, yi, 3 * lanes(), 4).vectorize(xi, lanes()).unroll(xi).unroll(yi);
            output.reorder(y, x).parallel(x);
            sum.compute_at(output, y).vectorize(x, lanes()).unroll(x).unroll(y);
            sum.update().reorder(x, y, k).vectorize(x, lanes()).unroll(x).unroll(y).unroll(k, 2);
            Func panel = right.in(sum);
            panel.compute_at(output, x).vectorize(panel.args()[0]);
        }
    }
};

} // namespace examples

HALIDE_REGISTER_GENERATOR(examples::IirBlur, iir_blur)
HALIDE_REGISTER_GENERATOR(examples::Equalize, equalize)
HALIDE_REGISTER_GENERATOR(examples::BilateralGrid, bilateral_grid)
HALIDE_REGISTER_GENERATOR(examples::ConvLayer, conv_layer)
HALIDE_REGISTER_GENERATOR(examples::Matmul, matmul)
