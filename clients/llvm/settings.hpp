// The code generator's settings for each function of a module. A setting is spelt as an attribute,
// NAME=VALUE to add it or !NAME to drop it, as one of LLVM's options, -NAME=VALUE, or as a shake,
// ~NAME.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/Support/CommandLine.h>

namespace ccgym
{

class Settings
{
  public:
    // Takes back what the last module left in force.
    Settings();

    // `spellings` has those of different LLVM versions, with | between them.
    bool suits(const llvm::Function &function, const char *spellings);
    void choose(llvm::Function &function, const char *spellings);
    // Puts the function's options in force, and no other's.
    void enter(const llvm::Function &function);

  private:
    struct Choice {
        llvm::cl::Option *option;
        llvm::StringRef value;
    };

    Choice choiceFor(const char *spellings);

    llvm::DenseMap<const char *, Choice> known;
    llvm::StringMap<std::vector<Choice>> chosen;
    const llvm::Function *current = nullptr;
};

} // namespace ccgym
