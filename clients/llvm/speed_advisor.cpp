#include "clients/llvm/speed_advisor.hpp"

#include "clients/llvm/channel.hpp"

namespace ccgym
{
namespace
{

enum { LARGEST_HELPER = 150 }; // in instructions

// The stock inliner takes in a function of any size at its last call, and so out of its level.
bool crossesLevels(const llvm::CallBase &call)
{
    const llvm::Function &caller = *call.getCaller(), &callee = *call.getCalledFunction();
    return (caller.hasFnAttribute(changedMark) || callee.hasFnAttribute(changedMark)) &&
           (caller.hasOptSize() != callee.hasOptSize() ||
            caller.hasMinSize() != callee.hasMinSize()) &&
           !callee.hasFnAttribute(llvm::Attribute::AlwaysInline) &&
           callee.getInstructionCount() > LARGEST_HELPER;
}

bool isNeverCalledByName(const llvm::Function &function)
{
    return (isLink() || function.hasLocalLinkage()) &&
           llvm::none_of(function.users(), llvm::IsaPred<llvm::CallBase>);
}

// A helper must stay small, or its other callers would no longer inline it. Its hot calls come up
// again once it has been inlined.
bool isWorthMoreRoom(const llvm::CallBase &call)
{
    const llvm::Function &caller = *call.getCaller();
    return call.hasFnAttr(hotMark) && caller.getEntryCount() &&
           (caller.getInstructionCount() > LARGEST_HELPER || isNeverCalledByName(caller));
}

// A hot call may be a rare one for its function, so it gets no limit for that.
llvm::InlineParams forHotCalls(llvm::InlineParams parameters)
{
    enum { TIMES = 6 };
    parameters.DefaultThreshold =
        TIMES * std::max(parameters.DefaultThreshold, llvm::getInlineParams().DefaultThreshold);
    parameters.OptSizeThreshold = TIMES * llvm::InlineConstants::OptSizeThreshold;
    parameters.ColdCallSiteThreshold = std::nullopt;
    return parameters;
}

class SpeedAdvisor : public llvm::InlineAdvisor
{
  public:
    SpeedAdvisor(llvm::Module &module, llvm::FunctionAnalysisManager &analyses,
                 const llvm::InlineParams &parameters, llvm::InlineContext context,
                 const Risks &risks)
        : InlineAdvisor(module, analyses), stock(module, analyses, parameters, context),
          raised(module, analyses, llvm::getInlineParams(), context),
          hot(module, analyses, forHotCalls(parameters), context), risks(risks)
    {
    }

  private:
    std::unique_ptr<llvm::InlineAdvice> getAdviceImpl(llvm::CallBase &call) override
    {
        const llvm::Function &caller = *call.getCaller();
        if (crossesLevels(call) && !risks.ofCall(call, true))
            return std::make_unique<llvm::InlineAdvice>(this, call, getCallerORE(call), false);
        if (isWorthMoreRoom(call) && risk_is_guarded(risks.ofCall(call, false)))
            return hot.getAdvice(call);
        // A level's attributes can only lower the limit that the pipeline has.
        if (caller.hasFnAttribute(raisedMark) && !risks.ofCall(call, false))
            return raised.getAdvice(call);
        return stock.getAdvice(call);
    }

    llvm::DefaultInlineAdvisor stock, raised, hot;
    const Risks &risks;
};

} // namespace

std::unique_ptr<llvm::InlineAdvisor> makeSpeedAdvisor(llvm::Module &module,
                                                      llvm::FunctionAnalysisManager &analyses,
                                                      const llvm::InlineParams &parameters,
                                                      llvm::InlineContext context,
                                                      const Risks &risks)
{
    return std::make_unique<SpeedAdvisor>(module, analyses, parameters, context, risks);
}

} // namespace ccgym
