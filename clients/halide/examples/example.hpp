// What the example pipelines share.
#pragma once

#include "clients/halide/support/shim.hpp"

namespace examples
{

using namespace Halide;

constexpr int width = 1920, height = 1280;

/// With root=true every Func is computed at the root, as a reference to test against. With
/// manual=true it has a schedule that was written for it, as a rival. Otherwise it has none.
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): Halide constructs generators
template <typename T> class Example : public Generator<T>
{
  public:
    GeneratorParam<bool> root{"root", false}, manual{"manual", false};
    Var x{"x"}, y{"y"}, z{"z"}, c{"c"};
    Var xo{"xo"}, yo{"yo"}, xi{"xi"}, yi{"yi"};

  protected:
    /// Of 32 bits, in a vector.
    int lanes() const
    {
        return this->get_target().natural_vector_size(Float(32));
    }

    /// Parallel strips `yo` of rows `y`.
    void in_strips(Func func, int rows, int vector)
    {
        func.compute_root().split(y, yo, y, rows, TailStrategy::ShiftInwards).parallel(yo);
        func.vectorize(x, vector);
        ccgym::never_partition(func, {y, yo});
    }

    /// Keeps only the rows that the strip's next row needs.
    void slide(Func func, const Func &strips, int vector)
    {
        func.store_at(strips, yo)
            .compute_at(strips, y)
            .vectorize(func.args()[0], vector, TailStrategy::RoundUp);
        func.store_in(MemoryType::Stack);
        ccgym::never_partition(func, {func.args()[1]});
    }

    void finish(const Func &output)
    {
        if (root)
            for (auto &[name, function] : Internal::find_transitive_calls(output.function()))
                Func(function).compute_root();
    }

    static Region plane()
    {
        return {{0, width}, {0, height}};
    }
    static Region planes(int count)
    {
        return {{0, width}, {0, height}, {0, count}};
    }
};

} // namespace examples
