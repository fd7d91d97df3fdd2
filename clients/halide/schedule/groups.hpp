// The parts of a schedule that are timed apart.
#pragma once

#include "clients/halide/schedule/schedule.hpp"

namespace ccgym
{

/// Which Funcs have a clock of their own.
enum Clocks {
    NO_CLOCKS,
    ROOT_CLOCKS,
    /// Also those in another's tile or row. These clocks slow the code, and miss what one Func
    /// does to the cache of the next, but they tell of many changes at once.
    INNER_CLOCKS
};

/// A Func with a clock, and all that is computed or inlined inside it with none.
struct Group {
    int head;
    std::vector<int> members; ///< consumers first
    uint64_t key;             ///< the same for the same code
};

std::vector<Group> groups_of(const Graph &graph, const Placement &placement,
                             Clocks clocks = ROOT_CLOCKS);

} // namespace ccgym
