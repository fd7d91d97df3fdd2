#include "clients/llvm/outlining.hpp"

#include "clients/llvm/traits.hpp"

#include <llvm/IR/Constants.h>

#include <condition_variable>

namespace ccgym
{
namespace
{

const char *const unwindEntryBytes = "28"; // 20 in .eh_frame, and 8 in its index

// Null if the user has set it.
llvm::cl::Option *thresholdOption()
{
    static llvm::cl::Option *const option = [] {
        llvm::cl::Option *found =
            llvm::cl::getRegisteredOptions().lookup("outliner-benefit-threshold");
        return found && !found->getNumOccurrences() ? found : nullptr;
    }();
    return option;
}

// The option is the whole process's. ThinLTO's threads share it while they want the same value.
class ThresholdClaim final : llvm::CallbackVH
{
  public:
    void take(const llvm::Module &module, bool wantsRaised)
    {
        std::unique_lock guard(lock);
        released.wait(guard, [&] { return !claims || isRaised == wantsRaised; });
        if (isRaised != wantsRaised) {
            thresholdOption()->reset();
            if ((isRaised = wantsRaised))
                thresholdOption()->addOccurrence(0, thresholdOption()->ArgStr, unwindEntryBytes);
        }
        if (!hasOtherThreads(module))
            return;
        claims++;
        setValPtr(llvm::ConstantInt::getTrue(module.getContext()));
    }

  private:
    void deleted() override
    {
        const std::lock_guard guard(lock);
        setValPtr(nullptr);
        claims--;
        released.notify_all();
    }

    static inline std::mutex lock;
    static inline std::condition_variable released;
    static inline unsigned claims;
    static inline bool isRaised;
};

} // namespace

const llvm::Function *outlinedWithUnwindEntry(const llvm::Module &module)
{
    const llvm::Function *first = nullptr;
    int64_t lead = 0;
    for (const llvm::Function &function : module) {
        if (function.isDeclaration() || !function.hasMinSize())
            continue;
        lead += function.hasUWTable() ? 1 : -1;
        first = first || !function.hasUWTable() ? first : &function;
    }
    return lead > 0 && targetOf(*first) == Target::AARCH64 && thresholdOption() ? first : nullptr;
}

void limitOutlining(const llvm::Module &module, bool countsUnwindEntry, Settings &settings)
{
    thread_local ThresholdClaim claim;
    if (thresholdOption())
        settings.whileIdle([&] { claim.take(module, countsUnwindEntry); });
}

} // namespace ccgym
