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
    // A function's description is "function (NAME)", and a loop's ends with its function's name.
    bool shouldRunPass(llvm::StringRef name, llvm::StringRef description) CONST_FROM_21 override
    {
        const llvm::Function *function = nullptr;
        if (description.consume_front("function (") && description.consume_back(")"))
            function = module->getFunction(description);
        else if (size_t at = description.find(" in function "); at != llvm::StringRef::npos)
            function = module->getFunction(description.drop_front(at + strlen(" in function ")));
        if (!function)
            return true;
        if (pipeline->beforeCode)
            std::exchange(pipeline->beforeCode, {})(*module);
        if (hasFocus() && !std::exchange(pipeline->isNarrowed, true))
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
};

// Code is generated after the pass builder has gone, and before its thread takes another module.
thread_local MachineGate machineGate;

} // namespace

void watchCodeGenerator(const llvm::Module &module, const std::shared_ptr<Pipeline> &pipeline)
{
    machineGate.module = &module;
    machineGate.pipeline = pipeline;
    if (!module.getContext().getOptPassGate().isEnabled()) // by -opt-bisect-limit, or already here
        module.getContext().setOptPassGate(machineGate);
}

} // namespace ccgym
