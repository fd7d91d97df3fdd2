// The kinds that the plugin asks about. Each does nothing unless its variable names a pair.
#pragma once

#include "clients/llvm/settings.hpp"

#include <llvm/Passes/PassBuilder.h>

namespace ccgym
{

// What one module's kinds share.
struct Pipeline {
    bool isAddingPasses = false; // which are not gated
    bool isReplaced = false;     // so the rest of the usual passes are skipped
    Settings settings;
    // Whether to run a machine pass on a function, if llvm-gate is asked about.
    std::function<bool(llvm::StringRef pass, const llvm::Function &function)> allowsMachinePass;
};

// Has the code generator follow the pipeline's settings and gate.
void watchCodeGenerator(const llvm::Module &module, const std::shared_ptr<Pipeline> &pipeline);

void registerGate(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerOrder(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerInliner(llvm::PassBuilder &builder);

} // namespace ccgym
