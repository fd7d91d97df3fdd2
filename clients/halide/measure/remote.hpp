// Running candidates on another machine. Each becomes a program, which the user's runner starts
// there, and which speaks on its stdin and stdout.
#pragma once

#include "clients/halide/measure/child.hpp"
#include "clients/halide/pipeline/machine.hpp"
#include "clients/halide/support/options.hpp"

namespace ccgym
{

/// How long copying a program or its data may take, in seconds.
constexpr double relay_seconds = 120;

/// The machine that candidates run on, and whether it has the target's instructions. Throws if it
/// is of another kind, or cannot be reached.
std::pair<Machine, bool> machine_for(const Target &target, const Options &options);
/// In a child that has a runner's descriptors: stands in for the runner.
[[noreturn]] void relay(const Target &target, const Options &options);

} // namespace ccgym
