// Which changes the search tries next.
#pragma once

#include "clients/halide/cost/mutation.hpp"

#include <list>

namespace ccgym
{

/// A schedule, with what follows from it.
struct Layout {
    Layout(const Graph &graph, Schedule given, Clocks with)
        : schedule(std::move(given)), clocks(with), placement(graph, schedule),
          groups(groups_of(graph, placement, clocks))
    {
    }
    bool has(uint64_t key) const;

    Schedule schedule;
    Clocks clocks;
    Placement placement;
    std::vector<Group> groups;
};

struct Edit {
    int step, directive, before, after;
};

/// A change that replaces some groups with others, and leaves the rest as they are.
struct Proposal {
    std::vector<Edit> edits;
    std::vector<Group> gone, added;
    bool is_suspect = false; ///< it was part of a candidate that failed
};

Schedule edited(Schedule schedule, const std::vector<Edit> &edits);

class Proposer
{
  public:
    Proposer(const Graph &of, int most_directives, unsigned seed);

    /// One that has not been tried. Those that are waiting come first, and then new ones.
    std::optional<Proposal> next(const Layout &layout, const Group &group, bool may_be_new);
    /// Puts a change in line, to be tried on whatever the schedule is by then.
    void queue(const Proposal &proposal);
    /// Puts in line each part of another schedule that can be tried apart.
    void queue_differences(const Layout &layout, const Schedule &other, bool is_urgent = false);
    /// The same for a schedule that is made from scratch, which can be far from the current one.
    void queue_fresh_guess(const Layout &layout);
    /// Puts in line some changes that experts make, and of which the model knows little.
    void queue_idioms(const Layout &layout, bool are_long_shots);
    /// Puts a change in line for all other stages of the same form as those that it is to.
    void share(const Proposal &proposal);
    void mark_tried(const Proposal &proposal);
    /// `ratio` is the time of the groups that it adds, as a share of the time of those that go.
    void learn(const Proposal &proposal, double ratio);
    void learn_time(const Layout &layout, const Group &group, double seconds);
    void refit();
    const Expenses &expenses(const Layout &layout, const Group &group)
    {
        return mutator.model.expenses(layout.placement, group);
    }

  private:
    std::optional<Proposal> proposal_for(const Layout &layout, const Schedule &schedule);
    /// The hoped-for gain as a share of the time, by these weights and with some luck.
    double promise(const Layout &layout, const Proposal &proposal, const Weights &drawn);
    Weights draw_weights();
    std::optional<Proposal> invent(const Layout &layout, const Group &group);

    const Graph &graph;
    Mutator mutator;
    Calibration calibration;
    Weights weights = usual_weights(graph);
    std::list<Proposal> waiting;
    std::set<uint64_t> tried;
    /// For a step, a directive and a value, how much it has cost in changes that lost.
    std::map<std::array<int, 3>, double> blame;
};

} // namespace ccgym
