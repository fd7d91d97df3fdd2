// One episode of the environment: observations, actions and rewards. docs/environments.md is the
// reference.
#pragma once

#include "clients/halide/env/channel.hpp"
#include "clients/halide/measure/judge.hpp"
#include "clients/halide/schedule/moves.hpp"
#include "clients/halide/support/options.hpp"

namespace ccgym
{

class Episode
{
  public:
    struct Point {
        Schedule schedule;
        Trial *trial;
    };

    /// A schedule that it has seen gets the same trial again.
    using Measure = std::function<Trial &(const Schedule &)>;

    Episode(const Graph &graph, Measure measure, const Options &options, const Point &first,
            int number);

    /// `progress` is the share of the budget that is spent.
    std::vector<Feature> observe(int step, double progress) const;
    /// Returns the reward. A move that fails leaves the schedule as it was.
    float act(int64_t action);
    const Point &now() const
    {
        return history.back();
    }

  private:
    std::optional<Schedule> outcome_of(int64_t action, const Placement &placement) const;

    const Graph &graph;
    Measure measure;
    const Options &options;
    int number;
    std::vector<int> stages; ///< the step for each, with any wrappers last
    int64_t rows, action_count;
    std::vector<Point> history;
    Point best;
    Verdict last_verdict = GOOD;
};

} // namespace ccgym
