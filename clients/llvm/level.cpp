// llvm-level. A level is a function's attributes, which last into an LTO link.
#include "clients/llvm/entry.hpp"
#include "kinds/level_menu.h"

#include <llvm/Analysis/InlineCost.h>

namespace ccgym
{
namespace
{

const char *const levelVariable = "CCGYM_CHANNEL_FUNCTION_LEVEL";
const char *const changedMark = "ccgym-level";

level_choice levelOf(const llvm::Function &function)
{
    return function.hasMinSize() ? LEVEL_OZ : function.hasOptSize() ? LEVEL_OS : LEVEL_O2;
}

// A function that differs from its command has an attribute of the user's.
std::vector<int64_t> levelsFor(const llvm::Function &function, llvm::OptimizationLevel level)
{
    const level_choice usual = level == llvm::OptimizationLevel::Oz   ? LEVEL_OZ
                               : level == llvm::OptimizationLevel::Os ? LEVEL_OS
                                                                      : LEVEL_O2;
    std::vector<int64_t> mask(LEVEL_CHOICES, 1);
    for (int choice = LEVEL_O2; choice < LEVEL_CHOICES; choice++)
        mask[size_t(choice)] = choice > levelOf(function)
                                   ? !function.hasFnAttribute(llvm::Attribute::Hot)
                                   : choice < levelOf(function) && levelOf(function) == usual &&
                                         !function.hasFnAttribute(llvm::Attribute::Cold);
    return mask;
}

// The attributes can only lower the pipeline's threshold for inlining.
void setLevel(llvm::Function &function, size_t level, const Risks &risks)
{
    if (level < levelOf(function))
        setThreshold(function, risks,
                     level == LEVEL_O2 ? llvm::getInlineParams().DefaultThreshold
                                       : llvm::InlineConstants::OptSizeThreshold,
                     [](risk reason) { return !reason; });
    function.addFnAttr(changedMark);
    function.removeFnAttr(llvm::Attribute::MinSize);
    function.removeFnAttr(llvm::Attribute::OptimizeForSize);
    if (level >= LEVEL_OS)
        function.addFnAttr(llvm::Attribute::OptimizeForSize);
    if (level == LEVEL_OZ)
        function.addFnAttr(llvm::Attribute::MinSize);
}

} // namespace

bool hasLevels()
{
    return std::getenv(levelVariable);
}

// The stock inliner takes in a function of any size at its last call.
bool crossesLevels(const llvm::CallBase &call)
{
    enum { LARGEST = 150 };
    const llvm::Function &caller = *call.getCaller(), &callee = *call.getCalledFunction();
    return (caller.hasFnAttribute(changedMark) || callee.hasFnAttribute(changedMark)) &&
           levelOf(caller) != levelOf(callee) &&
           !callee.hasFnAttribute(llvm::Attribute::AlwaysInline) &&
           callee.getInstructionCount() > LARGEST;
}

void registerLevel(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline)
{
    runOnEntry(builder, levelVariable, [=](llvm::Module &module, auto &, auto level) {
        const EntryAnswers answers = askOnEntry(
            module, pipeline->risks,
            {levelVariable, "function_level", LEVEL_SUBJECT_NAME,
             [=](const llvm::Function &function) { return levelsFor(function, level); }});
        for (auto [function, answer] : answers)
            setLevel(*function, answer, pipeline->risks);
        return !answers.empty();
    });
}

} // namespace ccgym
