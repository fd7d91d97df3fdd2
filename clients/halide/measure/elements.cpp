#include "clients/halide/measure/elements.hpp"

#include "clients/halide/support/say.hpp"

#include <random>

namespace ccgym
{
namespace
{

constexpr int most_channels = 4;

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

/// `value` gets a position, and gives a number from 0 to 1, or -1 for the type's least. Wide
/// integers stay within 256, as their overflow is undefined.
template <typename Value> void fill(Buffer<> &buffer, Value value)
{
    Type type = buffer.type();
    double top = type.is_float()    ? 1
                 : type.bits() > 16 ? 255.99
                                    : std::ldexp(1, type.bits() - type.is_int()) - 0.01;
    with_type(type, [&](auto *null) {
        using T = std::remove_pointer_t<decltype(null)>;
        buffer.for_each_element([&](const int *at) {
            double scaled = std::max(value(at), type.is_int() ? -1.0 : 0.0) * top;
            *reinterpret_cast<T *>(buffer.raw_buffer()->address_of(at)) =
                T(type.is_float() ? scaled : std::floor(scaled));
        });
    });
}

/// The coordinates of an element, from 0.
std::vector<int> position_of(const Buffer<> &buffer, size_t index)
{
    std::multimap<int, int, std::greater<>> by_stride;
    for (int dim = 0; dim < buffer.dimensions(); dim++)
        if (buffer.dim(dim).extent() > 1)
            by_stride.emplace(buffer.dim(dim).stride(), dim);
    std::vector<int> position(buffer.dimensions());
    for (auto [stride, dim] : by_stride) {
        position[dim] = int(index / stride);
        index %= stride;
    }
    return position;
}

/// A first or last channel is no edge.
bool is_on_edge(const Buffer<> &buffer, size_t index)
{
    const std::vector<int> position = position_of(buffer, index);
    for (int dim = 0; dim < buffer.dimensions(); dim++)
        if (const int extent = buffer.dim(dim).extent();
            extent > most_channels && (!position[dim] || position[dim] >= extent - 1))
            return true;
    return false;
}

template <typename T> double typical_of(const T *elements, size_t count)
{
    const size_t step = count / 4096 | 1;
    double sum = 0;
    for (size_t i = 0; i < count; i += step)
        sum += std::isfinite(double(elements[i])) ? std::abs(double(elements[i])) : 0;
    return sum * double(step) / double(count + step - 1);
}

template <typename T>
std::vector<Difference> compare(const Buffer<> &want, const Buffer<> &got, bool rounds, size_t most)
{
    const T *wanted = static_cast<const T *>(want.data()),
            *found = static_cast<const T *>(got.data());
    const size_t count = want.size_in_bytes() / sizeof(T);
    auto bytes_of = [](const T &element) {
        return std::string_view(reinterpret_cast<const char *>(&element), sizeof(T));
    };
    // Sums in another order differ slightly, and may then round to the next integer.
    const double share = sizeof(T) < 4 && want.type().is_float() ? 1e-2 : 1e-3,
                 least = want.type().is_int_or_uint() && !want.type().is_bool(),
                 typical = typical_of(wanted, count);
    const std::string junk(sizeof(T), junk_byte);
    std::vector<Difference> all;
    for (size_t i = 0; i < count && all.size() < most; i++) {
        if (bytes_of(wanted[i]) == bytes_of(found[i]))
            continue;
        const double a = double(wanted[i]), b = double(found[i]);
        if ((std::isnan(a) && std::isnan(b)) ||
            (rounds && std::isfinite(a) &&
             std::abs(a - b) <= std::max(least, share * (std::abs(a) + typical))))
            continue;
        // In one or two bytes, junk is also a likely value.
        all.push_back({i, std::isfinite(b) && (sizeof(T) < 4 || bytes_of(found[i]) != junk),
                       is_on_edge(want, i)});
    }
    return all;
}

/// Each patch is flat or speckled. The levels are binary fractions, so that their sums are exact.
double tie_at(const int *at, int dims, int seed, unsigned speckle)
{
    constexpr double levels[] = {-1, 0, 0.25, 0.5, 1, 1};
    std::minstd_rand dice(seed + 1);
    for (int dim = 0; dim < dims; dim++)
        dice.seed(dice() + unsigned((at[dim] + seed) / (dims > 1 ? 11 : 70)) * 40503);
    return levels[(dice() % 3 ? dice() : speckle) % std::size(levels)];
}

} // namespace

void fill_seeded(Buffer<> &buffer, Pattern pattern, int seed)
{
    std::minstd_rand dice(seed + 1);
    int dims = buffer.dimensions();
    fill(buffer, [&](const int *at) {
        if (pattern == TIES)
            return tie_at(at, dims, seed, dice());
        double noise = double(dice() % 65536) / 65536, ramp = 0, patch = 0;
        for (int dim = 0; dim < dims; dim++) {
            ramp += at[dim] * (dim + 1) / 1777.0;
            patch += ((at[dim] >> 5) + 1) * 0.381966 * (dim + 1.7);
        }
        double base = pattern == RAMP ? ramp : patch;
        return pattern == NOISE ? noise : 0.9 * (base - std::floor(base)) + 0.1 * noise;
    });
}

void fill_from(Buffer<> &buffer, const std::string &path)
{
    const Buffer<float> image = read_image(path);
    std::vector<int> wide, narrow;
    for (int dim = 0; dim < buffer.dimensions(); dim++)
        (buffer.dim(dim).extent() > most_channels ? wide : narrow).push_back(dim);
    auto place = [&](const int *at, const std::vector<int> &dims, size_t which) {
        return which < dims.size() ? at[dims[which]] - buffer.dim(dims[which]).min() : 0;
    };
    fill(buffer, [&](const int *at) {
        return double(image(place(at, wide, 0) % image.width(), place(at, wide, 1) % image.height(),
                            std::min(place(at, narrow, 0), image.channels() - 1)));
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

std::vector<Difference> differences(const Buffer<> &wanted, const Buffer<> &got, bool rounds,
                                    size_t most)
{
    std::vector<Difference> all;
    if (std::memcmp(wanted.data(), got.data(), wanted.size_in_bytes()) != 0)
        with_type(wanted.type(), [&](auto *null) {
            all = compare<std::remove_pointer_t<decltype(null)>>(wanted, got, rounds, most);
        });
    return all;
}

std::string describe_element(const Buffer<> &wanted, const Buffer<> &got, size_t index)
{
    const std::vector<int> position = position_of(wanted, index);
    std::string text;
    for (int dim = 0; dim < wanted.dimensions(); dim++)
        text += (dim ? ", " : "") + std::to_string(wanted.dim(dim).min() + position[dim]);
    with_type(wanted.type(), [&](auto *null) {
        using T = std::remove_pointer_t<decltype(null)>;
        text = format("(%s) is %.9g, and not %.9g", text.c_str(),
                      double(static_cast<const T *>(got.data())[index]),
                      double(static_cast<const T *>(wanted.data())[index]));
    });
    return text;
}

} // namespace ccgym
