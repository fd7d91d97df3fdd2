// The elements of buffers: making them up, and comparing them.
#pragma once

#include "clients/halide/shim.hpp"

namespace ccgym
{

/// What outputs are filled with before a run. It makes an ordinary number in every type.
constexpr char junk_byte = 0x3f;

/// Samples take turns at being noise, a smooth ramp, and flat patches.
void fill_seeded(Buffer<> &buffer, int sample, int seed);
/// A PNG or JPEG, cropped or repeated to the buffer's size.
void fill_from(Buffer<> &buffer, const std::string &path);
void store_scalar(void *place, Type type, const Expr &value);
/// Where they differ by more than rounding, or empty. Without `rounds` they must be equal.
std::string difference(const Buffer<> &wanted, const Buffer<> &got, bool rounds);

/// As x, y and channel, from 0 to 1.
Buffer<float> read_image(const std::string &path);

} // namespace ccgym
