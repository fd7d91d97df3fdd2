// LLVM's machine outliner does not count the unwind entry that each new function needs.
#pragma once

#include "clients/llvm/settings.hpp"

namespace ccgym
{

// The first function that may be outlined from, if most of those have an unwind entry. Or null.
const llvm::Function *outlinedWithUnwindEntry(const llvm::Module &module);

// Sets the least that the outliner must save in this thread's module, until that module has gone.
void limitOutlining(const llvm::Module &module, bool countsUnwindEntry, Settings &settings);

} // namespace ccgym
