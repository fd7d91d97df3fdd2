#include <Halide.h>

class Sharpen : public Halide::Generator<Sharpen>
{
  public:
    Input<Halide::Buffer<int>> input{"input", 2};
    Output<Halide::Buffer<int>> output{"output", 2};

    void generate()
    {
        Halide::Var x, y;
        Halide::Func across("across");
        across(x, y) = input(x, y) + input(x + 2, y);
        output(x, y) = 5 * input(x + 1, y + 1) - across(x, y) - across(x, y + 2);
        input.set_estimates({{0, 514}, {0, 514}});
        output.set_estimates({{0, 512}, {0, 512}});
    }
};

HALIDE_REGISTER_GENERATOR(Sharpen, sharpen)
