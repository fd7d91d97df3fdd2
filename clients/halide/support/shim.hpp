// Halide itself, and the little that differs between version 14 and those from 15 on.
#pragma once

#include <Halide.h>

#include <deque>
#include <optional>

namespace ccgym
{

using namespace Halide;
using namespace Halide::Internal;

/// It gets the generator's parameters that start with `autoscheduler.`, and returns the source.
using Scheduler = std::string (*)(const Pipeline &, const Target &,
                                  const std::map<std::string, std::string> &);

#if CCGYM_HALIDE_MAJOR >= 15

inline void add_autoscheduler(const std::string &name, Scheduler scheduler)
{
    Pipeline::add_autoscheduler(name, [=](const Pipeline &pipeline, const Target &target,
                                          const AutoschedulerParams &params,
                                          AutoSchedulerResults *results) {
        results->target = target;
        results->autoscheduler_params = params;
        results->schedule_source = scheduler(pipeline, target, params.extra);
    });
}

inline AutoSchedulerResults run_autoscheduler(Pipeline &pipeline, const Target &target,
                                              const std::string &name, int cores)
{
    return pipeline.apply_autoscheduler(target, {name, {{"parallelism", std::to_string(cores)}}});
}

inline int run_generators(int count, char **args)
{
    return generate_filter_main(count, args);
}

inline Stmt requirements_of(const Pipeline &pipeline)
{
    return Block::make(pipeline.requirements());
}

#else

inline void add_autoscheduler(const std::string &name, Scheduler scheduler)
{
    Pipeline::add_autoscheduler(name, [=](const Pipeline &pipeline, const Target &target,
                                          const MachineParams &, AutoSchedulerResults *results) {
        results->target = target;
        results->scheduler_name = name;
        results->schedule_source = scheduler(pipeline, target, {});
    });
}

inline AutoSchedulerResults run_autoscheduler(Pipeline &pipeline, const Target &target,
                                              const std::string &name, int cores)
{
    MachineParams machine = MachineParams::generic();
    machine.parallelism = cores;
    return pipeline.auto_schedule(name, target, machine);
}

inline int run_generators(int count, char **args)
{
    return generate_filter_main(count, args, std::cerr);
}

inline Stmt requirements_of(const Pipeline &)
{
    return {};
}

#endif

/// Before 17, every loop is partitioned.
constexpr bool can_keep_loops_whole = CCGYM_HALIDE_MAJOR >= 17;

template <typename AnyStage>
void never_partition(AnyStage stage, const std::vector<VarOrRVar> &loops)
{
    if constexpr (can_keep_loops_whole)
        stage.never_partition(loops);
}

/// What a user can put right. The message says how.
struct Failure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// The value of an expression with every estimate filled in, or `otherwise`.
inline int64_t estimated(const Expr &expr, int64_t otherwise)
{
    if (!expr.defined())
        return otherwise;
    try {
        Expr value = simplify(cast<int64_t>(substitute_var_estimates(expr)));
        return value.as<IntImm>() ? value.as<IntImm>()->value : otherwise;
    } catch (const Error &) { // Some part of it has no estimate.
        return otherwise;
    }
}

} // namespace ccgym
