// What the user sees of a search.
#pragma once

#include "clients/halide/judge.hpp"
#include "clients/halide/options.hpp"

namespace ccgym
{

/// One escaped line on stderr.
void say(const std::string &text);
void show_progress(const Judge &judge, const Options &options);
/// The first result is the schedule that is emitted.
void show_comparison(const Judge &judge, const std::vector<Result> &results);
/// Writes BASE.tuning.svg and BASE.tuning.json.
void write_report(const std::string &base, const Judge &judge, const std::vector<Result> &results);

} // namespace ccgym
