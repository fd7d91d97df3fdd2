// Both libraries must give the right result, for an image that is smaller than a tile too.
#include <HalideBuffer.h>

extern "C" int guessed(halide_buffer_t *, halide_buffer_t *),
    sharpen(halide_buffer_t *, halide_buffer_t *);

int main()
{
    int wrong = 0;
    for (auto *library : {guessed, sharpen}) {
        for (int side : {3, 600}) {
            Halide::Runtime::Buffer<int> input(side + 2, side + 2), output(side, side);
            input.for_each_element([&](int x, int y) { input(x, y) = x + 7 * y; });
            wrong += library(input, output) != 0;
            output.for_each_element(
                [&](int x, int y) { wrong += output(x, y) != input(x + 1, y + 1); });
        }
    }
    return wrong != 0;
}
