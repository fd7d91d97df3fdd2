// What the ten example pipelines share. None has a schedule of its own.
#pragma once

#include "clients/halide/shim.hpp"

namespace examples
{

using namespace Halide;

constexpr int width = 1920, height = 1280;

/// With root=true every Func is computed at the root, as a reference to test against.
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): Halide constructs generators
template <typename T> class Example : public Generator<T>
{
  public:
    GeneratorParam<bool> root{"root", false};
    Var x{"x"}, y{"y"}, z{"z"}, c{"c"};

  protected:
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
