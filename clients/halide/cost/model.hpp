// A cost model. It chooses the first schedule, and says which changes are worth a compile.
#pragma once

#include "clients/halide/schedule/groups.hpp"
#include "clients/halide/schedule/regions.hpp"

#include <unordered_map>

namespace ccgym
{

/// What a group spends its time on. A time is their sum, each with a weight.
enum Expense {
    ARITHMETIC, ///< vector instructions
    LOADS,
    SPLIT_LOADS, ///< that cross a cache line
    SHUFFLES,
    WEAVES,  ///< shuffles that interleave what is stored
    REPEATS, ///< elements that are loaded for several lanes, as in f(x / 2)
    EDGES,   ///< elements that are gathered for a boundary condition
    GATHERS, ///< elements that are loaded or stored one at a time
    STORES,
    STALLS,      ///< cycles of waiting for a sum or a spilled register
    LOOPS,       ///< that are started
    TURNS,       ///< of an innermost loop
    ADDRESSES,   ///< of rows, which are worked out before such a loop
    FROM_SECOND, ///< bytes from the second cache
    FROM_LAST,   ///< bytes from the last cache
    FROM_MEMORY, ///< bytes from memory
    SEGMENTS,    ///< runs of memory that the prefetcher has to find
    FAULTS,      ///< bytes that the kernel has to map again in each run
    TASKS,
    // These are charged as if they took time, but are never timed.
    CODE,  ///< instructions to compile
    DOUBT, ///< grows with the size of a block, as the compiler is then less predictable
    EXPENSE_COUNT
};

using Expenses = std::array<double, EXPENSE_COUNT>;
using Weights = Expenses; ///< nanoseconds for one of each

Weights usual_weights(const Graph &graph);
double cost_of(const Expenses &expenses, const Weights &weights);

class Model
{
  public:
    explicit Model(const Graph &of) : graph(of)
    {
    }

    const Expenses &expenses(const Placement &placement, const Group &group);
    double cost(const Placement &placement, const Weights &weights);

  private:
    const Graph &graph;
    std::unordered_map<uint64_t, Expenses> known;
};

/// The weights that best explain the times of groups, without straying far from the usual ones.
class Calibration
{
  public:
    void add(int root, const Expenses &expenses, double seconds);
    /// The usual weights count as about `stiffness` timings.
    Weights fit(const Weights &usual, double stiffness = 0.02) const;

  private:
    std::map<int, std::vector<std::pair<Expenses, double>>> timings;
};

/// Adds what a stage's innermost block costs, all the times that it runs.
void add_block(Expenses &total, const Graph &graph, const Placement &placement, Regions &regions,
               int step);

} // namespace ccgym
