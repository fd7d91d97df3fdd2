#include "clients/llvm/shake.hpp"

#include "base/hash.h"

#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/ProfDataUtils.h>

namespace ccgym
{
namespace
{

struct Dice {
    uint64_t state;
    unsigned rarity; // one in so many is taken

    unsigned below(size_t count)
    {
        return unsigned(random_next(&state) % count);
    }

    bool takes()
    {
        return !below(rarity);
    }
};

// Weights that add up to this are a shake's. Any others are the user's, and stay.
enum { WHOLE_WEIGHT = 46 };

void weigh(llvm::Instruction *end, unsigned taken)
{
    uint64_t first = 0, second = 0;
    const auto *branch = llvm::dyn_cast<llvm::BranchInst>(end);
    if (branch && branch->isConditional() &&
        (!llvm::extractBranchWeights(*end, first, second) || first + second == WHOLE_WEIGHT))
        end->setMetadata(
            llvm::LLVMContext::MD_prof,
            llvm::MDBuilder(end->getContext()).createBranchWeights(taken, WHOLE_WEIGHT - taken));
}

void shakeBranches(llvm::Function &function, Dice dice)
{
    for (llvm::BasicBlock &block : function) {
        unsigned taken = dice.below(2) ? 3 : WHOLE_WEIGHT - 3;
        if (dice.takes())
            weigh(block.getTerminator(), taken);
    }
}

void shakeBlocks(llvm::Function &function, Dice dice)
{
    for (llvm::BasicBlock *block :
         llvm::to_vector(llvm::make_pointer_range(llvm::drop_begin(function)))) {
        const llvm::Instruction *end = block->getTerminator();
        unsigned way = dice.below(end->getNumSuccessors() + 1);
        llvm::BasicBlock *next = way ? end->getSuccessor(way - 1) : nullptr;
        if (!dice.takes() || next == block)
            continue;
        if (next)
            next->moveAfter(block);
        else if (block != &function.back())
            block->moveAfter(&function.back());
    }
}

bool isPure(const llvm::Instruction &instruction)
{
    return llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::GetElementPtrInst, llvm::ICmpInst,
                     llvm::SelectInst>(instruction) &&
           !instruction.isIntDivRem() && !instruction.getType()->isFPOrFPVectorTy() &&
           !instruction.getOperand(0)->getType()->isFPOrFPVectorTy();
}

// Down to its first user. A load passes nothing that writes or may not return.
void sink(llvm::Instruction &instruction)
{
    llvm::Instruction *last = &instruction;
    for (llvm::Instruction *next = last->getNextNode();
         !next->isTerminator() && !llvm::is_contained(next->operand_values(), &instruction) &&
         (isPure(instruction) || !next->mayHaveSideEffects()) &&
         !(llvm::isa<llvm::CallInst>(next) && llvm::cast<llvm::CallInst>(next)->isTailCall());
         next = next->getNextNode())
        last = next->isDebugOrPseudoInst() ? last : next;
    if (last != &instruction)
        instruction.moveAfter(last);
}

void shakeInstructions(llvm::Function &function, Dice dice)
{
    for (llvm::Instruction *instruction :
         llvm::to_vector(llvm::make_pointer_range(llvm::instructions(function)))) {
        const auto *load = llvm::dyn_cast<llvm::LoadInst>(instruction);
        if ((isPure(*instruction) || (load && load->isSimple())) && dice.takes())
            sink(*instruction);
    }
}

} // namespace

void shake(llvm::Function &function, llvm::StringRef name)
{
    auto [part, digits] = name.rsplit('-');
    unsigned number = 0;
    digits.getAsInteger(10, number);
    const Dice dice = {hash_bytes(0, name.data(), name.size()), number % 2 ? 3U : 8U};
    if (part == "branches" && !number)
        for (llvm::BasicBlock &block : function)
            weigh(block.getTerminator(), WHOLE_WEIGHT / 2);
    else if (part == "branches")
        shakeBranches(function, dice);
    else if (part == "blocks")
        shakeBlocks(function, dice);
    else
        shakeInstructions(function, dice);
}

} // namespace ccgym
