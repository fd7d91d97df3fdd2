// The kinds that the plugin asks about. Each does nothing unless its variable names a pair.
#pragma once

#include <llvm/Passes/PassBuilder.h>

namespace ccgym
{

// What one module's kinds share.
struct Pipeline {
    bool isAddingPasses = false; // which are not gated
    bool isReplaced = false;     // so the rest of the usual passes are skipped
};

void registerGate(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerOrder(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerInliner(llvm::PassBuilder &builder);

} // namespace ccgym
