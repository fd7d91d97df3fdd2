// The code generator has no hook for plugins, but it asks the context's gate before each optional
// pass. It takes one function through its passes before the next.
#include "clients/llvm/kinds.hpp"

#include <llvm/IR/OptBisect.h>

namespace ccgym
{
namespace
{

#if LLVM_VERSION_MAJOR >= 21
#define CONST_FROM_21 const
#else
#define CONST_FROM_21
#endif

class MachineGate : public llvm::OptPassGate
{
  public:
    // A function's description is "function (NAME)", but a loop's is only "loop".
    bool shouldRunPass(llvm::StringRef name, llvm::StringRef description) CONST_FROM_21 override
    {
        const bool isLoop = name == "loop-reduce" || name == "Loop Strength Reduction";
        const llvm::Function *function = isLoop ? ownerOfLoop() : nullptr;
        if (description.consume_front("function (") && description.consume_back(")"))
            function = module->getFunction(description);
        if (!function)
            return true;
        isPastLoops = (function == last && isPastLoops) || name == "codegenprepare" ||
                      name == "CodeGen Prepare" || name == "mergeicmps" ||
                      name.starts_with("Merge contiguous icmps");
        last = function;
        if (pipeline->beforeCode)
            std::exchange(pipeline->beforeCode, {})(*module);
        if (!isLoop && hasFocus() && !std::exchange(pipeline->isNarrowed, true))
            dropUnfocused(const_cast<llvm::Module &>(*module), *function);
        pipeline->settings.enter(*function);
        return !pipeline->allowsMachinePass || pipeline->allowsMachinePass(name, *function);
    }

    bool isEnabled() const override
    {
        return true;
    }

    const llvm::Module *module = nullptr;
    std::shared_ptr<Pipeline> pipeline;
    mutable const llvm::Function *last = nullptr;
    mutable bool isPastLoops = false; // `last` has had a pass that comes after loop-reduce

  private:
    // On x86 loop-reduce is a function's first pass, so the function has not been named yet.
    const llvm::Function *ownerOfLoop() const
    {
        if (last && !isPastLoops)
            return last;
        auto next = last ? std::next(last->getIterator()) : module->begin();
        while (next != module->end() && next->isDeclaration())
            ++next;
        return next == module->end() ? nullptr : &*next;
    }
};

// Code is generated after the pass builder has gone, and before its thread takes another module.
thread_local MachineGate machineGate;

} // namespace

void watchCodeGenerator(const llvm::Module &module, const std::shared_ptr<Pipeline> &pipeline)
{
    machineGate.module = &module;
    machineGate.last = nullptr;
    machineGate.pipeline = pipeline;
    if (!module.getContext().getOptPassGate().isEnabled()) // by -opt-bisect-limit, or already here
        module.getContext().setOptPassGate(machineGate);
}

} // namespace ccgym
