#include "clients/llvm/weights.hpp"

#include "clients/llvm/traits.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/ProfDataUtils.h>

namespace ccgym
{
namespace
{

const char *const countedMark = "ccgym.counted";

bool staysCall(const llvm::Instruction &instruction)
{
    enum { LARGEST = 60 };
    if (!isRealCall(instruction))
        return false;
    const llvm::Function *callee = llvm::cast<llvm::CallBase>(instruction).getCalledFunction();
    return !callee || callee->isDeclaration() || callee->getInstructionCount() > LARGEST;
}

// Whether its two ways meet again soon, with no call and no return to it on either.
bool mayBecomeSelect(const llvm::BasicBlock &fork, const llvm::PostDominatorTree &tree)
{
    enum { MOST_BLOCKS = 12 };
    const llvm::DomTreeNode *node = tree.getNode(&fork);
    const llvm::BasicBlock *join = node && node->getIDom() ? node->getIDom()->getBlock() : nullptr;
    llvm::SmallSetVector<const llvm::BasicBlock *, MOST_BLOCKS> between;
    between.insert(&fork);
    for (size_t i = 0; join && i < between.size(); i++) {
        if (i == MOST_BLOCKS || (i && llvm::any_of(*between[i], staysCall)))
            return false;
        for (const llvm::BasicBlock *next : llvm::successors(between[i])) {
            if (next == &fork)
                return false;
            if (next != join)
                between.insert(next);
        }
    }
    return join;
}

} // namespace

void temperWeights(llvm::Function &function)
{
    enum { LONGEST_ODDS = 24 };
    const llvm::PostDominatorTree tree(function);
    llvm::LLVMContext &context = function.getContext();
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
        uint64_t taken = 0, other = 0;
        if (llvm::isa<llvm::SelectInst>(instruction))
            instruction.setMetadata(llvm::LLVMContext::MD_prof, nullptr);
        if (!instruction.isTerminator() || !llvm::hasBranchWeightMD(instruction))
            continue;
        instruction.setMetadata(countedMark, llvm::MDNode::get(context, {}));
        if (llvm::isa<llvm::BranchInst>(instruction) &&
            llvm::extractBranchWeights(instruction, taken, other) &&
            std::max(taken, other) > LONGEST_ODDS * std::min(taken, other) &&
            mayBecomeSelect(*instruction.getParent(), tree))
            instruction.setMetadata(
                llvm::LLVMContext::MD_prof,
                llvm::MDBuilder(context).createBranchWeights(taken > other ? LONGEST_ODDS : 1,
                                                             taken > other ? 1 : LONGEST_ODDS));
    }
}

bool dropInheritedWeights(llvm::Function &function)
{
    auto isCounted = [](const llvm::BasicBlock &block) {
        return block.getTerminator()->hasMetadata(countedMark);
    };
    if (function.getEntryCount() || llvm::none_of(function, isCounted))
        return false;
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
        instruction.setMetadata(llvm::LLVMContext::MD_prof, nullptr);
        instruction.setMetadata(countedMark, nullptr);
    }
    return true;
}

} // namespace ccgym
