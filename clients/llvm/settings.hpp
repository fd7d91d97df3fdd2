// The code generator's settings for each function of a module. A setting is spelt as an attribute,
// NAME=VALUE to add it or !NAME to drop it, as one of LLVM's options, -NAME=VALUE, or as a shake,
// ~NAME.
#pragma once

#include <llvm/IR/Function.h>
#include <llvm/IR/ValueHandle.h>
#include <llvm/Support/CommandLine.h>

#include <mutex>
#include <shared_mutex>

namespace ccgym
{

// Whether other modules' code may be generated while this one's is.
bool hasOtherThreads(const llvm::Module &module);

class Settings
{
  public:
    // Takes back what the last module left in force.
    Settings();

    // Before any other call for the module, and before its code generator is put together.
    void begin(const llvm::Module &module);

    // `spellings` has those of different LLVM versions, with | between them.
    bool suits(const llvm::Function &function, const char *spellings);
    void choose(llvm::Function &function, const char *spellings);
    // Puts the function's options in force, and no other's.
    void enter(const llvm::Function &function);
    // Before the first of those: lets other threads have their turn while this one waits for them.
    void whileIdle(llvm::function_ref<void()> wait);

  private:
    struct Choice {
        llvm::cl::Option *option;
        llvm::StringRef value;
    };

    // LLVM's options are the whole process's, so ThinLTO's threads take turns to change them. A
    // module's last turn ends with its context, which it knows by watching a constant.
    struct Turn final : llvm::CallbackVH {
        void watch(llvm::Value *constant)
        {
            setValPtr(constant);
        }

        void deleted() override
        {
            end();
            setValPtr(nullptr);
        }

        void end();

        std::shared_lock<std::shared_mutex> shared;
        std::unique_lock<std::shared_mutex> sole;
    };

    Choice choiceFor(const char *spellings);

    llvm::DenseMap<const char *, Choice> known;
    llvm::StringMap<std::vector<Choice>> chosen;
    const llvm::Function *current = nullptr;
    Turn turn;
};

} // namespace ccgym
