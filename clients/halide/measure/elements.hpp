// The elements of buffers: making them up, and comparing them.
#pragma once

#include "clients/halide/measure/child.hpp"

namespace ccgym
{

constexpr char junk_byte = TIMER_JUNK;

/// TIES has few values, with the least and the greatest among them, in flat and in speckled
/// patches.
enum Pattern { NOISE, RAMP, PATCHES, TIES };

void fill_seeded(Buffer<> &buffer, Pattern pattern, int seed);
/// A PNG or JPEG, cropped or repeated to the buffer's size.
void fill_from(Buffer<> &buffer, const std::string &path);
void store_scalar(void *place, Type type, const Expr &value);

/// An element that is not as it should be.
struct Difference {
    size_t index;     ///< in memory
    bool is_computed; ///< it is finite, and not what the buffer was filled with
    bool is_on_edge;
};

/// Those that differ by more than rounding, up to a number. Without `rounds`, in any bit.
std::vector<Difference> differences(const Buffer<> &wanted, const Buffer<> &got, bool rounds,
                                    size_t most = SIZE_MAX);
std::string describe_element(const Buffer<> &wanted, const Buffer<> &got, size_t index);

/// As x, y and channel, from 0 to 1.
Buffer<float> read_image(const std::string &path);

} // namespace ccgym
