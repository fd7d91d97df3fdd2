// usage: check TUNED.so REFERENCE.so
// Runs two builds of a pipeline called "f" on inputs that tuning never saw, and compares them: at
// the estimated size, with smaller outputs that no vector or tile divides, and with tiny ones.
// $OUTLIERS is the share of elements that may differ by more than 0.1%, in a pipeline that rounds.
#include <HalideBuffer.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <random>
#include <vector>

using Buffer = Halide::Runtime::Buffer<>;

static void *symbol(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW), *found = handle ? dlsym(handle, name) : nullptr;
    if (!found) {
        std::fprintf(stderr, "%s\n", dlerror());
        std::exit(1);
    }
    return found;
}

// A negative `shrink` is the longest side.
static Buffer buffer_for(const halide_filter_argument_t &argument, int shrink)
{
    std::vector<int> sizes, mins;
    for (int dim = 0; dim < argument.dimensions; dim++) {
        int extent = int(*argument.buffer_estimates[2 * dim + 1]);
        mins.push_back(int(*argument.buffer_estimates[2 * dim]));
        sizes.push_back(shrink < 0           ? std::min(extent, -shrink)
                        : extent > 100       ? extent - shrink
                        : extent > 40 && dim ? extent - shrink % 8
                                             : extent);
    }
    Buffer buffer(argument.type, sizes);
    buffer.set_min(mins);
    // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure should repeat
    static std::mt19937 dice(20);
    for (size_t i = 0; i < buffer.size_in_bytes(); i++)
        static_cast<uint8_t *>(buffer.data())[i] = uint8_t(dice());
    if (argument.type.code == halide_type_float)
        buffer.as<float>().for_each_value(
            [](float &value) { value = float(dice() % 10000) / 10000; });
    return buffer;
}

static double element(const Buffer &buffer, size_t i)
{
    const void *data = buffer.data();
    if (buffer.type().code == halide_type_float)
        return static_cast<const float *>(data)[i];
    if (buffer.type().bits == 32)
        return static_cast<const int32_t *>(data)[i];
    return buffer.type().bits == 8 ? static_cast<const uint8_t *>(data)[i]
                                   : static_cast<const uint16_t *>(data)[i];
}

static bool agree(const Buffer &got, const Buffer &wanted)
{
    size_t count = wanted.number_of_elements(), differing = 0;
    const double outliers =
        std::strtod(std::getenv("OUTLIERS") ? std::getenv("OUTLIERS") : "0", nullptr);
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += std::abs(element(wanted, i)) / double(count);
    for (size_t i = 0; i < count; i++) {
        double error = std::abs(element(got, i) - element(wanted, i));
        bool is_close = error <= 1e-3 * (mean + std::abs(element(wanted, i)));
        if (outliers > 0 ? !is_close && double(++differing) > outliers * double(count)
            : wanted.type().code == halide_type_float
                ? !is_close
                : error > 1 || (error > 0 && ++differing > count / 100)) {
            std::fprintf(stderr, "element %zu is %g, and not %g\n", i, element(got, i),
                         element(wanted, i));
            return false;
        }
    }
    return true;
}

int main(int count, char **args)
{
    if (count != 3)
        return 2;
    const auto *about =
        reinterpret_cast<const halide_filter_metadata_t *(*)()>(symbol(args[1], "f_metadata"))();
    reinterpret_cast<void (*)(halide_error_handler_t)>(symbol(args[2], "halide_set_error_handler"))(
        [](void *, const char *message) { std::fputs(message, stderr); });
    for (int shrink : {0, 37, -1, -7}) {
        std::vector<Buffer> buffers[2];
        for (int i = 0; i < about->num_arguments; i++) {
            const halide_filter_argument_t &argument = about->arguments[i];
            bool is_output = argument.kind == halide_argument_kind_output_buffer;
            buffers[0].push_back(argument.kind == halide_argument_kind_input_scalar
                                     ? Buffer()
                                     : buffer_for(argument, is_output ? shrink : 0));
            buffers[1].push_back(is_output ? buffer_for(argument, shrink) : buffers[0].back());
        }
        auto run = [&](int side) {
            std::vector<void *> pointers;
            pointers.reserve(buffers[side].size());
            for (int i = 0; i < about->num_arguments; i++)
                pointers.push_back(
                    buffers[side][i].data()
                        ? static_cast<void *>(buffers[side][i].raw_buffer())
                        : const_cast<halide_scalar_value_t *>(about->arguments[i].scalar_estimate));
            return reinterpret_cast<int (*)(void **)>(symbol(args[1 + side], "f_argv"))(
                       pointers.data()) == 0;
        };
        // The generator's own schedule may refuse a tiny image.
        const bool is_taken = run(1);
        if (!is_taken && shrink < 0)
            continue;
        if (!is_taken || !run(0))
            return 1;
        for (int i = 0; i < about->num_arguments; i++)
            if (about->arguments[i].kind == halide_argument_kind_output_buffer &&
                !agree(buffers[0][i], buffers[1][i]))
                return 1;
    }
    return 0;
}
