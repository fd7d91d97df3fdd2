// What a single function's IR shows that its program relies on, beyond what the language promises.
#pragma once

#include "kinds/risk.h"

#include <llvm/IR/InstrTypes.h>

namespace ccgym
{

bool hasPromisingAttribute(const llvm::Function &function);
bool hasLoopPragma(const llvm::Function &function);
// Whether it has inline assembly that a loop repeats, or that only passes time.
bool countsCycles(const llvm::Function &function);
bool isInLoop(const llvm::Instruction &instruction);
bool hasVolatileAssembly(const llvm::Function &function);
// Whether a check in it depends on what the optimiser knows of an object's size, or of its type.
bool hasKnowingCheck(const llvm::Function &function);
bool looksAtCaller(const llvm::Function &function);
// Whether the optimiser is free to fuse or reorder its arithmetic, or may work some of it out with
// another rounding than it gets at run time.
bool hasLooseRounding(const llvm::Function &function);
// Whether it picks among values, and yet may end up with no conditional branch.
bool mayBeBranchFree(const llvm::Function &function, bool isOptimised);
// Whether nothing but a return may follow the call.
bool isInTailPosition(const llvm::CallBase &call);
// Whether it needs more than a few words of stack, or a stack protector.
bool hasLargeFrame(const llvm::Function &function);

// Past the slot in which unoptimised code keeps a variable that is set once.
const llvm::Value *originOf(const llvm::Value *pointer);

} // namespace ccgym
