// What a profile's branch weights may not do.
#pragma once

#include <llvm/IR/Function.h>

namespace ccgym
{

// For a function that has just been annotated. LLVM makes no select of a branch that nearly always
// goes one way, so this evens out those that the plain build may have as selects.
void temperWeights(llvm::Function &function);
// A function that goes without the profile also goes without that of the callees that it inlines.
// Returns whether it had any.
bool dropInheritedWeights(llvm::Function &function);

} // namespace ccgym
