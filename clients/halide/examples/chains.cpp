// Large example pipelines that stay at one resolution.
#include "clients/halide/examples/example.hpp"

namespace examples
{

/// Smooths in many small steps, each of which may move a pixel only so far.
struct Diffuse : Example<Diffuse> {
    Input<Buffer<uint8_t>> input{"input", 2};
    Output<Buffer<uint8_t>> output{"output", 2};

    void generate()
    {
        constexpr int count = 28, fused = 14;
        Func edge = BoundaryConditions::repeat_edge(input), start("start");
        start(x, y) = cast<int16_t>(edge(x, y)) * 8;
        std::vector<Func> steps{start};
        for (int i = 0; i < count; i++) {
            Func last = steps.back(), next("step" + std::to_string(i));
            Expr sides = last(x - 1, y) + last(x + 1, y) + last(x, y - 1) + last(x, y + 1);
            Expr corners =
                last(x - 1, y - 1) + last(x + 1, y - 1) + last(x - 1, y + 1) + last(x + 1, y + 1);
            next(x, y) = last(x, y) + clamp((2 * sides + corners - 12 * last(x, y)) / 16, -40, 40);
            steps.push_back(next);
        }
        output(x, y) = saturating_cast<uint8_t>(steps.back()(x, y) / 8);
        input.set_estimates(plane());
        output.set_estimates(plane());
        finish(output);
        if (!manual)
            return;
        Func host;
        for (int i = count; i >= 0; i--) {
            if (i && i % fused == 0)
                in_strips(host = i == count ? output : steps[i], 160, 4 * lanes());
            else
                slide(steps[i], host, 2 * lanes());
        }
    }
};

/// Averages each pixel with those nearby whose surroundings look like its own.
struct Denoise : Example<Denoise> {
    Input<Buffer<float>> input{"input", 3};
    Input<float> strength{"strength"};
    Output<Buffer<float>> output{"output", 3};

    void generate()
    {
        Var u("u"), v("v");
        RDom patch(-2, 5, "patch"), nearby(-3, 7, -2, 5, "nearby");
        Func edge = BoundaryConditions::repeat_edge(input), luma("luma"), gap("gap"), tall("tall"),
             distance("distance"), weight("weight"), total("total");
        luma(x, y) = (edge(x, y, 0) + 2 * edge(x, y, 1) + edge(x, y, 2)) / 4;
        gap(x, y, u, v) = abs(luma(x, y) - luma(x + u, y + v));
        tall(x, y, u, v) += gap(x, y + patch, u, v);
        distance(x, y, u, v) += tall(x + patch, y, u, v);
        weight(x, y, u, v) = fast_exp(-distance(x, y, u, v) / strength);
        total(x, y, c) += weight(x, y, nearby.x, nearby.y) *
                          select(c == 3, 1.0F, edge(x + nearby.x, y + nearby.y, min(c, 2)));
        output(x, y, c) = total(x, y, c) / total(x, y, 3);
        input.set_estimates(planes(3));
        strength.set_estimate(2.0F);
        output.set_estimates(planes(3));
        finish(output);
        if (!manual)
            return;
        output.bound(c, 0, 3).tile(x, y, xo, yo, x, y, 128, 16).reorder(x, y, c, xo, yo);
        output.vectorize(x, lanes()).parallel(yo);
        for (Func func : {edge, luma, total})
            func.compute_at(output, xo)
                .store_in(MemoryType::Stack)
                .vectorize(func.args()[0], lanes());
        total.update().reorder(c, x, y, nearby.x, nearby.y).unroll(c).vectorize(x, lanes());
        distance.compute_at(total, x).vectorize(x).update().vectorize(x).unroll(patch);
        gap.compute_at(total, nearby.x).vectorize(x, lanes(), TailStrategy::RoundUp);
        tall.in().compute_at(total, nearby.x).vectorize(x, lanes(), TailStrategy::RoundUp);
        tall.compute_at(tall.in(), x).vectorize(x).update().vectorize(x).unroll(patch);
    }
};

} // namespace examples

HALIDE_REGISTER_GENERATOR(examples::Diffuse, diffuse)
HALIDE_REGISTER_GENERATOR(examples::Denoise, denoise)
