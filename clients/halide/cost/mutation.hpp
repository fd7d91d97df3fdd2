// Random changes to a schedule, and the search among them that needs only the cost model.
#pragma once

#include "clients/halide/cost/idioms.hpp"
#include "clients/halide/cost/model.hpp"

#include <random>

namespace ccgym
{

using Dice = std::mt19937;
/// The directives of some steps.
using Kept = std::map<int, Directives>;

class Mutator
{
  public:
    Mutator(const Graph &of, int limit, unsigned seed);

    /// One change in or around a group. It may turn out to change nothing.
    Schedule mutated(const Schedule &schedule, const Placement &placement, const Group &group);
    /// Tries so many changes, and keeps those that the model likes. They are to the groups that
    /// have any of `focus`, or to all if that is empty. What differs from `origin` at the start
    /// stays.
    void climb(Schedule &schedule, const Weights &weights, int tries,
               const std::set<int> &focus = {}, const Schedule *origin = nullptr,
               double temperature = 0);
    /// Takes back each difference from `base` that gains no more than the allowance.
    void revert_idle(Schedule &schedule, const Schedule &base, const Weights &weights,
                     double allowance);
    /// Whether it is within the limit, and has none of the forms that the model overrates.
    bool is_allowed(const Schedule &schedule, const Placement &placement) const;

    Model model;
    Dice dice;
    const int most_directives;
    /// For each step, a number that it shares with those of the same loops, arithmetic and reads.
    const std::vector<int> forms;
    Kept kept; ///< no change to these is allowed

  private:
    template <typename T> const T &any_of(const std::vector<T> &choices)
    {
        return choices[dice() % choices.size()];
    }
    void relocate(Schedule &schedule, const Placement &placement, int node);
    void adjust(Schedule &schedule, const Placement &placement, int step, const Group &group);
    void restyle(Schedule &schedule, const Placement &placement, const Group &group);
    void move_border(Schedule &schedule, const Placement &placement, const Group &group);
    void balance(Schedule &schedule, const Placement &placement, const Group &group);
    void spread(Schedule &schedule, const Schedule &before, const Group &group);

    const Graph &graph;
};

/// A whole schedule from the cost model alone. The style says whether to prefer sliding or tiles.
Schedule guess_schedule(const Graph &graph, Mutator &mutator, const Weights &weights,
                        unsigned style);
/// The tuner's own first guesses, from the cost model alone. The most promising comes first, and
/// the same pipeline for the same machine always gets the same ones.
std::vector<Schedule> first_schedules(const Graph &graph, int most_directives,
                                      const Kept &kept = {});
/// Each Func is inlined or at the root, with vectors and threads.
Schedule simple_schedule(const Graph &graph, int most_directives);
/// Every Func at the root, and no more.
Schedule plain_schedule(const Graph &graph);

} // namespace ccgym
