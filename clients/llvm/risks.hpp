// Which of a module's decisions must stay as the plain build makes them, and why.
#pragma once

#include "kinds/risk.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/Support/JSON.h>

#include <bitset>

namespace ccgym
{

class Risks
{
  public:
    // Before the first pass, so that it sees the same whatever is asked about.
    void survey(const llvm::Module &module);

    risk ofCall(const llvm::CallBase &call, bool isInlinedByDefault) const;
    // In the usual pipeline.
    risk ofOptimising(const llvm::Function &function, llvm::StringRef pass) const;
    // Of another level or a profile. Whoever takes it calls `keepWipe`.
    risk ofRetuning(const llvm::Function &function) const;
    void keepWipe(llvm::Function &function) const;
    // After it: added passes, and the code generator. `pass` may be empty.
    risk ofFinishing(const llvm::Function &function, llvm::StringRef pass);

    // The gravest in any function: of changing the optimiser, and of changing anything at all.
    risk ofOptimiser = RISK_NONE, ofAnything = RISK_NONE;
    // The same, among the risks that a program declares and that are not only inferred.
    risk declared = RISK_NONE;

  private:
    struct Note {
        std::bitset<RISKS> risks;
        bool callsOutLast = false;
    };

    Note noteOn(const llvm::Function &function) const;
    risk ofOwnCode(const llvm::Function &function) const;
    void mark(const llvm::Function &function, risk reason);
    void spreadToCallers(const llvm::Function &function, risk reason);
    void spreadToCallees(const llvm::Function &function, risk reason);
    void findRecursion(const llvm::Module &module);
    void surveyFunction(const llvm::Function &function);

    llvm::StringMap<Note> notes;
    llvm::DenseSet<std::pair<const llvm::Function *, int>> spread;
    llvm::DenseMap<const llvm::Function *, unsigned> sizes;
    llvm::StringMap<risk> finishing;
    std::string usualTarget;
};

// For a context line.
llvm::json::Object detailsOf(risk reason);

} // namespace ccgym
