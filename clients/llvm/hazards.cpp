// Some of LLVM's passes have bugs that its usual pipeline hides, by never giving them the code that
// they get wrong. Once advice has changed the pipeline, such a pass is kept away from such code.
#include "clients/llvm/kinds.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/PatternMatch.h>

namespace ccgym
{
namespace
{

bool comparesWithWrappedValue(const llvm::User *user)
{
    using namespace llvm::PatternMatch;
    const auto *compare = llvm::dyn_cast<llvm::ICmpInst>(user);
    return compare && !compare->isSigned() &&
           (match(compare->getOperand(0), m_Negative()) ||
            match(compare->getOperand(1), m_Negative()));
}

// In `while (--i != -1u) use(p[i])`, IndVarSimplify proves that i does not wrap where it is
// extended, and widens the comparison too, which then never holds. InstCombine would have compared
// the old i with 0.
bool misleadsIndVars(const llvm::Loop &loop)
{
    using namespace llvm::PatternMatch;
    auto isExtension = [](const llvm::User *user) { return llvm::isa<llvm::ZExtInst>(user); };
    for (llvm::BasicBlock *block : loop.blocks())
        for (llvm::Instruction &step : *block)
            if (match(&step, m_Add(m_Value(), m_Negative())) &&
                llvm::any_of(step.users(), comparesWithWrappedValue) &&
                llvm::any_of(step.users(), isExtension))
                return true;
    return false;
}

} // namespace

void registerHazards(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline)
{
    llvm::PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks();
    if (!callbacks)
        return;
    callbacks->registerShouldRunOptionalPassCallback([=](llvm::StringRef name,
                                                         const llvm::Any &unit) {
        if (!(pipeline->hasSkippedPass || pipeline->isAddingPasses) || name != "IndVarSimplifyPass")
            return true;
        const auto *loop = unitIn<llvm::Loop>(unit);
        return !loop || !misleadsIndVars(*loop);
    });
}

} // namespace ccgym
