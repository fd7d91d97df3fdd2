// llvm-profile. It counts and annotates the code as the front end left it, so that a profile fits
// whatever other advice the compile gets.
#include "clients/llvm/entry.hpp"
#include "kinds/level_menu.h"

#include <llvm/Analysis/InlineCost.h>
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

// The pass takes every function that the profile names, so the others hide under another name. A
// hot call is inlined almost whatever its size, which must not happen where that is a risk.
void use(llvm::Module &module, llvm::ModuleAnalysisManager &analyses, const Risks &risks,
         const llvm::DenseMap<llvm::Function *, size_t> &answers)
{
    std::vector<std::pair<llvm::Function *, std::string>> hidden;
    llvm::ModulePassManager passes;
    for (llvm::Function &function : module)
        if (answers.lookup(&function) == PROFILE_USE)
            setThreshold(function, risks, llvm::getInlineParams().DefaultThreshold,
                         [](risk reason) { return !risk_is_guarded(reason); });
        else if (!function.isDeclaration() && function.hasName())
            hidden.emplace_back(&function, function.getName());
    for (const auto &[function, name] : hidden)
        function->setName("hidden by ccgym " + name);
    passes.addPass(llvm::PGOInstrumentationUse(std::getenv(PROFILE_VARIABLE)));
    passes.run(module, analyses);
    for (const auto &[function, name] : hidden)
        function->setName(name);
}

} // namespace

void registerProfile(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline)
{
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
            use(module, analyses, pipeline->risks, {answers.begin(), answers.end()});
        return true;
    });
}

} // namespace ccgym
