#include "clients/llvm/reliance.hpp"

#include "clients/llvm/traits.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace ccgym
{
namespace
{

template <typename Sort, typename Test> bool hasAny(const llvm::Function &function, Test test)
{
    return llvm::any_of(llvm::instructions(function), [&](const llvm::Instruction &instruction) {
        const auto *one = llvm::dyn_cast<Sort>(&instruction);
        return one && test(*one);
    });
}

llvm::StringRef calleeName(const llvm::CallBase &call)
{
    return call.getCalledFunction() ? call.getCalledFunction()->getName() : "";
}

const llvm::InlineAsm *volatileAssemblyOf(const llvm::Instruction &instruction)
{
    const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const auto *assembly =
        call ? llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()) : nullptr;
    return assembly && assembly->hasSideEffects() ? assembly : nullptr;
}

// Whether inlining or forwarding could make it a constant.
bool mayBecomeConstant(const llvm::Value *value, int levels = 8)
{
    auto may = [=](const llvm::Value *from) { return mayBecomeConstant(from, levels - 1); };
    const auto *instruction = llvm::dyn_cast<llvm::Instruction>(value);
    if (!instruction || !levels)
        return true;
    if (const auto *call = llvm::dyn_cast<llvm::CallBase>(value))
        return call->getCalledFunction() &&
               (!call->getCalledFunction()->isDeclaration() || llvm::all_of(call->args(), may));
    if (const auto *load = llvm::dyn_cast<llvm::LoadInst>(value))
        return !load->isVolatile();
    return llvm::isa<llvm::PHINode, llvm::SelectInst>(value) ||
           llvm::all_of(instruction->operand_values(), may);
}

bool isInexact(llvm::StringRef name)
{
    if (name.consume_front("llvm."))
        name = name.split('.').first;
    return risk_is_in_rounding(name.str().c_str());
}

bool hasLoop(const llvm::Function &function)
{
    for (auto part = llvm::scc_begin(&function); !part.isAtEnd(); ++part)
        if (part.hasCycle())
            return true;
    return false;
}

// Unoptimised code passes a result through a slot and ends its variables' lives before it returns.
bool onlyLeadsOut(const llvm::Instruction &instruction)
{
    const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
    const auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    return instruction.isDebugOrPseudoInst() || instruction.isLifetimeStartOrEnd() ||
           llvm::isa<llvm::PHINode, llvm::BranchInst, llvm::SwitchInst>(instruction) ||
           (store && llvm::isa<llvm::AllocaInst>(store->getPointerOperand())) ||
           (load && llvm::isa<llvm::AllocaInst>(load->getPointerOperand()));
}

bool leadsToReturn(const llvm::Instruction *from, int blocks)
{
    while (!from->isTerminator() && onlyLeadsOut(*from))
        from = from->getNextNode();
    const auto *branch = llvm::dyn_cast<llvm::BranchInst>(from);
    return llvm::isa<llvm::ReturnInst>(from) ||
           (blocks && onlyLeadsOut(*from) && !(branch && branch->isConditional()) &&
            llvm::any_of(llvm::successors(from), [=](const llvm::BasicBlock *next) {
                return leadsToReturn(&next->front(), blocks - 1);
            }));
}

} // namespace

bool hasPromisingAttribute(const llvm::Function &function)
{
    for (const char *name :
         {"interrupt", "signal", "no_caller_saved_registers", "cmse_nonsecure_entry"})
        if (function.hasFnAttribute(name))
            return true;
    return function.hasFnAttribute(llvm::Attribute::Naked) ||
           function.getCallingConv() == llvm::CallingConv::X86_INTR;
}

// What clang and the passes add by themselves only turns things off, and every pass heeds that.
bool hasLoopPragma(const llvm::Function &function)
{
    auto isWish = [](const llvm::MDOperand &operand) {
        const auto *hint = llvm::dyn_cast_or_null<llvm::MDNode>(operand.get());
        const auto *name = hint && hint->getNumOperands()
                               ? llvm::dyn_cast_or_null<llvm::MDString>(hint->getOperand(0).get())
                               : nullptr;
        return name && !fnmatch("llvm.loop.@(unroll*|vectorize|interleave|distribute).@(enable|"
                                "full|count|width)",
                                name->getString().str().c_str(), FNM_EXTMATCH);
    };
    return llvm::any_of(function, [&](const llvm::BasicBlock &block) {
        const llvm::MDNode *loop = block.getTerminator()->getMetadata(llvm::LLVMContext::MD_loop);
        return loop && llvm::any_of(loop->operands(), isWish);
    });
}

bool isInLoop(const llvm::Instruction &instruction)
{
    for (auto part = llvm::scc_begin(instruction.getFunction()); !part.isAtEnd(); ++part)
        if (part.hasCycle() && llvm::is_contained(*part, instruction.getParent()))
            return true;
    return false;
}

bool hasVolatileAssembly(const llvm::Function &function)
{
    return hasAny<llvm::Instruction>(function, volatileAssemblyOf);
}

bool countsCycles(const llvm::Function &function)
{
    if (!hasVolatileAssembly(function))
        return false;
    for (auto part = llvm::scc_begin(&function); !part.isAtEnd(); ++part)
        for (const llvm::BasicBlock *block : *part)
            for (const llvm::Instruction &instruction : *block)
                if (const llvm::InlineAsm *assembly = volatileAssemblyOf(instruction)) {
                    const std::string text(assembly->getAsmString());
                    if ((part.hasCycle() && risk_may_fill_delay(text.c_str())) ||
                        risk_is_in_assembly(text.c_str()))
                        return true;
                }
    return false;
}

bool hasKnowingCheck(const llvm::Function &function)
{
    return hasAny<llvm::CallBase>(function, [](const llvm::CallBase &call) {
        llvm::StringRef name = calleeName(call);
        return call.getIntrinsicID() == llvm::Intrinsic::objectsize ||
               name.starts_with("llvm.type.") || (name.starts_with("__") && name.ends_with("_chk"));
    });
}

bool looksAtCaller(const llvm::Function &function)
{
    return hasAny<llvm::CallBase>(function, [](const llvm::CallBase &call) {
        return call.getIntrinsicID() == llvm::Intrinsic::returnaddress ||
               call.getIntrinsicID() == llvm::Intrinsic::frameaddress ||
               call.getIntrinsicID() == llvm::Intrinsic::addressofreturnaddress;
    });
}

bool hasLooseRounding(const llvm::Function &function)
{
    return hasAny<llvm::FPMathOperator>(function, [](const llvm::FPMathOperator &operation) {
        const auto *call = llvm::dyn_cast<llvm::CallBase>(&operation);
        if ((call || llvm::isa<llvm::BinaryOperator>(operation)) &&
            (operation.hasAllowReassoc() || operation.hasAllowContract() ||
             operation.hasAllowReciprocal() || operation.hasApproxFunc()))
            return true;
        if (call && call->getIntrinsicID() == llvm::Intrinsic::fmuladd)
            return mayBecomeConstant(call->getArgOperand(0)) &&
                   mayBecomeConstant(call->getArgOperand(1));
        return call && isInexact(calleeName(*call)) &&
               llvm::all_of(call->args(),
                            [](const llvm::Value *one) { return mayBecomeConstant(one); });
    });
}

bool mayBeBranchFree(const llvm::Function &function, bool isOptimised)
{
    bool branches = llvm::any_of(function, [](const llvm::BasicBlock &block) {
        return block.getTerminator()->getNumSuccessors() > 1;
    });
    if (!branches)
        return hasAny<llvm::Instruction>(function, [](const llvm::Instruction &one) {
            return llvm::isa<llvm::SelectInst, llvm::CmpInst, llvm::MinMaxIntrinsic>(one);
        });
    auto staysInBranch = [&](const llvm::Instruction &one) {
        const auto *store = llvm::dyn_cast<llvm::StoreInst>(&one);
        return one.getParent() != &function.front() &&
               !llvm::isa<llvm::ReturnInst>(one.getParent()->getTerminator()) &&
               (isRealCall(one) ||
                (store && !llvm::isa<llvm::AllocaInst>(store->getPointerOperand())));
    };
    // The code generator turns short branches into conditional instructions too.
    return !hasLoop(function) && !hasAny<llvm::Instruction>(function, staysInBranch) &&
           (!isOptimised || function.getInstructionCount() < 32);
}

bool isInTailPosition(const llvm::CallBase &call)
{
    return isRealCall(call) && llvm::isa<llvm::CallInst>(call) && !call.isInlineAsm() &&
           leadsToReturn(call.getNextNode(), 4);
}

bool hasLargeFrame(const llvm::Function &function)
{
    enum { FEW_WORDS = 32 };
    uint64_t bytes = 0;
    return hasAny<llvm::AllocaInst>(function, [&](const llvm::AllocaInst &slot) {
        auto size = slot.getAllocationSize(function.getParent()->getDataLayout());
        return !size || function.hasStackProtectorFnAttr() ||
               (bytes += size->getKnownMinValue()) > FEW_WORDS;
    });
}

const llvm::Value *originOf(const llvm::Value *pointer)
{
    for (int levels = 0; levels < 4; levels++) {
        pointer = llvm::getUnderlyingObject(pointer);
        const auto *load = llvm::dyn_cast<llvm::LoadInst>(pointer);
        const auto *phi = llvm::dyn_cast<llvm::PHINode>(pointer);
        const llvm::Value *first =
            phi && phi->getNumIncomingValues() ? phi->getIncomingValue(0) : nullptr;
        if (phi && first && llvm::getUnderlyingObject(first) == phi)
            first = phi->getIncomingValue(phi->getNumIncomingValues() - 1);
        // A value's users are listed from the last to the first.
        if (load && llvm::isa<llvm::AllocaInst>(load->getPointerOperand()))
            for (const llvm::User *user : load->getPointerOperand()->users())
                if (const auto *store = llvm::dyn_cast<llvm::StoreInst>(user))
                    if (store->getPointerOperand() == load->getPointerOperand() &&
                        store->getValueOperand()->getType()->isPointerTy() &&
                        !llvm::isa_and_nonnull<llvm::Argument>(first))
                        first = store->getValueOperand();
        if (!first)
            break;
        pointer = first;
    }
    return pointer;
}

} // namespace ccgym
