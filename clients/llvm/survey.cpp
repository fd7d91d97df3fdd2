// Looks for a module's risks before the first pass.
#include "clients/llvm/kinds.hpp"

#include <unistd.h>

namespace ccgym
{
namespace
{

// The launcher sets the variable to ask about a whole command before it chooses any option.
void answerSurvey(const Risks &risks)
{
    if (!std::getenv("CCGYM_SURVEY"))
        return;
    dprintf(STDERR_FILENO, "%s%s", risks.ofOptimiser ? SURVEY_OPTIMISER_AT_RISK "\n" : "",
            risks.ofAnything ? SURVEY_ANYTHING_AT_RISK "\n" : "");
    if (!isLink() || risks.ofAnything)
        _exit(0);
}

} // namespace

void registerRisks(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline)
{
    llvm::PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks();
    if (!callbacks)
        return;
    callbacks->registerBeforeNonSkippedPassCallback([=](llvm::StringRef, const llvm::Any &unit) {
        const auto *module = pipeline->isSurveyed ? nullptr : unitIn<llvm::Module>(unit);
        if (!module)
            return;
        pipeline->isSurveyed = true;
        pipeline->risks.survey(*module);
        answerSurvey(pipeline->risks);
    });
}

} // namespace ccgym
