// llvm-profile. It counts and annotates the code as the front end left it, so that a profile fits
// whatever other advice the compile gets.
#include "clients/llvm/entry.hpp"
#include "clients/llvm/speed_advisor.hpp"
#include "clients/llvm/traits.hpp"
#include "clients/llvm/weights.hpp"
#include "kinds/level_menu.h"

#include <llvm/Analysis/BlockFrequencyInfo.h>
#include <llvm/Analysis/BranchProbabilityInfo.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ProfileSummaryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Transforms/Instrumentation/PGOInstrumentation.h>

namespace ccgym
{
namespace
{

const char *const profileVariable = "CCGYM_CHANNEL_FUNCTION_PROFILE";

// A checkout may move, and a function that was edited goes without its profile and without a word.
void setProfileOptions()
{
    for (auto [name, value] : {std::pair{"static-func-full-module-prefix", "false"},
                               std::pair{"no-pgo-warn-mismatch", "true"}})
        if (llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(name))
            option->addOccurrence(0, name, value);
}

void count(llvm::PassBuilder &builder, llvm::Module &module, llvm::ModuleAnalysisManager &analyses,
           const llvm::DenseMap<llvm::Function *, size_t> &answers)
{
    llvm::ModulePassManager passes;
    for (llvm::Function &function : module)
        if (!function.isDeclaration() && answers.lookup(&function) != PROFILE_COUNT)
            function.addFnAttr(llvm::Attribute::SkipProfile);
    llvm::cantFail(builder.parsePassPipeline(passes, "pgo-instr-gen,instrprof"));
    passes.run(module, analyses);
}

// The pass takes every function that the profile names, so the others hide under another name.
void annotate(llvm::Module &module, llvm::ModuleAnalysisManager &analyses,
              const llvm::DenseMap<llvm::Function *, size_t> &answers)
{
    std::vector<std::pair<llvm::Function *, std::string>> hidden;
    std::vector<std::pair<llvm::Function *, llvm::AttributeList>> attributes;
    llvm::ModulePassManager passes;
    for (llvm::Function &function : module)
        if (answers.lookup(&function) == PROFILE_USE)
            attributes.emplace_back(&function, function.getAttributes());
        else if (!function.isDeclaration() && function.hasName())
            hidden.emplace_back(&function, function.getName());
    for (const auto &[function, name] : hidden)
        function->setName("hidden by ccgym " + name);
    passes.addPass(llvm::PGOInstrumentationUse(std::getenv(PROFILE_VARIABLE)));
    passes.run(module, analyses);
    for (const auto &[function, name] : hidden)
        function->setName(name);
    for (const auto &[function, list] : attributes)
        function->setAttributes(list);
}

void markHotCalls(llvm::Function &function, const llvm::ProfileSummaryInfo &summary)
{
    const llvm::DominatorTree tree(function);
    const llvm::LoopInfo loops(tree);
    const llvm::BranchProbabilityInfo odds(function, loops);
    llvm::BlockFrequencyInfo frequencies(function, odds, loops);
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
        auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        if (isRealCall(instruction) && summary.isHotBlock(call->getParent(), &frequencies))
            call->addFnAttr(llvm::Attribute::get(function.getContext(), hotMark));
    }
}

void dropSummary(llvm::Module &module)
{
    llvm::NamedMDNode *flags = module.getModuleFlagsMetadata();
    std::vector<llvm::MDNode *> others;
    for (llvm::MDNode *flag : flags->operands())
        if (flag->getOperand(2) != module.getProfileSummary(false))
            others.push_back(flag);
    flags->clearOperands();
    for (llvm::MDNode *flag : others)
        flags->addOperand(flag);
}

// LLVM's summary of the profile, and the attributes that it gives to hot and cold functions, would
// change the functions that go without the profile too. So marks on the hot calls stand for them.
void use(llvm::Module &module, llvm::ModuleAnalysisManager &analyses,
         const llvm::DenseMap<llvm::Function *, size_t> &answers)
{
    annotate(module, analyses, answers);
    const llvm::ProfileSummaryInfo summary(module);
    if (!summary.hasProfileSummary())
        return;
    for (const auto &[function, answer] : answers) {
        markHotCalls(*function, summary);
        temperWeights(*function);
    }
    dropSummary(module);
    analyses.clear(module, module.getName());
}

struct InheritancePass : llvm::PassInfoMixin<InheritancePass> {
    static llvm::PreservedAnalyses run(llvm::Function &function, llvm::FunctionAnalysisManager &)
    {
        return dropInheritedWeights(function) ? llvm::PreservedAnalyses::none()
                                              : llvm::PreservedAnalyses::all();
    }

    static bool isRequired()
    {
        return true;
    }
};

} // namespace

bool hasProfiles()
{
    return std::getenv(profileVariable);
}

void registerProfile(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline)
{
    if (hasProfiles())
        builder.registerPeepholeEPCallback(
            [](llvm::FunctionPassManager &passes, auto) { passes.addPass(InheritancePass{}); });
    runOnEntry(builder, profileVariable, [=, &builder](llvm::Module &module, auto &analyses, auto) {
        const char *path = std::getenv(PROFILE_VARIABLE);
        const int64_t has = path && *path;
        const EntryAnswers answers =
            askOnEntry(module, pipeline->risks,
                       {profileVariable, "function_profile", PROFILE_SUBJECT_NAME,
                        [=](const llvm::Function &) { return std::vector<int64_t>{1, has, has}; }});
        if (answers.empty())
            return false;
        setProfileOptions();
        if (llvm::is_contained(llvm::make_second_range(answers), PROFILE_COUNT))
            count(builder, module, analyses, {answers.begin(), answers.end()});
        else
            use(module, analyses, {answers.begin(), answers.end()});
        return true;
    });
}

} // namespace ccgym
