// llvm-gate. The new pass manager asks about IR passes through its instrumentation, and the code
// generator asks about the rest.
#include "clients/llvm/census.hpp"
#include "clients/llvm/kinds.hpp"
#include "clients/llvm/outlining.hpp"
#include "clients/llvm/traits.hpp"
#include "kinds/gate_menu.h"

#include <llvm/Analysis/LoopInfo.h>

namespace ccgym
{
namespace
{

const char *const gateVariable = "CCGYM_CHANNEL_RUN_PASS";

struct GateMenu {
    llvm::StringMap<int64_t> ir, machine;
    std::vector<llvm::StringRef> names;

    // $CCGYM_GATES narrows it to the passes that it lists.
    GateMenu() noexcept
    {
#define IR_ROW(name, title) {name, title, &ir},
#define MACHINE_ROW(name, title) {name, title, &machine},
#define RETIRED_ROW(name) {name, "", nullptr},
        const std::tuple<const char *, const char *, llvm::StringMap<int64_t> *> rows[] = {
            GATE_MENU(IR_ROW, MACHINE_ROW, RETIRED_ROW)};
        llvm::SmallVector<llvm::StringRef> wanted;
        llvm::StringRef(std::getenv("CCGYM_GATES")).split(wanted, ',', -1, false);
        for (int64_t number = 0; number < int64_t(std::size(rows)); number++) {
            auto [name, title, table] = rows[number];
            names.emplace_back(name);
            if (table && (wanted.empty() || llvm::is_contained(wanted, name)))
                (*table)[name] = (*table)[title] = number;
        }
    }
};

const GateMenu gateMenu;

class Gatekeeper
{
  public:
    explicit Gatekeeper(Risks &risks) : risks(risks)
    {
    }

    bool allowsIrPass(llvm::StringRef name, const llvm::Any &unit)
    {
        auto found = gateMenu.ir.find(name);
        const auto *loop = unitIn<llvm::Loop>(unit);
        const auto *function = loop ? loop->getHeader()->getParent() : unitIn<llvm::Function>(unit);
        if (found == gateMenu.ir.end() || !function || function->hasOptNone())
            return true;
        // Counting again after each loop would take time in the square of a function's size.
        isOutdated |= hasChanged && !loop;
        hasChanged &= loop != nullptr;
        bool runs = ask(found->second, *function, false, loop ? loop->getLoopDepth() : 0,
                        lastingName(*function));
        running = runs ? name : "";
        return runs;
    }

    void notePassEnd(llvm::StringRef name, bool hasChangedCode, bool isForLoop)
    {
        (isForLoop ? hasChanged : isOutdated) |= hasChangedCode;
        if (name == running)
            lastChanged = hasChangedCode;
        running = "";
    }

    bool allowsMachinePass(llvm::StringRef name, const llvm::Function &function)
    {
        auto found = gateMenu.machine.find(name);
        if (found == gateMenu.machine.end() || function.hasOptNone())
            return true;
        isOutdated |= std::exchange(hasChanged, false);
        bool runs = ask(found->second, function, true, 0, lastingName(function));
        lastChanged = runs; // the code generator does not say
        return runs;
    }

    // One function's features stand for the module's.
    bool allowsSmallOutlining(const llvm::Module &module)
    {
        auto found = gateMenu.machine.find(GATE_SMALL_OUTLINING);
        const llvm::Function *typical =
            found == gateMenu.machine.end() ? nullptr : outlinedWithUnwindEntry(module);
        return !typical || (lastChanged = ask(found->second, *typical, true, 0, ""));
    }

  private:
    bool ask(int64_t pass, const llvm::Function &function, bool isMachine, int64_t loopDepth,
             llvm::StringRef context)
    {
        // The next question is then just what it would be had this one been asked.
        if (!isAskingAbout(context) || (isMachine && !isInFocus(context))) {
            counted = nullptr;
            lastChanged = false;
            return true;
        }
        if (!channel) {
            std::vector<Feature> features = {
                {"pass"}, {"is_machine"}, {"loop_depth"}, {"last_changed"}};
            Census::addFeatures(features);
            Traits::addFeatures(features);
            channel = Channel::ofThread(gateVariable);
            channel->beginEpisode(*function.getParent(), features, "run_pass");
        }
        if (isOutdated || counted != &function) {
            census = {};
            census.add(function);
            traits = Traits(function);
            counted = &function;
            isOutdated = false;
        }
        llvm::StringRef name = gateMenu.names[size_t(pass)];
        channel->setContext(context, detailsOf(context.empty()
                                                   ? (risks.ofAnything ? RISK_SWEEPING : RISK_NONE)
                                               : isMachine ? risks.ofFinishing(function, name)
                                                           : risks.ofOptimising(function, name)));
        observation = {pass, isMachine, loopDepth, std::exchange(lastChanged, false)};
        census.appendTo(observation);
        traits.appendTo(observation);
        return channel->ask(observation) != 0;
    }

    Risks &risks;
    Channel *channel = nullptr;
    std::vector<int64_t> observation;
    Census census;
    Traits traits;
    const llvm::Function *counted = nullptr;
    llvm::StringRef running; // the pass that was last allowed, until it ends
    bool hasChanged = false, isOutdated = true, lastChanged = false;
};

} // namespace

void registerGate(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline)
{
    llvm::PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks();
    if (!callbacks || !std::getenv(gateVariable))
        return;
    auto keeper = std::make_shared<Gatekeeper>(pipeline->risks);
    pipeline->allowsMachinePass = [=](llvm::StringRef name, const llvm::Function &function) {
        return keeper->allowsMachinePass(name, function);
    };
    pipeline->beforeCode = [keeper, &settings = pipeline->settings](const llvm::Module &module) {
        limitOutlining(module, !keeper->allowsSmallOutlining(module), settings);
    };
    callbacks->registerShouldRunOptionalPassCallback(
        [=](llvm::StringRef name, const llvm::Any &unit) {
            bool runs = pipeline->isAddingPasses || pipeline->isReplaced ||
                        keeper->allowsIrPass(name, unit);
            pipeline->hasSkippedPass |= !runs;
            return runs;
        });
    callbacks->registerAfterPassCallback(
        [=](llvm::StringRef name, const llvm::Any &unit, const llvm::PreservedAnalyses &preserved) {
            keeper->notePassEnd(name, !preserved.areAllPreserved(), unitIn<llvm::Loop>(unit));
            if (const auto *module = unitIn<llvm::Module>(unit))
                watchCodeGenerator(*module, pipeline);
        });
    callbacks->registerAfterPassInvalidatedCallback(
        [=](llvm::StringRef name, const llvm::PreservedAnalyses &) {
            keeper->notePassEnd(name, true, true);
        });
}

} // namespace ccgym
