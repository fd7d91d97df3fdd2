// Estimates that the user gives from outside the generator. docs/halide.md has the rules.
#pragma once

#include "clients/halide/pipeline/graph.hpp"

namespace ccgym
{

/// Each text is VALUE or NAME=VALUE, and a name's Nth value belongs to the Nth size. The pipeline
/// gets the largest size as its estimates. Returns each size, as the shapes of the buffers that it
/// sets.
std::vector<NamedShapes> give_estimates(const Pipeline &pipeline,
                                        const std::vector<std::string> &texts);

/// Without those for a name that the pipeline does not have.
std::vector<std::string> applicable(const Pipeline &pipeline, std::vector<std::string> texts);
bool has_output_estimates(const Pipeline &pipeline);
/// Whether the pipeline has an input buffer of that name that lacks an estimate.
bool lacks_estimates(const Pipeline &pipeline, const std::string &input);

} // namespace ccgym
