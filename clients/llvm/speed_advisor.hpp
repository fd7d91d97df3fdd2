// The inlining that goes with llvm-level and llvm-profile.
#pragma once

#include "clients/llvm/risks.hpp"

#include <llvm/Analysis/InlineAdvisor.h>

namespace ccgym
{

// Attributes that last into an LTO link. These are for a function whose level advice has changed,
// and for one that it has made faster.
inline const char *const changedMark = "ccgym-level", *const raisedMark = "ccgym-raised";
// For a call that the profile has among those that run most.
inline const char *const hotMark = "ccgym-hot";

// It is the stock advisor where nothing has a mark.
std::unique_ptr<llvm::InlineAdvisor> makeSpeedAdvisor(llvm::Module &module,
                                                      llvm::FunctionAnalysisManager &analyses,
                                                      const llvm::InlineParams &parameters,
                                                      llvm::InlineContext context,
                                                      const Risks &risks);

} // namespace ccgym
