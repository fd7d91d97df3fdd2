// What glibc's malloc does with a schedule's buffers. It returns freed memory to the kernel once
// there is twice as much of it as in the largest block so far, and the next task then has to fault
// it in again. That can take several times as long as the work. One larger block prevents it, and
// costs nothing where it is never touched.
#pragma once

#include "clients/halide/schedule/schedule.hpp"

namespace ccgym
{

/// It never returns less than the first of these, and always returns a block of the second size.
constexpr double least_returned = 128 << 10, always_returned = 32 << 20;

inline bool can_pad_heap(const Target &target)
{
    return target.os == Target::Linux && target.bits == 64;
}

struct Padding {
    int node = -1;  ///< or -1 if none is needed
    int points = 0; ///< the most that its buffer gains
};

Padding padding_for(const Graph &graph, const Placement &placement);

} // namespace ccgym
