// What the user sees of a search.
#pragma once

#include "clients/halide/search/closing.hpp"

namespace ccgym
{

void show_progress(const Judge &judge, const Options &options);
void show_comparison(const Judge &judge, const Comparison &comparison, const std::string &rival);
/// Writes BASE.tuning.svg and BASE.tuning.json.
void write_report(const std::string &base, const Judge &judge, const Comparison &comparison,
                  const Graph &graph, const Choice &choice);
/// The schedule that a report chose, if there is such a report and it is for this pipeline and
/// target.
std::optional<Schedule> read_schedule(const std::string &path, const Graph &graph);

} // namespace ccgym
