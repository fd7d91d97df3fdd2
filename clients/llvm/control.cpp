// An agent's line to a compiler that waits for advice: it can see the code, and have the process
// fork. docs/protocol.md has the messages.
//
// Requests are served in a handler of SIGIO, so that this also works while one of LLVM's own
// advisors waits. An agent sends one only after a whole question has reached it, and so the handler
// interrupts nothing but a read. Hanging up may come at any time, and only ends the process.
#include "clients/llvm/channel.hpp"
#include "clients/llvm/kinds.hpp"
#include "clients/llvm/views.hpp"

#include <llvm/Analysis/TargetTransformInfo.h>

#include <array>
#include <csignal>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ccgym
{
namespace
{

using Descriptors = std::array<int, 3>; // the control socket, observations and advice
Descriptors own = {-1, -1, -1};
const llvm::Module *watched;
bool isBranch;

void writeAll(int fd, llvm::StringRef bytes)
{
    while (!bytes.empty()) {
        ssize_t sent = write(fd, bytes.data(), bytes.size());
        if (sent < 0 && errno != EINTR)
            _exit(1);
        bytes = bytes.drop_front(sent > 0 ? size_t(sent) : 0);
    }
}

void reply(char tag, int64_t number, llvm::StringRef bytes = "")
{
    const int64_t head[] = {tag, number, int64_t(bytes.size())};
    writeAll(own[0], {reinterpret_cast<const char *>(head), sizeof head});
    writeAll(own[0], bytes);
}

// Nobody waits for a branch, so it says how it ended. It also skips the clean-up of a normal exit.
[[noreturn]] void reportEnd(int status, void * = nullptr)
{
    const int file = status ? STDERR_FILENO : STDOUT_FILENO;
    struct stat facts = {};
    fstat(file, &facts);
    void *bytes = mmap(nullptr, size_t(facts.st_size), PROT_READ, MAP_SHARED, file, 0);
    reply('X', status,
          {static_cast<char *>(bytes), bytes == MAP_FAILED ? 0 : size_t(facts.st_size)});
    _exit(0);
}

void setHandler(int number, void (*handler)(int))
{
    struct sigaction action = {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART | (number == SIGIO ? 0 : SA_ONSTACK);
    sigfillset(&action.sa_mask); // so a new fork gets no signal before it has its own handlers
    sigaction(number, &action, nullptr);
}

void listen()
{
    fcntl(own[0], F_SETOWN, getpid());
    fcntl(own[0], F_SETFL, O_ASYNC);
}

// LLVM's advisors do not tell which descriptors their pair has.
void findPair()
{
    enum { MOST_DESCRIPTORS = 1024 };
    for (int fd = 3; fd < MOST_DESCRIPTORS && (own[1] < 0 || own[2] < 0); fd++) {
        char path[PATH_MAX];
        struct stat facts;
        if (fstat(fd, &facts) < 0 || !S_ISFIFO(facts.st_mode))
            continue;
        ssize_t size = readlink(("/proc/self/fd/" + std::to_string(fd)).c_str(), path, sizeof path);
        const llvm::StringRef suffix =
            llvm::StringRef(path, size_t(std::max<ssize_t>(size, 0))).rsplit('.').second;
        if (suffix == "out" || suffix == "in")
            own[suffix == "out" ? 1 : 2] = fd;
    }
}

void becomeBranch(const Descriptors &given)
{
    for (size_t i = 0; i < own.size(); i++)
        dup2(given[i], own[i]);
    for (int fd : {STDOUT_FILENO, STDERR_FILENO}) {
        int file = memfd_create("output", 0);
        if (dup2(file, fd) < 0)
            _exit(1);
        close(file);
    }
    if (!std::exchange(isBranch, true)) {
        on_exit(reportEnd, nullptr);
        for (int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
            setHandler(number, [](int caught) { reportEnd(-caught); });
    }
    listen();
}

// Until the parent has answered, it must get no advice.
void branch(const Descriptors &given)
{
    findPair();
    setHandler(SIGCHLD, SIG_IGN);
    const pid_t child = fork();
    if (child == 0)
        becomeBranch(given);
    else if (child > 0)
        reply('K', child);
    else
        reply('E', 0, std::string("the compiler cannot fork: ") + strerror(errno));
    for (int fd : given)
        close(fd);
}

void show(llvm::StringRef request)
{
    std::string bytes;
    llvm::raw_string_ostream out(bytes);
    auto [view, function] = request.split(' ');
    const std::string problem = writeView(out, *watched, view, function);
    reply(problem.empty() ? 'K' : 'E', 0, problem.empty() ? bytes : problem);
}

void serve(int)
{
    static char request[1 << 16];
    const int interrupted = errno;
    for (;;) {
        alignas(cmsghdr) char passed[CMSG_SPACE(sizeof(Descriptors))] = {};
        iovec part = {request, sizeof request};
        msghdr message = {nullptr, 0, &part, 1, passed, sizeof passed};
        const ssize_t size = recvmsg(own[0], &message, MSG_DONTWAIT);
        if (size < 0 && errno == EAGAIN)
            break;
        if (size <= 0)
            _exit(1);
        if (*request == 'F' && message.msg_controllen == sizeof passed) {
            Descriptors given;
            memcpy(given.data(), CMSG_DATA(reinterpret_cast<cmsghdr *>(passed)), sizeof given);
            branch(given);
        } else if (*request == 'V') {
            show({request + 1, size_t(size - 1)});
        } else if (*request == 'P' && course.append) {
            const std::string problem = course.append({request + 1, size_t(size - 1)});
            reply(problem.empty() ? 'K' : 'E', 0, problem);
        } else if (*request == 'S') {
            stopAsking();
            reply('K', 0);
        } else {
            reply('E', 0, "the plugin does not know that request");
        }
    }
    errno = interrupted;
}

// LLVM describes the target when a pass first asks, which each fork would otherwise do again.
struct WarmUpPass : llvm::PassInfoMixin<WarmUpPass> {
    static llvm::PreservedAnalyses run(llvm::Function &function,
                                       llvm::FunctionAnalysisManager &analyses)
    {
        analyses.getResult<llvm::TargetIRAnalysis>(function);
        return llvm::PreservedAnalyses::all();
    }
};

// The pass manager has no hook for its end, but its callbacks are destroyed then.
struct OptimiserEnd {
    OptimiserEnd() = default;
    OptimiserEnd(const OptimiserEnd &) = delete;

    ~OptimiserEnd()
    {
        const char *request = std::getenv("CCGYM_EMIT"), *tally = std::getenv("CCGYM_TALLY");
        if (std::error_code error; tally && watched) {
            llvm::raw_fd_ostream out(tally, error);
            writeView(out, *watched, "instructions", "");
        }
        if (!request || !watched)
            return;
        auto [view, function] = llvm::StringRef(request).split(' ');
        std::string bytes;
        llvm::raw_string_ostream out(bytes);
        const std::string problem = writeView(out, *watched, view, function);
        writeAll(problem.empty() ? STDOUT_FILENO : STDERR_FILENO,
                 problem.empty() ? bytes : "error: " + problem + "\n");
        if (isBranch)
            reportEnd(!problem.empty());
        _exit(!problem.empty());
    }
};

} // namespace

void registerControl(llvm::PassBuilder &builder)
{
    llvm::PassInstrumentationCallbacks *callbacks = builder.getPassInstrumentationCallbacks();
    const char *control = std::getenv("CCGYM_CONTROL");
    if (!callbacks || isLink() ||
        !(control || std::getenv("CCGYM_EMIT") || std::getenv("CCGYM_TALLY")))
        return;
    callbacks->registerBeforeNonSkippedPassCallback(
        [end = std::make_shared<OptimiserEnd>()](llvm::StringRef, const llvm::Any &unit) {
            if (!watched)
                watched = unitIn<llvm::Module>(unit);
        });
    if (control && llvm::to_integer(control, own[0])) {
        builder.registerPipelineStartEPCallback([](llvm::ModulePassManager &passes, auto...) {
            passes.addPass(llvm::createModuleToFunctionPassAdaptor(WarmUpPass()));
        });
        setHandler(SIGIO, serve);
        listen();
    }
}

} // namespace ccgym
