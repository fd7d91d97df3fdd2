// What the user sees of a search.
#pragma once

#include "clients/halide/closing.hpp"

namespace ccgym
{

void show_progress(const Judge &judge, const Options &options);
void show_comparison(const Judge &judge, const Comparison &comparison);
/// Writes BASE.tuning.svg and BASE.tuning.json.
void write_report(const std::string &base, const Judge &judge, const Comparison &comparison);

} // namespace ccgym
