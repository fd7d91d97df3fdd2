// llvm-level. A level is a function's attributes, which last into an LTO link.
#include "clients/llvm/entry.hpp"
#include "clients/llvm/speed_advisor.hpp"
#include "kinds/level_menu.h"

namespace ccgym
{
namespace
{

const char *const levelVariable = "CCGYM_CHANNEL_FUNCTION_LEVEL";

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

void setLevel(llvm::Function &function, size_t level)
{
    if (level < levelOf(function))
        function.addFnAttr(raisedMark);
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

void registerLevel(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline)
{
    runOnEntry(builder, levelVariable, [=](llvm::Module &module, auto &, auto level) {
        const EntryAnswers answers = askOnEntry(
            module, pipeline->risks,
            {levelVariable, "function_level", LEVEL_SUBJECT_NAME,
             [=](const llvm::Function &function) { return levelsFor(function, level); }});
        for (auto [function, answer] : answers)
            setLevel(*function, answer);
        return !answers.empty();
    });
}

} // namespace ccgym
