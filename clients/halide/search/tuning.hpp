// One target's tuning. It outlives the autoscheduler's call, to check what the generator then
// writes.
#pragma once

#include "clients/halide/search/closing.hpp"
#include "clients/halide/search/stored.hpp"

namespace ccgym
{

struct Tuning {
    /// The options must outlive it.
    Tuning(const Pipeline &pipeline, const Target &target, const Machine &machine,
           const Options &options);

    /// It starts from the faster of the target's schedules in these, if they have any.
    void search(const Stored &earlier, const Stored &unfinished);
    /// Returns the source.
    std::string apply() const;

    const Options &options;
    const std::vector<NamedShapes> sizes;
    const Graph graph;
    Judge judge;
    Choice choice;
    Comparison comparison;
};

} // namespace ccgym
