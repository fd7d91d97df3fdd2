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

bool callsOneOf(const llvm::Instruction &instruction, std::initializer_list<llvm::StringRef> names)
{
    const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call && call->getCalledFunction() && call->arg_size() &&
           llvm::is_contained(names, call->getCalledFunction()->getName());
}

bool setsMemory(const llvm::Instruction &instruction)
{
    return llvm::isa<llvm::MemSetInst>(instruction) ||
           callsOneOf(instruction, {"memset", "memset.inline", "__memset_chk", "bzero"});
}

bool hasBytesAlike(const llvm::Value *value)
{
    const auto *number = llvm::dyn_cast<llvm::ConstantInt>(value);
    return (llvm::isa<llvm::Constant>(value) && llvm::cast<llvm::Constant>(value)->isNullValue()) ||
           (number && number->getBitWidth() % 8 == 0 && number->getValue().isSplat(8));
}

// What it overwrites as memset would, or null. A null pointer is no secret's place.
const llvm::Value *filledBy(const llvm::Instruction &instruction)
{
    const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    if (store && store->isSimple() && hasBytesAlike(store->getValueOperand()) &&
        !store->getValueOperand()->getType()->isPointerTy())
        return originOf(store->getPointerOperand());
    return setsMemory(instruction) ? originOf(instruction.getOperand(0)) : nullptr;
}

bool frees(const llvm::Instruction &instruction)
{
    return callsOneOf(instruction,
                      {"free", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm", "_ZdlPvj", "_ZdaPvj"});
}

bool refersTo(const llvm::Instruction &instruction, const llvm::Value *object)
{
    return llvm::any_of(instruction.operand_values(), [=](const llvm::Value *operand) {
        return operand->getType()->isPointerTy() && originOf(operand) == object;
    });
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
            bool touches = at != &from && llvm::isa<llvm::CallBase, llvm::LoadInst>(at) &&
                           refersTo(*at, object);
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

// Memory that nothing has written yet is only being set up.
bool mayHoldSecret(const llvm::Instruction &filling, const llvm::Value *object)
{
    if (!llvm::isa<llvm::AllocaInst, llvm::CallBase>(object))
        return true;
    for (const llvm::Instruction &earlier : llvm::instructions(*filling.getFunction())) {
        const auto *store = llvm::dyn_cast<llvm::StoreInst>(&earlier);
        if (&earlier == &filling)
            break;
        if (store ? originOf(store->getPointerOperand()) == object
                  : llvm::isa<llvm::CallBase>(earlier) && !earlier.isLifetimeStartOrEnd() &&
                        refersTo(earlier, object))
            return true;
    }
    return false;
}

bool dies(const llvm::Instruction &filling, Fate fate, const llvm::Value *object)
{
    return (fate == Fate::FREED || (fate == Fate::LEFT && llvm::isa<llvm::AllocaInst>(object))) &&
           mayHoldSecret(filling, object);
}

class WipeFinder
{
  public:
    // A parameter is followed up through its callers, until its memory dies or is read.
    explicit WipeFinder(const llvm::Module &module)
        : isBeforeLink(!isLink() && module.getModuleFlag("EnableSplitLTOUnit"))
    {
        enum { SHORTEST_KEY = 16 };
        for (const llvm::Function &function : module) {
            llvm::SmallDenseMap<const llvm::Value *, uint64_t> bytes;
            for (const llvm::Instruction &instruction : llvm::instructions(function)) {
                const llvm::Value *object = filledBy(instruction);
                if (!llvm::isa_and_nonnull<llvm::Argument>(object))
                    continue;
                const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
                if (!store || isIndexed(*store) ||
                    (bytes[object] += store->getValueOperand()->getType()->getScalarSizeInBits() /
                                      8) >= SHORTEST_KEY)
                    follow(instruction, object);
            }
        }
    }

    llvm::SetVector<const llvm::Function *> wipers;

  private:
    // As the stores of a loop are.
    static bool isIndexed(const llvm::StoreInst &store)
    {
        const auto *element = llvm::dyn_cast<llvm::GetElementPtrInst>(store.getPointerOperand());
        return !(element && element->hasAllConstantIndices()) && isInLoop(store);
    }

    bool follow(const llvm::Instruction &filling, const llvm::Value *object)
    {
        const auto *parameter = llvm::dyn_cast<llvm::Argument>(object);
        Fate fate = fateAfter(filling, object);
        if (!parameter || fate != Fate::LEFT || !diesInCaller(*parameter))
            return dies(filling, fate, object);
        wipers.insert(filling.getFunction());
        return true;
    }

    bool diesInCaller(const llvm::Argument &parameter)
    {
        if (!verdicts.try_emplace(&parameter, false).second)
            return verdicts[&parameter];
        const llvm::Function &function = *parameter.getParent();
        // A link brings in callers that a compile does not see.
        bool wipes = isBeforeLink && !function.hasLocalLinkage() && !function.hasLinkOnceLinkage();
        for (const llvm::User *user : function.users())
            if (const auto *call = llvm::dyn_cast<llvm::CallBase>(user))
                if (call->getCalledFunction() == &function)
                    wipes |= follow(*call, originOf(call->getArgOperand(parameter.getArgNo())));
        return verdicts[&parameter] = wipes;
    }

    const bool isBeforeLink;
    llvm::DenseMap<const llvm::Argument *, bool> verdicts;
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
        const llvm::Value *object = setsMemory(instruction) ? filledBy(instruction) : nullptr;
        return object && dies(instruction, fateAfter(instruction, object), object);
    });
}

} // namespace ccgym
