// The sizes at which a library is checked, besides its estimates. They are only wishes, which a
// bounds query then makes fit each other.
#pragma once

#include "clients/halide/measure/workload.hpp"

namespace ccgym
{

/// Dimensions up to this long are taken for channels, or the like.
constexpr int longest_short = 8;

/// A few that are no smaller than the estimates, and that no vector or tile divides.
std::vector<Workload::Shapes> larger_sizes(const Workload &workload);
/// Each dimension in turn has each length from 1 up, with gaps where it is long.
std::vector<Workload::Shapes> swept_sizes(const Workload &workload);
/// Tiny, thin and odd ones, and other numbers of channels. They are always the same.
std::vector<Workload::Shapes> assorted_sizes(const Workload &workload, int random_count);

} // namespace ccgym
