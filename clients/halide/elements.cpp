#include "clients/halide/elements.hpp"

#include <random>

namespace ccgym
{
namespace
{

/// Calls `use` with a null pointer to the type's C++ counterpart.
template <typename Use> void with_type(Type type, Use use)
{
    bool is_known = false;
    auto offer = [&](auto... nulls) {
        ((type == type_of<std::remove_pointer_t<decltype(nulls)>>() ? (use(nulls), is_known = true)
                                                                    : false),
         ...);
    };
    offer((float *)nullptr, (double *)nullptr, (bool *)nullptr, (int8_t *)nullptr,
          (uint8_t *)nullptr, (int16_t *)nullptr, (uint16_t *)nullptr, (int32_t *)nullptr,
          (uint32_t *)nullptr, (int64_t *)nullptr, (uint64_t *)nullptr, (float16_t *)nullptr,
          (bfloat16_t *)nullptr);
    if (!is_known)
        throw Failure("the pipeline has an input or output of a type that cannot be made up");
}

/// `value` gets a position, and gives a number from 0 to 1. Wide integers go up to 255.
template <typename Value> void fill(Buffer<> &buffer, Value value)
{
    Type type = buffer.type();
    double top = type.is_float()    ? 1
                 : type.bits() > 16 ? 255.99
                                    : std::ldexp(1, type.bits() - type.is_int()) - 0.01;
    with_type(type, [&](auto *null) {
        using T = std::remove_pointer_t<decltype(null)>;
        buffer.for_each_element([&](const int *at) {
            double scaled = value(at) * top;
            *reinterpret_cast<T *>(buffer.raw_buffer()->address_of(at)) =
                T(type.is_float() ? scaled : std::floor(scaled));
        });
    });
}

template <typename T> std::string compare(const Buffer<> &want, const Buffer<> &got, bool rounds)
{
    const T *wanted = static_cast<const T *>(want.data()),
            *found = static_cast<const T *>(got.data());
    size_t count = want.size_in_bytes() / sizeof(T), outliers = 0;
    if (!std::memcmp(wanted, found, want.size_in_bytes()))
        return "";
    const std::string junk(sizeof(T), junk_byte);
    double typical = 0;
    for (size_t i = 0; i < count; i += 97)
        typical += std::isfinite(double(wanted[i]))
                       ? std::abs(double(wanted[i])) * 97 / double(count + 96)
                       : 0;
    for (size_t i = 0; i < count; i++) {
        double a = double(wanted[i]), b = double(found[i]);
        if (wanted[i] == found[i] || (std::isnan(a) && std::isnan(b)))
            continue;
        // Sums in another order differ slightly, and may then round to the next integer. Now and
        // then that picks another entry of a table, or the other side of a comparison.
        double tolerance =
            (sizeof(T) < 4 && want.type().is_float() ? 1e-2 : 1e-3) * (std::abs(a) + typical);
        bool is_close =
            std::isfinite(a) &&
            std::abs(a - b) <=
                std::max<double>(tolerance, want.type().is_int_or_uint() && !want.type().is_bool());
        // In one or two bytes, junk is also a likely value.
        bool is_computed =
            std::isfinite(b) &&
            (sizeof(T) < 4 ||
             junk != std::string_view(reinterpret_cast<const char *>(&found[i]), sizeof(T)));
        if (!rounds || !(is_close || (is_computed && ++outliers <= count / 1000)))
            return "element " + std::to_string(i) + " is " + std::to_string(b) + ", and not " +
                   std::to_string(a);
    }
    return "";
}

} // namespace

void fill_seeded(Buffer<> &buffer, int sample, int seed)
{
    std::minstd_rand dice(seed + 1);
    int dims = buffer.dimensions();
    fill(buffer, [&](const int *at) {
        double noise = double(dice() % 65536) / 65536, ramp = 0, patch = 0;
        for (int dim = 0; dim < dims; dim++) {
            ramp += at[dim] * (dim + 1) / 1777.0;
            patch += ((at[dim] >> 5) + 1) * 0.381966 * (dim + 1.7);
        }
        double base = sample % 3 == 1 ? ramp : patch;
        return sample % 3 ? 0.9 * (base - std::floor(base)) + 0.1 * noise : noise;
    });
}

void fill_from(Buffer<> &buffer, const std::string &path)
{
    const Buffer<float> image = read_image(path);
    std::vector<int> wide, narrow;
    for (int dim = 0; dim < buffer.dimensions(); dim++)
        (buffer.dim(dim).extent() > 4 ? wide : narrow).push_back(dim);
    auto place = [&](const int *at, const std::vector<int> &dims, size_t which) {
        return which < dims.size() ? at[dims[which]] - buffer.dim(dims[which]).min() : 0;
    };
    fill(buffer, [&](const int *at) {
        return image(place(at, wide, 0) % image.width(), place(at, wide, 1) % image.height(),
                     std::min(place(at, narrow, 0), image.channels() - 1));
    });
}

void store_scalar(void *place, Type type, const Expr &value)
{
    Expr number = simplify(cast<double>(value));
    with_type(type, [&](auto *null) {
        using T = std::remove_pointer_t<decltype(null)>;
        *static_cast<T *>(place) = T(number.as<FloatImm>() ? number.as<FloatImm>()->value : 0);
    });
}

std::string difference(const Buffer<> &wanted, const Buffer<> &got, bool rounds)
{
    std::string fault;
    with_type(wanted.type(), [&](auto *null) {
        fault = compare<std::remove_pointer_t<decltype(null)>>(wanted, got, rounds);
    });
    return fault;
}

} // namespace ccgym
