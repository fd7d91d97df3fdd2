#include "clients/llvm/traits.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/TargetParser/Triple.h>

#include <numeric>

namespace ccgym
{
namespace
{

#define TRAIT_LIST(ROW)                                                                            \
    ROW(TARGET, "target")                                                                          \
    ROW(BUILT_FOR_SIZE, "is_built_for_size")                                                       \
    ROW(IN_LINK, "in_link")                                                                        \
    ROW(UNWIND_TABLE, "unwind_table")                                                              \
    ROW(FRAME_POINTER, "frame_pointer")                                                            \
    ROW(IS_PIC, "is_pic")                                                                          \
    ROW(IS_SOFT_FLOAT, "is_soft_float")                                                            \
    ROW(IS_VARIADIC, "is_variadic")                                                                \
    ROW(LOOPS, "loops")                                                                            \
    ROW(DEEPEST_LOOP, "deepest_loop")                                                              \
    ROW(LOOP_INSTRUCTIONS, "loop_instructions")                                                    \
    ROW(LOOP_CALLS, "loop_calls")                                                                  \
    ROW(LOOP_CONSTANTS, "loop_constants")                                                          \
    ROW(LOOP_INDEXES, "loop_indexes")                                                              \
    ROW(LOOP_PHIS, "loop_phis")                                                                    \
    ROW(LOOP_INVARIANTS, "loop_invariants")                                                        \
    ROW(MOST_LIVE, "most_live")                                                                    \
    ROW(MOST_LIVE_AT_CALL, "most_live_at_call")                                                    \
    ROW(STACK_BYTES, "stack_bytes")                                                                \
    ROW(STACK_USES, "stack_uses")                                                                  \
    ROW(MOST_ARGUMENTS, "most_arguments")                                                          \
    ROW(TAIL_CALLS, "tail_calls")                                                                  \
    ROW(REPEATED_CALLS, "repeated_calls")                                                          \
    ROW(CONSTANTS, "constants")                                                                    \
    ROW(REPEATED_CONSTANTS, "repeated_constants")                                                  \
    ROW(CONSTANT_PHI_INPUTS, "constant_phi_inputs")                                                \
    ROW(CASES, "cases")                                                                            \
    ROW(DEAD_ENDS, "dead_ends")                                                                    \
    ROW(NARROW, "narrow")                                                                          \
    ROW(VECTORS, "vectors")

#define NUMBER_OF(number, name) number,
#define NAME_OF(number, name) name,
enum Trait { TRAIT_LIST(NUMBER_OF) LAST_TRAIT };
const char *const traitNames[] = {TRAIT_LIST(NAME_OF)};

llvm::StringRef attributeOf(const llvm::Function &function, llvm::StringRef name)
{
    return function.getFnAttribute(name).getValueAsString();
}

Target armTargetOf(const llvm::Function &function, const llvm::Triple &triple)
{
    llvm::StringRef features = attributeOf(function, "target-features");
    if (features.contains("-thumb-mode") || !(triple.isThumb() || features.contains("+thumb-mode")))
        return Target::ARM;
    for (const char *older : {"v4", "v5", "v6", "v8m.base"})
        if (triple.getArchName().contains(older) && !triple.getArchName().contains("v6t2"))
            return Target::THUMB1;
    return Target::THUMB2;
}

// One that is likely to take an instruction of its own.
bool isCostlyConstant(const llvm::Value *value)
{
    const auto *number = llvm::dyn_cast<llvm::ConstantInt>(value);
    return number ? !number->getValue().isSignedIntN(9)
                  : llvm::isa<llvm::GlobalValue, llvm::ConstantExpr, llvm::ConstantFP>(value);
}

// A value is taken to live from where it is made to its last use, in the order of the blocks, and
// through any loop that uses it and did not make it.
class Survey
{
  public:
    Survey(const llvm::Function &function, int64_t *values)
        : values(values), dominators(const_cast<llvm::Function &>(function)), loops(dominators)
    {
        for (const llvm::Argument &argument : function.args())
            places[&argument] = 0;
        for (const llvm::BasicBlock &block : function) {
            for (const llvm::Instruction &instruction : block)
                if (!instruction.isDebugOrPseudoInst())
                    places[&instruction] = ++length;
            ends[&block] = length;
            for (llvm::Loop *loop = loops.getLoopFor(&block); loop; loop = loop->getParentLoop())
                ends[loop] = length;
        }
        changes.resize(length + 2);
        for (const llvm::Argument &argument : function.args())
            addLife(argument, nullptr);
        for (const llvm::BasicBlock &block : function)
            addBlock(block);
        findPeaks();
    }

  private:
    void addLife(const llvm::Value &value, const llvm::BasicBlock *home)
    {
        unsigned first = places.lookup(&value), last = first;
        for (const llvm::Use &use : value.uses()) {
            const auto *user = llvm::dyn_cast<llvm::Instruction>(use.getUser());
            const auto *phi = llvm::dyn_cast_or_null<llvm::PHINode>(user);
            if (!user)
                continue;
            const llvm::BasicBlock *block = phi ? phi->getIncomingBlock(use) : user->getParent();
            last = std::max(last, phi ? ends.lookup(block) : places.lookup(user));
            for (llvm::Loop *loop = block == home ? nullptr : loops.getLoopFor(block);
                 loop && !(home && loop->contains(home)); loop = loop->getParentLoop())
                last = std::max(last, ends.lookup(loop));
        }
        if (last > first + 1) {
            changes[first + 1]++;
            changes[last]--;
        }
    }

    void findPeaks()
    {
        std::partial_sum(changes.begin(), changes.end(), changes.begin());
        values[MOST_LIVE] = *std::max_element(changes.begin(), changes.end());
        for (unsigned place : calls)
            values[MOST_LIVE_AT_CALL] = std::max(values[MOST_LIVE_AT_CALL], changes[place]);
    }

    void addCall(const llvm::CallBase &call, const llvm::Loop *loop)
    {
        const llvm::Instruction *next = call.getNextNode();
        while (next && next->isDebugOrPseudoInst())
            next = next->getNextNode();
        bool isLast = call.isTailCall() && next && llvm::isa<llvm::ReturnInst>(next);
        if (!isLast)
            calls.push_back(places.lookup(&call));
        values[TAIL_CALLS] += isLast;
        values[LOOP_CALLS] += loop != nullptr;
        values[REPEATED_CALLS] += !seen.insert(call.getCalledOperand()).second;
        values[MOST_ARGUMENTS] = std::max<int64_t>(values[MOST_ARGUMENTS], call.arg_size());
    }

    void addOperands(const llvm::Instruction &instruction, const llvm::Loop *loop)
    {
        const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        for (const llvm::Use &operand : call ? call->args() : instruction.operands()) {
            bool isCostly = isCostlyConstant(operand);
            bool isConstant = llvm::isa<llvm::Constant>(operand);
            values[CONSTANTS] += isCostly;
            values[REPEATED_CONSTANTS] += isCostly && !seen.insert(operand).second;
            values[LOOP_CONSTANTS] += loop && (isCostly || (call && isConstant));
            values[CONSTANT_PHI_INPUTS] += isConstant && llvm::isa<llvm::PHINode>(instruction);
            values[STACK_USES] += llvm::isa<llvm::AllocaInst>(operand);
        }
    }

    void addInLoop(const llvm::Instruction &instruction, const llvm::Loop &loop)
    {
        const auto *address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
        values[LOOP_INSTRUCTIONS]++;
        values[LOOP_INDEXES] += address && !address->hasAllConstantIndices();
        values[LOOP_PHIS] +=
            llvm::isa<llvm::PHINode>(instruction) && instruction.getParent() == loop.getHeader();
        values[LOOP_INVARIANTS] += !instruction.isTerminator() &&
                                   !instruction.mayReadOrWriteMemory() &&
                                   loop.hasLoopInvariantOperands(&instruction);
    }

    void addInstruction(const llvm::Instruction &instruction, const llvm::Loop *loop)
    {
        const llvm::Type *type = instruction.getType();
        const auto *address = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
        if (const auto *slot = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
            auto size = slot->getAllocationSize(instruction.getModule()->getDataLayout());
            values[STACK_BYTES] += size ? int64_t(size->getKnownMinValue()) : 0;
        } else if (!address || !address->hasAllConstantIndices()) { // an offset needs no register
            addLife(instruction, instruction.getParent());
        }
        if (const auto *choice = llvm::dyn_cast<llvm::SwitchInst>(&instruction))
            values[CASES] += choice->getNumCases();
        else if (isRealCall(instruction) || !llvm::isa<llvm::IntrinsicInst>(instruction))
            addOperands(instruction, loop);
        if (isRealCall(instruction))
            addCall(llvm::cast<llvm::CallBase>(instruction), loop);
        if (loop)
            addInLoop(instruction, *loop);
        values[DEAD_ENDS] += llvm::isa<llvm::UnreachableInst>(instruction);
        values[NARROW] += type->isIntegerTy(8) || type->isIntegerTy(16);
        values[VECTORS] += type->isVectorTy();
    }

    void addBlock(const llvm::BasicBlock &block)
    {
        const llvm::Loop *loop = loops.getLoopFor(&block);
        if (loop && loop->getHeader() == &block) {
            values[LOOPS]++;
            values[DEEPEST_LOOP] = std::max<int64_t>(values[DEEPEST_LOOP], loop->getLoopDepth());
        }
        for (const llvm::Instruction &instruction : block)
            if (!instruction.isDebugOrPseudoInst())
                addInstruction(instruction, loop);
    }

    int64_t *values;
    llvm::DominatorTree dominators;
    llvm::LoopInfo loops;
    unsigned length = 0;
    llvm::DenseMap<const llvm::Value *, unsigned> places;
    llvm::DenseMap<const void *, unsigned> ends; // of each block and loop
    llvm::SmallPtrSet<const llvm::Value *, 32> seen;
    std::vector<int64_t> changes; // at each place, in the number of live values
    std::vector<unsigned> calls;
};

} // namespace

// At any level, clang gives a cold function optsize too.
bool isBuiltForSize(const llvm::Function &function)
{
    return function.hasMinSize() ||
           (function.hasOptSize() && !function.hasFnAttribute(llvm::Attribute::Cold));
}

bool isRealCall(const llvm::Instruction &instruction)
{
    return llvm::isa<llvm::CallBase>(instruction) &&
           (!llvm::isa<llvm::IntrinsicInst>(instruction) ||
            llvm::isa<llvm::MemIntrinsic>(instruction));
}

Target targetOf(const llvm::Function &function)
{
    const llvm::Triple triple(function.getParent()->getTargetTriple());
    if (!triple.isOSBinFormatELF())
        return Target::OTHER;
    if (triple.isX86())
        return triple.isArch64Bit() ? Target::X86_64 : Target::X86;
    if (triple.isARM() || triple.isThumb())
        return armTargetOf(function, triple);
    return triple.isAArch64() ? Target::AARCH64 : triple.isRISCV() ? Target::RISCV : Target::OTHER;
}

void Traits::addFeatures(std::vector<Feature> &features)
{
    static_assert(int(TRAITS) == int(LAST_TRAIT));
    for (const char *name : traitNames)
        features.push_back({name});
}

Traits::Traits(const llvm::Function &function)
{
    llvm::StringRef framePointer = attributeOf(function, "frame-pointer");
    llvm::StringRef features = attributeOf(function, "target-features");
    values[TARGET] = int64_t(targetOf(function));
    values[BUILT_FOR_SIZE] = isBuiltForSize(function);
    values[IN_LINK] = isLink();
    values[UNWIND_TABLE] = function.getUWTableKind() == llvm::UWTableKind::Async
                               ? 2
                               : function.needsUnwindTableEntry();
    values[FRAME_POINTER] = framePointer == "all" ? 2 : framePointer.starts_with("non-leaf");
    values[IS_PIC] = function.getParent()->getPICLevel() != llvm::PICLevel::NotPIC;
    values[IS_SOFT_FLOAT] =
        attributeOf(function, "use-soft-float") == "true" || features.contains("-fpregs,");
    values[IS_VARIADIC] = function.isVarArg();
    const Survey survey(function, values);
}

void Traits::appendTo(std::vector<int64_t> &observation) const
{
    observation.insert(observation.end(), values, values + TRAITS);
}

} // namespace ccgym
