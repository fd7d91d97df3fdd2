// What the user sees of a search.
#pragma once

#include "clients/halide/search/closing.hpp"

namespace ccgym
{

void show_comparison(const Judge &judge, const Comparison &comparison, const std::string &rival);
/// What a .tuning.json says of one target's search.
json_t *report_of(const Judge &judge, const Comparison &comparison, const Choice &choice);
/// Each candidate's time, as SVG.
void plot_search(buf &text, const Judge &judge);

} // namespace ccgym
