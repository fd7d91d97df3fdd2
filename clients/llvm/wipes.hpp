// A wipe sets memory to zero that is about to die. The optimiser drops it once it sees both the
// stores and the death, so it lasts only while inlining keeps the two apart.
#pragma once

#include <llvm/IR/Module.h>

namespace ccgym
{

// Those that wipe memory of a caller's, and those that pass such memory on to them.
std::vector<const llvm::Function *> findWipers(const llvm::Module &module);
// Whether it calls memset on memory of its own that it then leaves unread.
bool wipesItsOwn(const llvm::Function &function);

} // namespace ccgym
