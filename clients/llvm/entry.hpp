// What the kinds share that ask once about each function, before the first pass.
#pragma once

#include "clients/llvm/kinds.hpp"

namespace ccgym
{

struct EntryQuestion {
    const char *variable, *advice, *subject;
    // A flag for each choice.
    std::function<std::vector<int64_t>(const llvm::Function &function)> mask;
};

// The functions whose answer is not 0, with their answers.
using EntryAnswers = std::vector<std::pair<llvm::Function *, size_t>>;
EntryAnswers askOnEntry(llvm::Module &module, const Risks &risks, const EntryQuestion &question);

// `step` says whether it has changed anything.
using EntryStep = std::function<bool(llvm::Module &module, llvm::ModuleAnalysisManager &analyses,
                                     llvm::OptimizationLevel level)>;
// Does nothing unless the variable names a pair.
void runOnEntry(llvm::PassBuilder &builder, const char *variable, const EntryStep &step);

} // namespace ccgym
