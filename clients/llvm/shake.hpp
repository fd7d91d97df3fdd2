// Small changes that no program can observe, and that sway the code generator's heuristics: hints
// on branches, and the order of blocks and instructions. Which ones a shake makes is drawn from its
// name, which is PART-NUMBER. branches-0 makes every branch even.
#pragma once

#include <llvm/IR/Function.h>

namespace ccgym
{

void shake(llvm::Function &function, llvm::StringRef name);

} // namespace ccgym
