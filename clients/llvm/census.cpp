#include "clients/llvm/census.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace ccgym
{
namespace
{

enum Count {
    INSTRUCTIONS,
    BLOCKS,
    FUNCTIONS,
    ARGUMENTS,
    USERS,
    PRIVATE,
    FOR_SIZE,
    FOR_LEAST_SIZE,
    CALLS,
    INTRINSICS,
    INVOKES,
    LOADS,
    STORES,
    ALLOCAS,
    ADDRESSES,
    PHIS,
    SELECTS,
    COMPARES,
    JUMPS,
    BRANCHES,
    SWITCHES,
    RETURNS,
    CASTS,
    ARITHMETIC,
    FLOATING,
    LAST_COUNT
};

const char *const countNames[LAST_COUNT] = {
    "instructions",  "blocks",     "functions",   "arguments",
    "users",         "is_private", "is_for_size", "is_for_least_size",
    "calls",         "intrinsics", "invokes",     "loads",
    "stores",        "allocas",    "addresses",   "phis",
    "selects",       "compares",   "jumps",       "branches",
    "switches",      "returns",    "casts",       "arithmetic",
    "floating_point"};

Count classOf(const llvm::Instruction &instruction)
{
    using llvm::Instruction;
    switch (instruction.getOpcode()) {
    case Instruction::Call:
        return llvm::isa<llvm::IntrinsicInst>(instruction) ? INTRINSICS : CALLS;
    case Instruction::Invoke:
        return INVOKES;
    case Instruction::Load:
        return LOADS;
    case Instruction::Store:
        return STORES;
    case Instruction::Alloca:
        return ALLOCAS;
    case Instruction::GetElementPtr:
        return ADDRESSES;
    case Instruction::PHI:
        return PHIS;
    case Instruction::Select:
        return SELECTS;
    case Instruction::ICmp:
    case Instruction::FCmp:
        return COMPARES;
    case Instruction::Switch:
        return SWITCHES;
    case Instruction::Ret:
        return RETURNS;
    default:
        break;
    }
    if (instruction.isTerminator())
        return instruction.getNumSuccessors() > 1 ? BRANCHES : JUMPS;
    if (instruction.isCast())
        return CASTS;
    return instruction.getType()->isFPOrFPVectorTy() ? FLOATING : ARITHMETIC;
}

uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

} // namespace

void Census::addFeatures(std::vector<Feature> &features)
{
    static_assert(int(COUNTS) == int(LAST_COUNT));
    for (const char *name : countNames)
        features.push_back({name});
}

// Debug information is left out, so that -g changes no decision.
void Census::add(const llvm::Function &function)
{
    enum { MOST_USERS = 16 };
    counts[FUNCTIONS]++;
    counts[ARGUMENTS] += int64_t(function.arg_size());
    counts[PRIVATE] += function.hasLocalLinkage();
    counts[FOR_SIZE] += function.hasOptSize();
    counts[FOR_LEAST_SIZE] += function.hasMinSize();
    int users = 0;
    for (auto use = function.use_begin(); use != function.use_end() && users < MOST_USERS; ++use)
        users++;
    counts[USERS] += users;
    for (const llvm::BasicBlock &block : function) {
        counts[BLOCKS]++;
        for (const llvm::Instruction &instruction : block) {
            Count count = classOf(instruction);
            if (count == INTRINSICS && instruction.isDebugOrPseudoInst())
                continue;
            counts[INSTRUCTIONS]++;
            counts[count]++;
        }
    }
}

void Census::appendTo(std::vector<int64_t> &observation) const
{
    observation.insert(observation.end(), counts, counts + COUNTS);
}

int64_t Census::instructions() const
{
    return counts[INSTRUCTIONS];
}

uint64_t fingerprintOf(const llvm::Function &function)
{
    llvm::DenseMap<const llvm::Value *, uint64_t> numbers(function.getInstructionCount() * 3 / 2);
    auto numberOf = [&](const llvm::Value *value) {
        return numbers.try_emplace(value, numbers.size()).first->second;
    };
    uint64_t hash = 0;
    for (const llvm::Instruction &instruction : llvm::instructions(function)) {
        if (instruction.isDebugOrPseudoInst())
            continue;
        const auto *compare = llvm::dyn_cast<llvm::CmpInst>(&instruction);
        const auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        hash = mix(hash, instruction.getOpcode() + (numberOf(&instruction) << 8));
        hash = mix(hash, numberOf(instruction.getParent()));
        hash = mix(hash, compare ? int(compare->getPredicate()) : call && call->isTailCall());
        for (const llvm::Value *operand : instruction.operand_values()) {
            const auto *constant = llvm::dyn_cast<llvm::ConstantInt>(operand);
            hash = mix(hash, constant ? constant->getLimitedValue() : ~numberOf(operand));
        }
    }
    return hash;
}

} // namespace ccgym
