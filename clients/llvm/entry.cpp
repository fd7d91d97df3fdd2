#include "clients/llvm/entry.hpp"

#include "clients/llvm/census.hpp"

namespace ccgym
{
namespace
{

struct EntryPass : llvm::PassInfoMixin<EntryPass> {
    EntryStep step;
    llvm::OptimizationLevel level;

    llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &analyses) const
    {
        return step(module, analyses, level) ? llvm::PreservedAnalyses::none()
                                             : llvm::PreservedAnalyses::all();
    }
};

} // namespace

EntryAnswers askOnEntry(llvm::Module &module, const Risks &risks, const EntryQuestion &question)
{
    EntryAnswers answers;
    Channel *channel = nullptr;
    for (llvm::Function &function : module) {
        if (function.isDeclaration() || function.hasOptNone() || !function.hasName() ||
            !isAskingAbout(lastingName(function)))
            continue;
        const std::vector<int64_t> mask = question.mask(function);
        if (!channel) {
            std::vector<Feature> features;
            Census::addFeatures(features);
            features.push_back({"mask", int64_t(mask.size())});
            channel = Channel::ofThread(question.variable);
            channel->beginEpisode(module, features, question.advice);
        }
        std::vector<int64_t> observation;
        Census census;
        census.add(function);
        census.appendTo(observation);
        observation.insert(observation.end(), mask.begin(), mask.end());
        llvm::json::Object details = detailsOf(risks.ofRetuning(function));
        details["subject"] = question.subject;
        channel->setContext(lastingName(function), std::move(details));
        const auto answer = size_t(channel->ask(observation));
        if (answer && answer < mask.size() && mask[answer])
            answers.emplace_back(&function, answer);
    }
    for (const auto &[function, answer] : answers)
        risks.keepWipe(*function);
    return answers;
}

void runOnEntry(llvm::PassBuilder &builder, const char *variable, const EntryStep &step)
{
    if (std::getenv(variable) && !isLink())
        builder.registerPipelineStartEPCallback(
            [step](llvm::ModulePassManager &passes, llvm::OptimizationLevel level) {
                if (level != llvm::OptimizationLevel::O0)
                    passes.addPass(EntryPass{{}, step, level});
            });
}

} // namespace ccgym
