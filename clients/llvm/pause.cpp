// For `ccgym tune`, most of whose trials differ only in what happens after the usual optimiser. The
// process waits there, and forks to finish the compile as often as it is told.
//
// $CCGYM_PAUSE is a stream socket. The process writes an int when it has paused, and a fork's wait
// status when that has ended. A request is a size, and that many bytes of names that each end with
// a NUL. If there are any, the fork generates code for only those functions.
#include "clients/llvm/channel.hpp"
#include "clients/llvm/kinds.hpp"

#include <llvm/IR/IRBuilder.h>

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ccgym
{
namespace
{

int pauseSocket = -1;

// The host hangs up when it has no more use for this process.
void receive(void *bytes, size_t size)
{
    if (size && recv(pauseSocket, bytes, size, MSG_WAITALL) != ssize_t(size))
        _exit(0);
}

// Returns only in a fork.
void serveForks()
{
    std::string names;
    for (int status = 0;;) {
        uint64_t size = 0;
        send(pauseSocket, &status, sizeof status, MSG_NOSIGNAL);
        receive(&size, sizeof size);
        names.resize(size);
        receive(names.data(), size);
        const pid_t child = fork();
        if (!child)
            break;
        if (child < 0 || waitpid(child, &status, 0) < 0) {
            perror("error: ccgym's LLVM plugin cannot fork");
            _exit(1);
        }
    }
    close(std::exchange(pauseSocket, -1));
    Channel::reopenAll();
    llvm::SmallVector<llvm::StringRef> focus;
    llvm::StringRef(names).split(focus, '\0', -1, false);
    focusOn(focus);
}

struct PausePass : llvm::PassInfoMixin<PausePass> {
    std::shared_ptr<Pipeline> pipeline;

    llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &) const
    {
        if (!hasOtherThreads(module) && pauseSocket >= 0)
            serveForks();
        watchCodeGenerator(module, pipeline);
        return llvm::PreservedAnalyses::all();
    }
};

} // namespace

// An alias must name a definition, so what it names keeps an empty body.
void dropUnfocused(llvm::Module &module, const llvm::Function &current)
{
    llvm::SmallPtrSet<const llvm::Value *, 16> named;
    for (const llvm::GlobalAlias &alias : module.aliases())
        named.insert(alias.getAliaseeObject());
    for (const llvm::GlobalIFunc &indirect : module.ifuncs())
        named.insert(indirect.getResolverFunction());
    for (llvm::Function &function : module) {
        if (function.isDeclaration() || &function == &current || isInFocus(lastingName(function)))
            continue;
        function.deleteBody();
        function.setComdat(nullptr);
        if (named.contains(&function))
            llvm::IRBuilder<>(llvm::BasicBlock::Create(module.getContext(), "", &function))
                .CreateUnreachable();
    }
}

void registerPause(llvm::PassBuilder &builder, const std::shared_ptr<Pipeline> &pipeline)
{
    static const bool pauses = llvm::to_integer(std::getenv("CCGYM_PAUSE"), pauseSocket);
    auto add = [pipeline](llvm::ModulePassManager &passes, auto...) {
        passes.addPass(PausePass{{}, pipeline});
    };
    if (pauses) {
        builder.registerOptimizerLastEPCallback(add);
        builder.registerFullLinkTimeOptimizationLastEPCallback(add);
    }
}

} // namespace ccgym
