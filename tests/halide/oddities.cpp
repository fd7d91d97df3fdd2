// Small generators with what the examples lack. With -DSCHEDULE=FILE, "varied" takes that schedule.
#include "clients/halide/examples/example.hpp"

#include <csignal>
#include <unistd.h>

#ifdef SCHEDULE
#include SCHEDULE
#endif

namespace examples
{

struct Small : Example<Small> {
    Input<Buffer<float>> input{"input", 2};
    Output<Buffer<float>> output{"output", 2};

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(input), across("across"), down("down");
        RDom r(-1, 3);
        across(x, y) = edge(x - 1, y) + edge(x, y) * edge(x + 1, y);
        down(x, y) += across(x, y + r);
        output(x, y) = down(x, y) / 3;
        input.set_estimates({{0, 256}, {0, 192}});
        output.set_estimates({{0, 256}, {0, 192}});
        finish(output);
    }
};

/// A histogram, a pattern that repeats and a transpose, with no boundary condition.
struct Varied : Example<Varied> {
    Input<Buffer<uint8_t>> input{"input", 2};
    Output<Buffer<int>> output{"output", 2};

    void generate()
    {
        Func dim("dim"), counts("counts"), woven("woven"), sums("sums");
        RDom all(0, 512, 0, 512), r(0, 3);
        dim(x, y) = input(x, y) / 2 + input(x + 1, y) / 4;
        counts(x) = 0;
        counts(dim(all.x, all.y)) += 1;
        woven(x, y) = select((x + y) % 2 == 0, dim(x / 2, y / 2), dim(x / 2 + 1, y / 2) / 3);
        sums(x, y) += cast<int>(woven(x + r, y)) * woven(x, y + r);
        output(x, y) = sums(y, x) + counts(input(x, y));
        input.set_estimates({{0, 513}, {0, 512}});
        output.set_estimates({{0, 512}, {0, 512}});
        finish(output);
#ifdef SCHEDULE
        apply_schedule_f(get_pipeline(), get_target());
#endif
    }
};

/// Two Funcs that can share their loops.
struct Siblings : Example<Siblings> {
    Input<Buffer<int>> input{"input", 3};
    Output<Buffer<int>> output{"output", 3};

    void generate()
    {
        Func soft("soft"), dx("dx"), dy("dy");
        soft(x, y, c) = BoundaryConditions::repeat_edge(input)(x, y, c) * 3;
        dx(x, y, c) = soft(x + 1, y, c) - soft(x, y, c);
        dy(x, y, c) = soft(x, y + 1, c) - soft(x, y, c);
        output(x, y, c) = dx(x, y, c) * dy(x, y, c) + dx(x, y + 2, c) * dy(x, y + 2, c);
        input.set_estimates({{0, 300}, {0, 200}, {0, 3}});
        output.set_estimates({{0, 300}, {0, 200}, {0, 3}});
        finish(output);
#ifdef SCHEDULE
        apply_schedule_f(get_pipeline(), get_target());
#endif
    }
};

/// An extern stage between ordinary ones, and a Func with a specialization.
struct Staged : Example<Staged> {
    Input<Buffer<int>> input{"input", 1};
    Input<int> factor{"factor"};
    Output<Buffer<int>> output{"output", 1};

    void generate()
    {
        Func scaled("scaled"), before("before"), outside("outside");
        scaled(x) = input(x) * factor;
        scaled.compute_root().specialize(factor == 1).vectorize(x, 4, TailStrategy::GuardWithIf);
        before(x) = scaled(x) + 1;
        outside.define_extern("negate", {before}, Int(32), 1, NameMangling::Default);
        output(x) = outside(x) + outside(x + 1);
        input.set_estimates({{0, 1001}});
        factor.set_estimate(1);
        output.set_estimates({{0, 1000}});
        finish(output);
    }
};

/// It needs more input than its estimate says, and writes only a part of its output.
struct Careless : Example<Careless> {
    Input<Buffer<float>> input{"input", 1};
    Output<Buffer<float>> output{"output", 1};

    void generate()
    {
        RDom r(0, 50, 0, 40);
        output(x) = undef<float>();
        output(r.x + 100 * r.y) = input(r.y + 40 * r.x + 2);
        input.set_estimates({{0, 2000}});
        output.set_estimates({{0, 4000}});
    }
};

/// Rows that are padded, and a sum of the elements that pass a test.
struct Picky : Example<Picky> {
    Input<Buffer<int>> input{"input", 2};
    Output<Buffer<int>> output{"output", 1};

    void generate()
    {
        RDom r(0, input.width());
        r.where(input(r, y) % 3 == 0);
        output(y) += input(r, y) % 100;
        input.dim(1).set_stride(input.dim(1).stride() / 16 * 16);
        input.set_estimates({{0, 300}, {0, 320}});
        output.set_estimates({{0, 320}});
    }
};

/// A tuple with an update, several outputs, a scalar, a total, and a Func with its own schedule.
struct Mixed : Example<Mixed> {
    Input<Buffer<uint8_t>> input{"input", 2};
    Input<int> offset{"offset"};
    Output<Buffer<int>> best{"best", 1}, where{"where", 1}, total{"total", 0};

    void generate()
    {
        Func shifted("shifted"), top("top"), mine("mine");
        RDom row(0, 200), all(0, 160, 0, 200);
        mine(x, y) = cast<int>(input(x, y));
        mine.compute_root().vectorize(x, 4);
        shifted(x, y) = mine(x, y) + offset;
        top(x) = {0, 0};
        top(x) = {max(top(x)[0], shifted(x, row)),
                  select(shifted(x, row) > top(x)[0], row, top(x)[1])};
        best(x) = top(x)[0];
        where(x) = top(x)[1];
        total() += shifted(all.x, all.y);
        input.set_estimates({{0, 160}, {0, 200}});
        offset.set_estimate(3);
        best.set_estimates({{0, 160}});
        where.set_estimates({{0, 160}});
    }
};

/// Claims to be pure, but misbehaves as $FAULT says once the file $FAULT_FILE exists. It stands in
/// for a schedule that is wrong, crashes or hangs.
extern "C" __attribute__((visibility("default"))) int fickle(int value)
{
    const char *fault = std::getenv("FAULT"), *file = std::getenv("FAULT_FILE");
    static const bool is_on = file && access(file, F_OK) == 0;
    if (is_on && fault && *fault == 'c')
        std::raise(SIGSEGV);
    if (is_on && fault && *fault == 's')
        pause();
    return value + (is_on ? 2 : 0);
}

struct Fragile : Example<Fragile> {
    Output<Buffer<int>> output{"output", 2};

    void generate()
    {
        output(x, y) = Internal::Call::make(Int(32), "fickle", {x + y}, Internal::Call::PureExtern);
        output.set_estimates({{0, 64}, {0, 64}});
    }
};

/// A float pipeline in which fickle spoils a part. With picks=true a rounded number also picks a
/// branch.
struct Flawed : Example<Flawed> {
    GeneratorParam<std::string> part{"part", "row"};
    GeneratorParam<bool> picks{"picks", false};
    Input<Buffer<float>> input{"input", 2};
    Output<Buffer<float>> output{"output", 2};

    void generate()
    {
        const std::map<std::string, Expr> parts = {{"row", y == 1199},
                                                   {"corner", x == 0 && y == 0},
                                                   {"speck", x == 50 && y == 50},
                                                   {"small", input.width() < 3}};
        const Expr flaw =
            Internal::Call::make(Int(32), "fickle", {x * 0}, Internal::Call::PureExtern);
        const Expr value = input(x, y) * 0.3F + 0.1F;
        output(x, y) = (picks ? select(value < 0.2F, 0.0F, value) : value) +
                       select(parts.at(part), cast<float>(flaw), 0.0F);
        input.set_estimates({{0, 128}, {0, 1200}});
        output.set_estimates({{0, 128}, {0, 1200}});
    }
};

/// The place of the last peak, and a sum. With strict=true that is in the given order.
struct Peak : Example<Peak> {
    GeneratorParam<bool> strict{"strict", false};
    Input<Buffer<float>> input{"input", 1};
    Input<int> unused{"unused"};
    Output<Buffer<int>> place{"place", 0};
    Output<Buffer<float>> sum{"sum", 0};

    void generate()
    {
        Func best("best"), total("total");
        RDom r(0, input.width());
        best() = {Float(32).min(), 0};
        best() = {max(best()[0], input(r)), select(input(r) < best()[0], best()[1], r)};
        total() = 0.0F;
        total() = strict ? strict_float(total() + input(r)) : total() + input(r);
        place() = best()[1];
        sum() = total();
        input.set_estimates({{0, 20000}});
    }
};

/// On a plateau, its result is all rounding error.
struct Unstable : Example<Unstable> {
    Input<Buffer<float>> input{"input", 2};
    Output<Buffer<uint8_t>> output{"output", 2};

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(input), dim("dim"), mean("mean");
        dim(x, y) = edge(x, y) * 0.7F + 0.013F;
        mean(x, y) = 0.3F * dim(x - 1, y) + 0.4F * dim(x, y) + 0.3F * dim(x + 1, y);
        output(x, y) =
            cast<uint8_t>(select(mean(x, y - 1) + mean(x, y + 1) > 2 * dim(x, y), 255, 0));
        input.set_estimates({{0, 256}, {0, 192}});
        output.set_estimates({{0, 256}, {0, 192}});
    }
};

/// It has no estimates. An edit adds a stage before the others.
struct Bare : Example<Bare> {
    GeneratorParam<bool> edited{"edited", false};
    Input<Buffer<float>> input{"input", 2};
    Input<int> taps{"taps"};
    Output<Buffer<float>> output{"output", 2};

    void generate()
    {
        Func edge = BoundaryConditions::repeat_edge(input), first, across, down("down");
        RDom r(0, taps);
        first(x, y) = max(edge(x, y), edge(x + 1, y + 1));
        const Func source = edited ? first : edge;
        across(x, y) = source(x - 1, y) + source(x, y) * source(x + 1, y);
        down(x, y) += across(x, y + r);
        output(x, y) = down(x, y) / 3;
        finish(output);
    }
};

struct Vague : Example<Vague> {
    Output<Buffer<int>> output{"output", 1};
    void generate()
    {
        output(x) = x;
    }
};

} // namespace examples

HALIDE_REGISTER_GENERATOR(examples::Small, small)
HALIDE_REGISTER_GENERATOR(examples::Varied, varied)
HALIDE_REGISTER_GENERATOR(examples::Siblings, siblings)
HALIDE_REGISTER_GENERATOR(examples::Staged, staged)
HALIDE_REGISTER_GENERATOR(examples::Careless, careless)
HALIDE_REGISTER_GENERATOR(examples::Picky, picky)
HALIDE_REGISTER_GENERATOR(examples::Mixed, mixed)
HALIDE_REGISTER_GENERATOR(examples::Fragile, fragile)
HALIDE_REGISTER_GENERATOR(examples::Flawed, flawed)
HALIDE_REGISTER_GENERATOR(examples::Peak, peak)
HALIDE_REGISTER_GENERATOR(examples::Unstable, unstable)
HALIDE_REGISTER_GENERATOR(examples::Vague, vague)
HALIDE_REGISTER_GENERATOR(examples::Bare, bare)
