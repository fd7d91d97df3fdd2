// llvm-inline. It is LLVM's own interactive advisor, with the same features in the same order, and
// it also says which call it is asking about. Unlike that one, it works in a full LTO link.
#include "clients/llvm/channel.hpp"
#include "clients/llvm/kinds.hpp"
#include "clients/llvm/speed_advisor.hpp"
#include "clients/llvm/traits.hpp"

#include <llvm/Analysis/InlineModelFeatureMaps.h>
#include <llvm/Analysis/MLInlineAdvisor.h>
#include <llvm/Analysis/OptimizationRemarkEmitter.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/CommandLine.h>

#include <llvm/Analysis/LoopInfo.h>
#include <mutex>

namespace ccgym
{
namespace
{

const char *const inlineVariable = "CCGYM_CHANNEL_INLINING_DECISION";

// LLVM's own stream lost this feature before 21. Stored advice goes by what that stream had.
bool isSent(const llvm::TensorSpec &spec)
{
    return LLVM_VERSION_MAJOR >= 21 || spec.name() != "callee_basic_block_count";
}

// Only a place for the advisor to put its features.
class FeatureStore : public llvm::MLModelRunner
{
  public:
    FeatureStore(llvm::LLVMContext &context, const std::vector<llvm::TensorSpec> &specs)
        : MLModelRunner(context, Kind::Interactive, specs.size()), specs(specs)
    {
        for (size_t i = 0; i < specs.size(); i++)
            setUpBufferForTensor(i, specs[i], nullptr);
    }

    const std::vector<llvm::TensorSpec> specs;

  private:
    void *evaluateUntyped() override
    {
        llvm_unreachable("the advisor asks its host instead");
    }
};

auto storeFor(llvm::Module &module)
{
#if LLVM_VERSION_MAJOR >= 22
    return [&module](const std::vector<llvm::TensorSpec> &specs) {
        return std::make_unique<FeatureStore>(module.getContext(), specs);
    };
#else
    return std::make_unique<FeatureStore>(module.getContext(), llvm::FeatureMap);
#endif
}

llvm::json::Object detailsOfCall(const llvm::CallBase &call, risk reason)
{
    const llvm::Function &callee = *call.getCalledFunction();
    llvm::json::Object details = detailsOf(reason);
    details["subject"] = asText(callee.hasName() ? lastingName(callee) : "?");
    if (const llvm::DILocation *place = call.getDebugLoc())
        details["location"] = asText((place->getFilename() + ":" + llvm::Twine(place->getLine()) +
                                      ":" + llvm::Twine(place->getColumn()))
                                         .str());
    if (callee.hasLocalLinkage() && callee.hasOneLiveUse())
        details["callee_leaves"] = true;
    return details;
}

// Otherwise a compile sends just what LLVM's advisor does, which is what policies may count on.
bool sendsMore()
{
    static const bool isAsked = llvm::StringRef(std::getenv("CCGYM_CALLEES")) == "*";
    return isAsked || isLink();
}

const char *const moreFeatures[] = {
    "target",           "is_built_for_size", "is_for_least_size",   "unwind_table", "callee_leaves",
    "callee_can_leave", "callee_arguments",  "callee_instructions", "callee_calls", "is_invoke"};

void appendMoreFeatures(const llvm::CallBase &call, std::vector<int64_t> &observation)
{
    const llvm::Function &caller = *call.getCaller(), &callee = *call.getCalledFunction();
    int64_t canLeave = !callee.isDiscardableIfUnused() || callee.hasAddressTaken() ? 0
                       : callee.hasLocalLinkage()                                  ? 1
                                                                                   : 2;
    int64_t instructions = 0, calls = 0;
    for (const llvm::Instruction &instruction : llvm::instructions(callee)) {
        instructions += !instruction.isDebugOrPseudoInst();
        calls += isRealCall(instruction);
    }
    observation.insert(observation.end(),
                       {int64_t(targetOf(caller)), isBuiltForSize(caller), caller.hasMinSize(),
                        callee.needsUnwindTableEntry(), canLeave == 1 && callee.hasOneLiveUse(),
                        canLeave, int64_t(callee.arg_size()), instructions, calls,
                        llvm::isa<llvm::InvokeInst>(call)});
}

// For a call in a block that cannot be reached, which the advisor's features do not count.
class UncountedAdvice : public llvm::InlineAdvice
{
  public:
    UncountedAdvice(llvm::InlineAdvisor *advisor, llvm::CallBase &call,
                    llvm::OptimizationRemarkEmitter &remarks,
                    llvm::FunctionAnalysisManager &analyses)
        : InlineAdvice(advisor, call, remarks, true), analyses(analyses)
    {
    }

  private:
    void recordInliningImpl() override
    {
        llvm::PreservedAnalyses kept = llvm::PreservedAnalyses::all();
        kept.abandon<llvm::DominatorTreeAnalysis>();
        kept.abandon<llvm::LoopAnalysis>();
        analyses.invalidate(*Caller, kept);
    }

    void recordInliningWithCalleeDeletedImpl() override
    {
        recordInliningImpl();
    }

    llvm::FunctionAnalysisManager &analyses;
};

class Advisor : public llvm::MLInlineAdvisor
{
  public:
    Advisor(llvm::Module &module, llvm::ModuleAnalysisManager &analyses,
            std::unique_ptr<llvm::InlineAdvisor> stock, const Risks &risks)
        : MLInlineAdvisor(module, analyses, storeFor(module),
                          [this](llvm::CallBase &call) { return isStockInlining(call); }),
          stock(std::move(stock)), risks(risks), store(static_cast<FeatureStore &>(*ModelRunner))
    {
    }

  private:
    bool isStockInlining(llvm::CallBase &call)
    {
        std::unique_ptr<llvm::InlineAdvice> advice = stock->getAdvice(call);
        advice->recordUnattemptedInlining();
        return advice->isInliningRecommended();
    }

    // LLVM's advisor refuses two sorts of call without asking, and the stock one may not: a
    // function's call to itself, and one that cannot be reached. It must see a function of the
    // caller's own cycle go, so a dead call to one of those stays.
    std::unique_ptr<llvm::InlineAdvice> getAdviceImpl(llvm::CallBase &call) override
    {
        llvm::Function &caller = *call.getCaller(), &callee = *call.getCalledFunction();
        const bool isReached =
            FAM.getResult<llvm::DominatorTreeAnalysis>(caller).isReachableFromEntry(
                call.getParent());
        const bool isRefused = isReached
                                   ? &callee == &caller
                                   : !callee.hasOneLiveUse() || getInitialFunctionLevel(callee) !=
                                                                    getInitialFunctionLevel(caller);
        if (!isRefused || isForcedToStop() || !isStockInlining(call))
            return MLInlineAdvisor::getAdviceImpl(call);
        if (!isReached)
            return std::make_unique<UncountedAdvice>(this, call, getCallerORE(call), FAM);
        return std::make_unique<llvm::MLInlineAdvice>(this, call, getCallerORE(call), true);
    }

    void beginEpisode()
    {
        std::vector<Feature> features;
        for (const llvm::TensorSpec &spec : store.specs)
            if (isSent(spec))
                features.push_back({spec.name()});
        features.push_back({"inlining_default"});
        for (size_t i = 0; sendsMore() && i < std::size(moreFeatures); i++)
            features.push_back({moreFeatures[i]});
        channel = Channel::ofThread(inlineVariable);
        channel->beginEpisode(M, features, "inlining_decision");
    }

    std::unique_ptr<llvm::MLInlineAdvice>
    getAdviceFromModel(llvm::CallBase &call, llvm::OptimizationRemarkEmitter &remarks) override
    {
        if (!isAsking())
            return std::make_unique<llvm::MLInlineAdvice>(this, call, remarks,
                                                          isStockInlining(call));
        if (!channel)
            beginEpisode();
        std::vector<int64_t> observation;
        for (size_t i = 0; i < store.specs.size(); i++)
            if (isSent(store.specs[i]))
                observation.push_back(*store.getTensor<int64_t>(i));
        bool isInlinedByDefault = isStockInlining(call);
        observation.push_back(isInlinedByDefault);
        if (sendsMore())
            appendMoreFeatures(call, observation);
        channel->setContext(lastingName(*call.getCaller()),
                            detailsOfCall(call, risks.ofCall(call, isInlinedByDefault)));
        return std::make_unique<llvm::MLInlineAdvice>(this, call, remarks,
                                                      channel->ask(observation) != 0);
    }

    std::unique_ptr<llvm::InlineAdvisor> stock;
    const Risks &risks;
    FeatureStore &store;
    Channel *channel = nullptr;
};

// LLVM takes a plain function as the factory, and does not hand it these.
thread_local const Risks *moduleRisks;
thread_local llvm::ModuleAnalysisManager *moduleAnalyses;

llvm::InlineAdvisor *makeAdvisor(llvm::Module &module, llvm::FunctionAnalysisManager &analyses,
                                 llvm::InlineParams parameters, llvm::InlineContext context)
{
    std::unique_ptr<llvm::InlineAdvisor> stock =
        std::make_unique<llvm::DefaultInlineAdvisor>(module, analyses, parameters, context);
    // That one runs before profiling, and a profile fits only the code that it left.
    if (context.Pass == llvm::InlinePass::EarlyInliner)
        return stock.release();
    if (hasLevels() || hasProfiles())
        stock = makeSpeedAdvisor(module, analyses, parameters, context, *moduleRisks);
    if (!std::getenv(inlineVariable))
        return stock.release();
    return new Advisor(module, *moduleAnalyses, std::move(stock), *moduleRisks);
}

void limitGrowth()
{
    const char *name = "ml-advisor-size-increase-threshold", *growth = std::getenv("CCGYM_GROWTH");
    if (llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(name); option && growth)
        option->addOccurrence(0, name, growth);
}

} // namespace

void registerInliner(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline)
{
    static std::once_flag once;
    if (!std::getenv(inlineVariable) && !hasLevels() && !hasProfiles())
        return;
    std::call_once(once, limitGrowth);
    builder.registerAnalysisRegistrationCallback([=](llvm::ModuleAnalysisManager &analyses) {
        moduleRisks = &pipeline->risks;
        moduleAnalyses = &analyses;
        analyses.registerPass([] { return llvm::PluginInlineAdvisorAnalysis(makeAdvisor); });
    });
}

} // namespace ccgym
