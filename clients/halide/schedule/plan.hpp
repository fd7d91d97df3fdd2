// A schedule as calls to Halide's scheduling methods. One list is both applied and printed, so that
// the header that a user keeps is what was timed.
#pragma once

#include "clients/halide/schedule/limits.hpp"

namespace ccgym
{

/// A loop: one of the Func's dimensions, one of the stage's RVars, or one that the plan makes.
struct Loop {
    enum Origin { DIMENSION, RVAR, NEW_VAR, NEW_RVAR } origin;
    int index = 0;
    const char *name = "";
};

struct Instruction {
    enum Method {
        SPLIT,
        REORDER,
        VECTORIZE,
        UNROLL,
        PARALLEL,
        RFACTOR, ///< takes pairs of loops. The step's later calls are to the partial results.
        COMPUTE_ROOT,
        COMPUTE_AT,
        STORE_AT,
        STORE_ON_STACK,
        REORDER_STORAGE,
        ALIGN_STORAGE,
        UNSCHEDULED,
        NEVER_PARTITION,
        ALIGN_BOUNDS,
        SPECIALIZE, ///< for sizes below its limits
        COMPUTE_WITH,
        PREFETCH,
        PAD_STORAGE ///< by at most `number` points, along its outermost dimension
    } method;
    int step;
    std::vector<Loop> loops;
    /// A factor, the step that owns the loop of COMPUTE_AT, STORE_AT or COMPUTE_WITH, or the root
    /// step whose limits SPECIALIZE has.
    int number = 0;
    TailStrategy tail = TailStrategy::Auto;
    /// If not 0, the factor shrinks to fit a small output, in steps of this size.
    int unit = 0;
    Limits limits = {};
    bool is_for_small = false; ///< it belongs to the step's specialization
    int fetched = -1;          ///< the node of PREFETCH
    int in_case = -1;          ///< the one of the generator's own specializations that it is for
};

using Plan = std::vector<Instruction>;

/// The fast loops, which hold from certain sizes up. Those are never above the estimates.
Plan plan_for_estimates(const Graph &graph, const Schedule &schedule);
/// The same, with a specialization for smaller sizes wherever one is needed.
Plan plan_for(const Graph &graph, const Schedule &schedule);
/// No loop is split or reordered, and no point is computed twice. Its output is taken to be right.
Plan reference_plan(const Graph &graph);
/// Only what Halide insists on.
Plan unscheduled_plan(const Graph &graph);

/// Schedules the graph's own pipeline, which can be done once in a process. Returns the node of
/// each Func that is not inlined, by name.
std::map<std::string, int> follow(const Graph &graph, const Plan &plan);
/// The body of a .schedule.h.
std::string source_of(const Graph &graph, const Plan &plan);

} // namespace ccgym
