#include "clients/llvm/wipes.hpp"

#include "clients/llvm/channel.hpp"
#include "clients/llvm/reliance.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace ccgym
{
namespace
{

bool isZero(const llvm::Value *value)
{
    return llvm::isa<llvm::Constant>(value) && llvm::cast<llvm::Constant>(value)->isNullValue();
}

bool callsOneOf(const llvm::Instruction &instruction, std::initializer_list<llvm::StringRef> names)
{
    const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call && call->getCalledFunction() && call->arg_size() &&
           llvm::is_contained(names, call->getCalledFunction()->getName());
}

bool setsMemory(const llvm::Instruction &instruction)
{
    return (llvm::isa<llvm::MemSetInst>(instruction) ||
            callsOneOf(instruction, {"memset", "memset.inline", "__memset_chk"}))
               ? isZero(instruction.getOperand(1))
               : callsOneOf(instruction, {"bzero"});
}

// What it sets to zero, or null. A null pointer is no secret's place.
const llvm::Value *zeroedBy(const llvm::Instruction &instruction)
{
    const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store && store->isSimple() && isZero(store->getValueOperand()) &&
        !store->getValueOperand()->getType()->isPointerTy())
        return originOf(store->getPointerOperand());
    return setsMemory(instruction) ? originOf(instruction.getOperand(0)) : nullptr;
}

bool frees(const llvm::Instruction &instruction)
{
    return callsOneOf(instruction,
                      {"free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_ZdlPvj", "_ZdaPvj"});
}

enum class Fate { USED, FREED, LEFT };

// What may become of an object after an instruction. USED means that every path reads it again.
Fate fateAfter(const llvm::Instruction &from, const llvm::Value *object)
{
    enum { MOST_BLOCKS = 32 };
    llvm::SmallPtrSet<const llvm::BasicBlock *, 8> seen;
    llvm::SmallVector<const llvm::Instruction *> starts = {
        from.isTerminator() ? &from : from.getNextNode()};
    Fate fate = Fate::USED;
    while (!starts.empty() && seen.size() < MOST_BLOCKS) {
        for (const llvm::Instruction *at = starts.pop_back_val(); at; at = at->getNextNode()) {
            bool touches =
                at != &from && llvm::isa<llvm::CallBase, llvm::LoadInst>(at) &&
                llvm::any_of(at->operand_values(), [=](const llvm::Value *operand) {
                    return operand->getType()->isPointerTy() && originOf(operand) == object;
                });
            if (touches && (frees(*at) || at->isLifetimeStartOrEnd()))
                return Fate::FREED;
            if (touches && !setsMemory(*at))
                break;
            if (llvm::isa<llvm::ReturnInst>(at))
                fate = Fate::LEFT;
            for (unsigned i = 0; at->isTerminator() && i < at->getNumSuccessors(); i++)
                if (!at->getSuccessor(i)->isEHPad() && seen.insert(at->getSuccessor(i)).second)
                    starts.push_back(&at->getSuccessor(i)->front());
        }
    }
    return fate;
}

bool dies(Fate fate, const llvm::Value *object)
{
    return fate == Fate::FREED || (fate == Fate::LEFT && llvm::isa<llvm::AllocaInst>(object));
}

class WipeFinder
{
  public:
    // A parameter is followed up through its callers, until its memory dies or is read.
    explicit WipeFinder(const llvm::Module &module)
    {
        for (const llvm::Function &function : module)
            for (const llvm::Instruction &instruction : llvm::instructions(function))
                if (const llvm::Value *object = zeroedBy(instruction))
                    if (llvm::isa<llvm::Argument>(object) || setsMemory(instruction))
                        follow(instruction, object, setsMemory(instruction));
    }

    llvm::SetVector<const llvm::Function *> wipers;

  private:
    bool follow(const llvm::Instruction &zeroing, const llvm::Value *object, bool isWhole)
    {
        const auto *parameter = llvm::dyn_cast<llvm::Argument>(object);
        Fate fate = fateAfter(zeroing, object);
        bool wipes = dies(fate, object) ||
                     (fate == Fate::LEFT && parameter && diesInCaller(*parameter, isWhole));
        if (wipes)
            wipers.insert(zeroing.getFunction());
        return wipes;
    }

    bool diesInCaller(const llvm::Argument &parameter, bool isWhole)
    {
        if (!verdicts[isWhole].try_emplace(&parameter, false).second)
            return verdicts[isWhole][&parameter];
        const llvm::Function &function = *parameter.getParent();
        // A link may bring in callers that a compile does not see.
        bool wipes =
            isWhole && !function.hasLocalLinkage() && !function.hasLinkOnceLinkage() && !isLink();
        for (const llvm::User *user : function.users())
            if (const auto *call = llvm::dyn_cast<llvm::CallBase>(user))
                if (call->getCalledFunction() == &function)
                    wipes |=
                        follow(*call, originOf(call->getArgOperand(parameter.getArgNo())), isWhole);
        return verdicts[isWhole][&parameter] = wipes;
    }

    llvm::DenseMap<const llvm::Argument *, bool> verdicts[2];
};

} // namespace

std::vector<const llvm::Function *> findWipers(const llvm::Module &module)
{
    const WipeFinder finder(module);
    return {finder.wipers.begin(), finder.wipers.end()};
}

bool wipesItsOwn(const llvm::Function &function)
{
    return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction &instruction) {
        const llvm::Value *object = setsMemory(instruction) ? zeroedBy(instruction) : nullptr;
        return object && dies(fateAfter(instruction, object), object);
    });
}

} // namespace ccgym
