// The kinds that the plugin asks about. Each does nothing unless its variable names a pair.
#pragma once

#include "clients/llvm/risks.hpp"
#include "clients/llvm/settings.hpp"

#include <llvm/Passes/PassBuilder.h>

namespace ccgym
{

// What one module's kinds share.
struct Pipeline {
    bool isAddingPasses = false; // which are not gated
    bool isReplaced = false;     // so the rest of the usual passes are skipped
    bool hasSkippedPass = false; // at a gate of the optimiser
    bool isNarrowed = false;     // to the functions in focus
    bool isSurveyed = false;     // for its risks
    Risks risks;
    Settings settings;
    // What to do before the first machine pass, until that has been done.
    std::function<void(const llvm::Module &module)> beforeCode;
    // Whether to run a machine pass on a function, if llvm-gate is asked about.
    std::function<bool(llvm::StringRef pass, const llvm::Function &function)> allowsMachinePass;
};

// What a pass runs on, or null if that is something else.
template <typename Unit> const Unit *unitIn(const llvm::Any &any)
{
    const auto *unit = llvm::any_cast<const Unit *>(&any);
    return unit ? *unit : nullptr;
}

// Has the code generator follow the pipeline's settings and gate.
void watchCodeGenerator(const llvm::Module &module, const std::shared_ptr<Pipeline> &pipeline);
// Takes away the body of each function that a paused compile's fork is not to generate.
void dropUnfocused(llvm::Module &module, const llvm::Function &current);

// Whether llvm-level or llvm-profile is asked about, in this command or for the compiles of this
// link.
bool hasLevels();
bool hasProfiles();

void registerPause(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerGate(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerOrder(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerLevel(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerProfile(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerHazards(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerRisks(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerInliner(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline);
void registerControl(llvm::PassBuilder &builder);

} // namespace ccgym
