#include "clients/llvm/settings.hpp"

#include "clients/llvm/channel.hpp"
#include "clients/llvm/shake.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/InstrTypes.h>

namespace ccgym
{
namespace
{

std::shared_mutex optionsLock;
std::vector<llvm::cl::Option *> optionsInForce;
bool hasLeftOptions; // a module that takes no turns may have left some in force

void resetOptions()
{
    for (llvm::cl::Option *option : std::exchange(optionsInForce, {}))
        option->reset();
}

// LLVM's time for this layout grows faster than the function does. With more blocks than this, as
// in a generated scanner, it takes longer than all the rest of the compile.
bool isTooSlow(const llvm::Function &function, llvm::StringRef option)
{
    return option == "-apply-ext-tsp-for-size" && function.size() > 1000;
}

// It may claim the frame pointer's register.
bool hasAssembly(const llvm::Function &function)
{
    return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction &instruction) {
        const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
        return call && call->isInlineAsm();
    });
}

// And not from the source: at -Oz, functions with no such attribute are the exception.
bool isFromLevel(const llvm::Function &function, llvm::Attribute::AttrKind attribute)
{
    enum { SAMPLE = 16 };
    int lead = 0, seen = 0;
    for (auto other = function.getParent()->begin();
         other != function.getParent()->end() && seen < SAMPLE; ++other)
        if (!other->isDeclaration() && ++seen)
            lead += other->hasFnAttribute(attribute) ? 1 : -1;
    return function.hasFnAttribute(attribute) && lead > 0;
}

} // namespace

// A link's merged module is done before its other threads start, and is destroyed after they end.
bool hasOtherThreads(const llvm::Module &module)
{
    return isLink() && module.getModuleIdentifier() != "ld-temp.o";
}

Settings::Settings()
{
    static std::mutex starting;
    const std::lock_guard guard(starting);
    if (std::exchange(hasLeftOptions, false))
        resetOptions();
}

void Settings::begin(const llvm::Module &module)
{
    if (!hasOtherThreads(module) || turn.shared)
        return;
    turn.watch(llvm::ConstantInt::getTrue(module.getContext()));
    turn.shared = std::shared_lock(optionsLock);
}

// With no option if this LLVM has none, or the user has set it.
Settings::Choice Settings::choiceFor(const char *spellings)
{
    auto [found, isNew] = known.try_emplace(spellings);
    for (llvm::StringRef rest = spellings, spelling; isNew && !rest.empty();) {
        std::tie(spelling, rest) = rest.split('|');
        auto [name, value] = spelling.drop_front().split('=');
        llvm::cl::Option *option = llvm::cl::getRegisteredOptions().lookup(name);
        if (option && !found->second.option && !option->getNumOccurrences())
            found->second = {option, value};
    }
    return found->second;
}

bool Settings::suits(const llvm::Function &function, const char *spellings)
{
    auto [name, value] = llvm::StringRef(spellings).split('=');
    if (*spellings == '~')
        return !function.hasFnAttribute(llvm::Attribute::Naked);
    if (name.consume_front("!"))
        return isFromLevel(function, llvm::Attribute::getAttrKindFromName(name));
    if (*spellings != '-')
        return function.getFnAttribute(name).getValueAsString() != value &&
               !function.hasFnAttribute(llvm::Attribute::Naked) && !hasAssembly(function);
    if (!function.hasName() || isTooSlow(function, name))
        return false;
    Choice wanted = choiceFor(spellings);
    auto found = chosen.find(function.getName());
    return wanted.option &&
           (found == chosen.end() || llvm::none_of(found->second, [&](const Choice &choice) {
                return choice.option == wanted.option;
            }));
}

void Settings::choose(llvm::Function &function, const char *spellings)
{
    auto [name, value] = llvm::StringRef(spellings).split('=');
    if (name.consume_front("~"))
        shake(function, name);
    else if (name.consume_front("!"))
        function.removeFnAttr(llvm::Attribute::getAttrKindFromName(name));
    else if (*spellings != '-')
        function.addFnAttr(name, value);
    else
        chosen[function.getName()].push_back(choiceFor(spellings));
}

void Settings::Turn::end()
{
    if (sole)
        resetOptions();
    sole = {};
    shared = {};
}

void Settings::whileIdle(llvm::function_ref<void()> wait)
{
    bool takesTurns = turn.shared.owns_lock();
    turn.shared = {};
    wait();
    if (takesTurns)
        turn.shared = std::shared_lock(optionsLock);
}

void Settings::enter(const llvm::Function &function)
{
    if (std::exchange(current, &function) == &function)
        return;
    auto found = chosen.find(function.getName());
    bool takesTurns = turn.shared || turn.sole;
    turn.end();
    if (takesTurns && found == chosen.end()) {
        turn.shared = std::shared_lock(optionsLock);
    } else if (takesTurns) {
        turn.sole = std::unique_lock(optionsLock);
    } else if (!chosen.empty()) {
        resetOptions();
        hasLeftOptions = true;
    }
    for (size_t i = 0; found != chosen.end() && i < found->second.size(); i++) {
        const Choice &choice = found->second[i];
        choice.option->addOccurrence(0, choice.option->ArgStr, choice.value);
        optionsInForce.push_back(choice.option);
    }
}

} // namespace ccgym
