#include "clients/llvm/risks.hpp"

#include "clients/llvm/reliance.hpp"
#include "clients/llvm/wipes.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>
#include <llvm/IR/InstIterator.h>

namespace ccgym
{
namespace
{

// Passes copy a function under its name and a suffix.
llvm::StringRef stemOf(const llvm::Function &function)
{
    return function.getName().split('.').first;
}

std::string targetTextOf(const llvm::Function &function)
{
    return (function.getFnAttribute("target-cpu").getValueAsString() +
            function.getFnAttribute("target-features").getValueAsString())
        .str();
}

template <typename Visit> void eachCall(const llvm::Function &function, Visit visit)
{
    for (const llvm::Instruction &instruction : llvm::instructions(function))
        if (const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction))
            visit(*call, call->getCalledFunction());
}

// Whether tail calls may lead from `from` to `goal`. A pointer may lead anywhere.
bool mayTailCall(const llvm::Function &from, const llvm::Function &goal,
                 llvm::SmallPtrSetImpl<const llvm::Function *> &seen)
{
    bool may = false;
    if (seen.insert(&from).second)
        eachCall(from, [&](const llvm::CallBase &call, const llvm::Function *callee) {
            may = may || (isInTailPosition(call) &&
                          (!callee || callee == &goal || mayTailCall(*callee, goal, seen)));
        });
    return may;
}

bool mayLoopByTailCalls(const llvm::Function &function)
{
    llvm::SmallPtrSet<const llvm::Function *, 8> seen;
    return mayTailCall(function, function, seen);
}

// Of a function whose address is taken, and that calls through a pointer of its own type.
bool mayRecurseByPointer(const llvm::Function &function)
{
    bool may = false;
    eachCall(function, [&](const llvm::CallBase &call, const llvm::Function *) {
        may |= call.isIndirectCall() && call.getFunctionType() == function.getFunctionType();
    });
    return may && function.hasAddressTaken();
}

// Without these, a call that ends a function may not become a jump.
bool preparesTailCalls(llvm::StringRef pass)
{
    return pass == "sroa" || pass == "simplifycfg" || pass == "codegenprepare";
}

// A frame whose address has got out must outlast a later call, which then cannot be a jump.
bool passesOrMakesSlot(const llvm::CallBase &call)
{
    auto isSlot = [](const llvm::Value &value) { return llvm::isa<llvm::AllocaInst>(value); };
    return llvm::any_of(llvm::instructions(*call.getCalledFunction()), isSlot) ||
           llvm::any_of(call.args(), [&](const llvm::Value *argument) {
               return argument->getType()->isPointerTy() && isSlot(*originOf(argument));
           });
}

// Whether a constant could reach the callee's arithmetic by it.
bool passesNumbers(const llvm::CallBase &call)
{
    return call.getType()->isFPOrFPVectorTy() ||
           llvm::any_of(call.args(), [](const llvm::Value *argument) {
               return !argument->getType()->isPointerTy() ||
                      llvm::isa<llvm::AllocaInst, llvm::GlobalVariable>(originOf(argument));
           });
}

risk gravestOf(std::bitset<RISKS> risks)
{
    for (int reason = 1; reason < RISKS; reason++)
        if (risks[size_t(reason)])
            return risk(reason);
    return RISK_NONE;
}

} // namespace

Risks::Note Risks::noteOn(const llvm::Function &function) const
{
    return notes.lookup(stemOf(function));
}

void Risks::mark(const llvm::Function &function, risk reason)
{
    notes[stemOf(function)].risks.set(reason);
    if (!risk_is_guarded(reason))
        ofOptimiser = risk_graver(ofOptimiser, reason);
}

// No heuristic inlines a function of this many unoptimised instructions into several callers.
static bool mayBeInlined(const llvm::Function &function, unsigned size)
{
    enum { LARGEST = 500 };
    return !function.isDeclaration() && !function.hasFnAttribute(llvm::Attribute::NoInline) &&
           function.getName() != "main" &&
           (size < LARGEST || function.hasOneUse() ||
            function.hasFnAttribute(llvm::Attribute::AlwaysInline));
}

// Its code may end up in them.
void Risks::spreadToCallers(const llvm::Function &function, risk reason)
{
    mark(function, reason);
    if (!mayBeInlined(function, sizes.lookup(&function)) ||
        !spread.insert({&function, reason}).second)
        return;
    for (const llvm::User *user : function.users())
        if (const auto *call = llvm::dyn_cast<llvm::CallBase>(user))
            if (call->getCalledFunction() == &function &&
                (reason != RISK_ROUNDING || passesNumbers(*call)))
                spreadToCallers(*call->getFunction(), reason);
}

// Their code may end up in it.
void Risks::spreadToCallees(const llvm::Function &function, risk reason)
{
    mark(function, reason);
    if (spread.insert({&function, -int(reason)}).second)
        eachCall(function, [&](const llvm::CallBase &, const llvm::Function *callee) {
            if (callee && mayBeInlined(*callee, sizes.lookup(callee)))
                spreadToCallees(*callee, reason);
        });
}

static risk ofSection(const llvm::Function &function)
{
    return (function.hasSection() && function.getSection() != ".text.startup") ||
                   function.hasFnAttribute("implicit-section-name")
               ? RISK_SECTION
               : RISK_NONE;
}

// What else keeps all of its code as it is.
risk Risks::ofOwnCode(const llvm::Function &function) const
{
    std::string target = targetTextOf(function);
    if (countsCycles(function))
        return RISK_ASSEMBLY;
    if (hasPromisingAttribute(function) || (!target.empty() && target != usualTarget))
        return RISK_ATTRIBUTE;
    return function.callsFunctionThatReturnsTwice() ? RISK_CALLER : RISK_NONE;
}

void Risks::surveyFunction(const llvm::Function &function)
{
    risk own = ofOwnCode(function);
    llvm::StringRef zeroing = function.getFnAttribute("zero-call-used-regs").getValueAsString();
    risk hardening = hasKnowingCheck(function) || (!zeroing.empty() && zeroing != "skip")
                         ? RISK_HARDENING
                         : RISK_NONE;
    if (own == RISK_CALLER)
        mark(function, std::exchange(own, RISK_NONE));
    own = risk_graver(own, ofSection(function));
    ofAnything = risk_graver(ofAnything, own);
    if (risk reason = risk_graver(own, hardening)) {
        declared = risk_graver(declared, reason);
        spreadToCallees(function, reason);
        spreadToCallers(function, reason);
    }
    // A caller's loop may repeat its assembly, and a caller's buffer may come from a helper.
    if (hasVolatileAssembly(function) || hardening)
        for (const llvm::User *user : function.users())
            if (const auto *call = llvm::dyn_cast<llvm::CallBase>(user))
                if (mayBeInlined(function, sizes.lookup(&function)) &&
                    (hardening || isInLoop(*call))) {
                    spreadToCallees(*call->getFunction(), hardening ? hardening : RISK_ASSEMBLY);
                    spreadToCallers(*call->getFunction(), hardening ? hardening : RISK_ASSEMBLY);
                    ofAnything = risk_graver(ofAnything, hardening ? RISK_NONE : RISK_ASSEMBLY);
                }
    if (hasLoopPragma(function))
        spreadToCallers(function, RISK_ATTRIBUTE);
    if (hasLooseRounding(function))
        spreadToCallers(function, RISK_ROUNDING);
    if (looksAtCaller(function))
        spreadToCallers(function, RISK_CALLER);
    if (mayLoopByTailCalls(function))
        mark(function, RISK_TAIL_CALL);
    if (mayBeBranchFree(function, false))
        mark(function, RISK_BRANCH);
    eachCall(function, [&](const llvm::CallBase &call, const llvm::Function *callee) {
        if (callee && callee->isDeclaration() && !callee->isIntrinsic() && isInTailPosition(call))
            notes[stemOf(function)].callsOutLast = true;
    });
}

// Recursion multiplies whatever a frame grows by.
void Risks::findRecursion(const llvm::Module &module)
{
    const llvm::CallGraph graph(const_cast<llvm::Module &>(module));
    for (auto part = llvm::scc_begin(&graph); !part.isAtEnd(); ++part) {
        for (const llvm::CallGraphNode *node : *part) {
            const llvm::Function *function = node->getFunction();
            if (function && (part.hasCycle() || mayRecurseByPointer(*function)))
                mark(*function, RISK_FRAME);
        }
    }
}

void Risks::survey(const llvm::Module &module)
{
    llvm::StringMap<unsigned> targets;
    for (const llvm::Function &function : module) {
        if (function.isDeclaration())
            continue;
        sizes[&function] = function.getInstructionCount();
        std::string target = targetTextOf(function);
        if (!target.empty() && ++targets[target] > targets.lookup(usualTarget))
            usualTarget = target;
    }
    for (const llvm::Function &function : module)
        if (!function.isDeclaration())
            surveyFunction(function);
    findRecursion(module);
    for (const llvm::Function *wiper : findWipers(module))
        mark(*wiper, RISK_WIPE);
    spread.clear();
    sizes.clear();
}

risk Risks::ofCall(const llvm::CallBase &call, bool isInlinedByDefault) const
{
    const llvm::Function &callee = *call.getCalledFunction();
    auto outer = noteOn(*call.getCaller()).risks, inner = noteOn(callee).risks,
         both = outer | inner;
    both[RISK_BRANCH] = false;
    both[RISK_ROUNDING] =
        inner[RISK_ROUNDING] || (outer[RISK_ROUNDING] && call.getType()->isFPOrFPVectorTy());
    // A wiper that gets smaller may be inlined by default.
    both[RISK_WIPE] = isInlinedByDefault ? outer[RISK_WIPE] : inner[RISK_WIPE];
    both[RISK_FRAME] = (outer[RISK_FRAME] && (inner[RISK_FRAME] || !isInlinedByDefault)) ||
                       (!isInlinedByDefault && hasLargeFrame(callee));
    both[RISK_TAIL_CALL] = (outer[RISK_TAIL_CALL] && inner[RISK_TAIL_CALL]) ||
                           (outer[RISK_TAIL_CALL] && passesOrMakesSlot(call));
    return gravestOf(both);
}

risk Risks::ofOptimising(const llvm::Function &function, llvm::StringRef pass) const
{
    Note note = noteOn(function);
    if (note.callsOutLast && preparesTailCalls(pass))
        note.risks.set(RISK_TAIL_CALL);
    return gravestOf(note.risks);
}

static bool isInlinedAtAnySize(const llvm::Function &function)
{
    return (function.hasLocalLinkage() && function.hasOneUse()) ||
           function.hasFnAttribute(llvm::Attribute::AlwaysInline);
}

// The passes stay the same, so a wipe is lost only if the wiper shrinks and is then inlined. One
// that is not small can be barred from that at little cost.
risk Risks::ofRetuning(const llvm::Function &function) const
{
    enum { SMALLEST = 100 };
    auto risks = noteOn(function).risks;
    if (risks[RISK_WIPE] &&
        (isInlinedAtAnySize(function) || function.getInstructionCount() >= SMALLEST))
        risks.reset(RISK_WIPE).set(RISK_SWEEPING);
    return gravestOf(risks);
}

void Risks::keepWipe(llvm::Function &function) const
{
    if (noteOn(function).risks[RISK_WIPE] && !isInlinedAtAnySize(function) &&
        mayBeInlined(function, function.getInstructionCount()))
        function.addFnAttr(llvm::Attribute::NoInline);
}

risk Risks::ofFinishing(const llvm::Function &function, llvm::StringRef pass)
{
    auto [found, isNew] = finishing.try_emplace(function.getName(), RISK_NONE);
    if (isNew && !(found->second = ofOwnCode(function)))
        found->second = hasLooseRounding(function)           ? RISK_ROUNDING
                        : wipesItsOwn(function)              ? RISK_WIPE
                        : mayLoopByTailCalls(function)       ? RISK_TAIL_CALL
                        : noteOn(function).risks[RISK_FRAME] ? RISK_FRAME
                        : mayBeBranchFree(function, true)    ? RISK_BRANCH
                                                             : RISK_NONE;
    return risk_graver(risk_graver(found->second, ofSection(function)),
                       preparesTailCalls(pass) && noteOn(function).callsOutLast ? RISK_TAIL_CALL
                                                                                : RISK_NONE);
}

llvm::json::Object detailsOf(risk reason)
{
    return reason ? llvm::json::Object{{"risk", risk_name(reason)}} : llvm::json::Object{};
}

} // namespace ccgym
