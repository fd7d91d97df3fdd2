// ccgym's pass plugin, for clang and lld. LLVM's headers take long to parse, so it is one unit.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "clients/llvm/census.cpp"
#include "clients/llvm/channel.cpp"
#include "clients/llvm/codegen.cpp"
#include "clients/llvm/control.cpp"
#include "clients/llvm/counts.cpp"
#include "clients/llvm/entry.cpp"
#include "clients/llvm/gate.cpp"
#include "clients/llvm/graph.cpp"
#include "clients/llvm/hazards.cpp"
#include "clients/llvm/inliner.cpp"
#include "clients/llvm/level.cpp"
#include "clients/llvm/order.cpp"
#include "clients/llvm/outlining.cpp"
#include "clients/llvm/pause.cpp"
#include "clients/llvm/profile.cpp"
#include "clients/llvm/reliance.cpp"
#include "clients/llvm/risks.cpp"
#include "clients/llvm/settings.cpp"
#include "clients/llvm/shake.cpp"
#include "clients/llvm/speed_advisor.cpp"
#include "clients/llvm/survey.cpp"
#include "clients/llvm/traits.cpp"
#include "clients/llvm/views.cpp"
#include "clients/llvm/weights.cpp"
#include "clients/llvm/wipes.cpp"
// NOLINTEND(bugprone-suspicious-include)

#include "base/version.h"

#if LLVM_VERSION_MAJOR >= 22
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo()
{
    return {LLVM_PLUGIN_API_VERSION, "ccgym", CCGYM_VERSION, [](llvm::PassBuilder &builder) {
                auto pipeline = std::make_shared<ccgym::Pipeline>();
                ccgym::registerControl(builder);
                ccgym::registerRisks(builder, pipeline);
                ccgym::registerInliner(builder, pipeline);
                ccgym::registerProfile(builder, pipeline);
                ccgym::registerLevel(builder, pipeline);
                ccgym::registerGate(builder, pipeline);
                ccgym::registerPause(builder, pipeline);
                ccgym::registerOrder(builder, pipeline);
                ccgym::registerHazards(builder, pipeline);
            }};
}
