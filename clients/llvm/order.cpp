// llvm-order. It adds passes to each function after the usual pipeline. With
// CCGYM_ORDER_SCOPE=module it orders passes for the whole module, in that pipeline's place, as
// llvm-classic always does.
#include "clients/llvm/census.hpp"
#include "clients/llvm/kinds.hpp"
#include "clients/llvm/traits.hpp"
#include "clients/llvm/views.hpp"
#include "kinds/classic_menu.h"
#include "kinds/order_menu.h"

namespace ccgym
{
namespace
{

struct OrderEntry {
    const char *spellings;
    bool needsModule, isSetting;
};

#define FOR_FUNCTION(name, text) {text, false, false},
#define FOR_MODULE(name, text) {text, true, false},
#define FOR_SETTING(name, text) {text, false, true},
#define FOR_RETIRED(name) {"", false, false},
constexpr OrderEntry orderEntries[] = {
    ORDER_MENU(FOR_FUNCTION, FOR_MODULE, FOR_SETTING, FOR_RETIRED)};
constexpr OrderEntry classicEntries[] = {CLASSIC_MENU(FOR_FUNCTION, FOR_MODULE)};

struct Menu {
    const char *variable, *advice;
    llvm::ArrayRef<OrderEntry> entries;
    size_t stop;
    // What a module gets in the end. The code generator cannot lower coroutines.
    const char *finish;
    bool heedsRisks;
};

constexpr Menu orderMenu = {"CCGYM_CHANNEL_NEXT_PASS",
                            "next_pass",
                            orderEntries,
                            0,
                            "always-inline,coro-early,cgscc(coro-split),coro-cleanup",
                            true};
constexpr Menu classicMenu = {"CCGYM_CHANNEL_CLASSIC_PASS",  "classic_pass", classicEntries,
                              std::size(classicEntries) - 1, "no-op-module", false};

// A policy that never stops, or that keeps unrolling, is stopped here.
enum { MOST_STEPS_FOR_FUNCTION = 64, MOST_STEPS_FOR_MODULE = 1000, MOST_GROWTH = 10 };

int64_t mostSteps(bool isWhole)
{
    const int64_t most = isWhole ? MOST_STEPS_FOR_MODULE : MOST_STEPS_FOR_FUNCTION;
    const char *text = std::getenv("CCGYM_ORDER_STEPS");
    unsigned given = 0;
    return text && llvm::to_integer(text, given) ? std::min<int64_t>(given, most) : most;
}

bool canOptimise(const llvm::Function &function)
{
    return !function.isDeclaration() && !function.hasOptNone();
}

template <typename Unit> class Orderer
{
    static constexpr bool isWhole = std::is_same_v<Unit, llvm::Module>;

  public:
    Orderer(const Menu &menu, llvm::PassBuilder &builder, const llvm::Module &module,
            Settings &settings)
        : menu(menu), builder(builder), settings(settings),
          channel(*Channel::ofThread(menu.variable))
    {
        for (size_t action = 0; action < menu.entries.size(); action++) {
            texts.push_back(action == menu.stop ? menu.finish : textOf(menu.entries[action]));
            mask.push_back(!texts.back().empty());
        }
        if (isWhole)
            course.menu = llvm::join(texts, "\n");
        std::vector<Feature> features = {{"step"}, {"last_changed"}, {"fingerprint"}};
        Census::addFeatures(features);
        if (isWhole) // so a model that was trained on modules is refused for functions
            features.push_back({"whole_module"});
        else
            Traits::addFeatures(features);
        features.push_back({"mask", int64_t(mask.size())});
        channel.beginEpisode(module, features, menu.advice);
    }

    // Returns whether any pass ran.
    bool run(Unit &unit, llvm::StringRef name, risk reason, llvm::AnalysisManager<Unit> &analyses)
    {
        int64_t step = 0, largest = 0;
        uint64_t last = 0, fingerprint = 0;
        Census census;
        bool isSurveyed = false;
        channel.setContext(name, detailsOf(reason));
        for (const int64_t most = mostSteps(isWhole); step < most && isAsking(); step++) {
            if (!std::exchange(isSurveyed, false))
                fingerprint = survey(unit, census = {});
            largest = step ? largest : MOST_GROWTH * (census.instructions() + 100);
            if (census.instructions() > largest)
                break;
            // 24 bits, as a float holds no more.
            std::vector<int64_t> observation = {step, step && fingerprint != last,
                                                int64_t(fingerprint >> 40)};
            last = fingerprint;
            census.appendTo(observation);
            if constexpr (isWhole) {
                observation.push_back(1);
            } else {
                Traits(unit).appendTo(observation);
                maskSettings(unit);
            }
            observation.insert(observation.end(), mask.begin(), mask.end());
            auto action = size_t(channel.ask(observation));
            if (action == menu.stop || action >= mask.size() || !mask[action])
                break;
            // Some passes keep state from one run to the next, so each run gets a new one.
            if (menu.entries[action].isSetting) {
                if constexpr (!isWhole)
                    settings.choose(unit, menu.entries[action].spellings);
                analyses.invalidate(unit, llvm::PreservedAnalyses::none());
            } else if (auto passes = parse(texts[action])) {
                isSurveyed = passes->run(unit, analyses).areAllPreserved();
                if (isWhole)
                    course.taken.push_back(texts[action]);
            }
        }
        return step;
    }

  private:
    void maskSettings(const llvm::Function &function)
    {
        for (size_t action = 0; action < mask.size(); action++)
            if (menu.entries[action].isSetting)
                mask[action] = settings.suits(function, menu.entries[action].spellings);
    }

    std::optional<llvm::PassManager<Unit>> parse(llvm::StringRef text)
    {
        llvm::PassManager<Unit> passes;
        if (llvm::errorToBool(builder.parsePassPipeline(passes, text)))
            return std::nullopt;
        return passes;
    }

    // Empty unless it is a pass that this LLVM can run here.
    std::string textOf(const OrderEntry &entry)
    {
        llvm::SmallVector<llvm::StringRef> spellings;
        if (*entry.spellings && !entry.isSetting && (isWhole || !entry.needsModule))
            llvm::StringRef(entry.spellings).split(spellings, '|');
        for (llvm::StringRef spelling : spellings) {
            std::string text =
                isWhole && !entry.needsModule ? "function(" + spelling.str() + ")" : spelling.str();
            if (parse(text))
                return text;
        }
        return "";
    }

    static uint64_t survey(const llvm::Function &function, Census &census)
    {
        census.add(function);
        return fingerprintOf(function);
    }

    static uint64_t survey(const llvm::Module &module, Census &census)
    {
        uint64_t fingerprint = 0;
        for (const llvm::Function &function : module)
            if (!function.isDeclaration())
                fingerprint = fingerprint * 31 + survey(function, census);
        return fingerprint;
    }

    const Menu &menu;
    llvm::PassBuilder &builder;
    Settings &settings;
    Channel &channel;
    std::vector<std::string> texts;
    std::vector<int64_t> mask;
};

struct OrderPass : llvm::PassInfoMixin<OrderPass> {
    const Menu *menu;
    llvm::PassBuilder *builder;
    std::shared_ptr<Pipeline> pipeline;
    bool isWhole;

    bool orderFunctions(llvm::Module &module, llvm::ModuleAnalysisManager &analyses) const
    {
        auto &forFunctions =
            analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager();
        Orderer<llvm::Function> orderer(*menu, *builder, module, pipeline->settings);
        bool hasRun = false;
        for (llvm::Function &function : module)
            if (canOptimise(function) && !function.hasAvailableExternallyLinkage() &&
                !function.isPresplitCoroutine() && isAskingAbout(lastingName(function)) &&
                isInFocus(lastingName(function)))
                hasRun |= orderer.run(function, lastingName(function),
                                      pipeline->risks.ofFinishing(function, ""), forFunctions);
        return hasRun;
    }

    // A module that declares something which rests on the usual pipeline keeps it.
    bool orderModule(llvm::Module &module, llvm::ModuleAnalysisManager &analyses) const
    {
        const risk declared = menu->heedsRisks ? pipeline->risks.declared : RISK_NONE;
        llvm::ModulePassManager last;
        course.isOwn = !declared;
        course.append = [&](llvm::StringRef text) {
            return llvm::toString(builder->parsePassPipeline(last, text));
        };
        Orderer<llvm::Module>(*menu, *builder, module, pipeline->settings)
            .run(module, "", declared, analyses);
        course.append = nullptr;
        if (declared && last.isEmpty())
            return false;
        llvm::cantFail(builder->parsePassPipeline(last, menu->finish));
        course.taken.emplace_back(menu->finish);
        pipeline->isAddingPasses = false;
        last.run(module, analyses);
        return pipeline->isReplaced = true;
    }

    llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &analyses) const
    {
        pipeline->settings.begin(module);
        watchCodeGenerator(module, pipeline);
        if (llvm::none_of(module, canOptimise))
            return llvm::PreservedAnalyses::all();
        pipeline->isAddingPasses = menu->heedsRisks;
        bool hasRun = isWhole ? orderModule(module, analyses) : orderFunctions(module, analyses);
        pipeline->isAddingPasses = false;
        return hasRun ? llvm::PreservedAnalyses::none() : llvm::PreservedAnalyses::all();
    }
};

// These prepare a module for a link, or instrument it.
bool isNeeded(llvm::StringRef pass)
{
    for (const char *part : {"NameAnonGlobal", "CanonicalizeAliases", "Writer", "Print", "Instr",
                             "GCOV", "Profil", "TypeTests", "Sanitizer"})
        if (pass.contains(part))
            return true;
    return false;
}

} // namespace

void registerOrder(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline)
{
    llvm::PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks();
    const char *scope = std::getenv("CCGYM_ORDER_SCOPE");
    const Menu *menu = std::getenv(classicMenu.variable) ? &classicMenu : &orderMenu;
    bool isWhole = (menu == &classicMenu || (scope && llvm::StringRef(scope) == "module")) &&
                   callbacks && !isLink();
    if (!std::getenv(menu->variable))
        return;
    // An agent's own text may hold the usual pipeline, which must not ask again.
    auto add = [pass = OrderPass{{}, menu, &builder, pipeline, isWhole}](
                   llvm::ModulePassManager &passes, llvm::OptimizationLevel level, auto...) {
        if (level != llvm::OptimizationLevel::O0 && !course.append)
            passes.addPass(OrderPass(pass));
    };
    if (isWhole) {
        builder.registerPipelineStartEPCallback(add);
        callbacks->registerShouldRunOptionalPassCallback(
            [=](llvm::StringRef name, const llvm::Any &) {
                return !pipeline->isReplaced || isNeeded(name);
            });
    } else {
        builder.registerOptimizerLastEPCallback(add);
        builder.registerFullLinkTimeOptimizationLastEPCallback(add);
    }
}

} // namespace ccgym
