#include "clients/halide/measure/child.hpp"

#include "clients/halide/support/project.hpp"

#include <chrono>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ccgym
{

volatile std::sig_atomic_t interrupted;

namespace
{

int insisting;

bool must_stop()
{
    return interrupted && !insisting;
}

} // namespace

Insistence::Insistence()
{
    insisting++;
}

Insistence::~Insistence()
{
    insisting--;
}

double seconds_now()
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

std::string own_file(const std::string &stem, const std::string &suffix)
{
    Dl_info own{};
    dladdr(reinterpret_cast<void *>(&own_file), &own);
    std::string dir = own.dli_fname;
    return dir.erase(dir.rfind('/') + 1) + stem + "-" + std::to_string(CCGYM_HALIDE_MAJOR) + suffix;
}

std::string shared_path(int fd)
{
    char *path = file_shared_path(fd);
    std::string copy = path;
    std::free(path);
    return copy;
}

TimingLock::TimingLock()
{
    // Not under $TMPDIR, which differs between users. Reading is enough to lock it.
    const char *path = "/tmp/ccgym-timing.lock";
    const int flags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
    if ((fd = open(path, flags | O_CREAT | O_EXCL, 0644)) >= 0)
        fchmod(fd, 0644);
    else
        fd = open(path, flags);
    while (fd >= 0 && flock(fd, LOCK_EX) < 0 && errno == EINTR && !interrupted)
        continue;
}

TimingLock::~TimingLock()
{
    if (fd >= 0)
        close(fd);
}

MemoryFile::MemoryFile() : fd(memfd_create("ccgym", MFD_CLOEXEC))
{
    if (fd < 0)
        throw Failure(std::string("cannot make a file in memory: ") + std::strerror(errno));
}

MemoryFile::~MemoryFile()
{
    if (memory)
        munmap(memory, mapped);
    close(fd);
}

void *MemoryFile::map(size_t size)
{
    void *given = ftruncate(fd, off_t(size)) < 0
                      ? MAP_FAILED
                      : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (given == MAP_FAILED)
        throw Failure(std::string("there is no room for the pipeline's buffers: ") +
                      std::strerror(errno));
    mapped = size;
    return memory = given;
}

std::string MemoryFile::text() const
{
    std::string text(4096, '\0');
    text.resize(std::max<ssize_t>(0, pread(fd, text.data(), text.size(), 0)));
    return text;
}

namespace
{

/// It keeps nothing else of its parent's open, least of all the pair.
void detach(std::vector<int> descriptors, pid_t parent)
{
    const rlimit no_core{0, 0};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    setrlimit(RLIMIT_CORE, &no_core);
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    for (int &fd : descriptors)
        fd = fcntl(fd, F_DUPFD, int(descriptors.size()));
    for (size_t i = 0; i < descriptors.size(); i++)
        if (dup2(descriptors[i], int(i)) < 0)
            _exit(1);
    closefrom(int(descriptors.size()));
}

} // namespace

pid_t start_program(const std::vector<std::string> &words, int input, int output)
{
    std::vector<char *> argv(words.size() + 1);
    std::transform(words.begin(), words.end(), argv.begin(),
                   [](const std::string &word) { return const_cast<char *>(word.c_str()); });
    const pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        throw Failure(std::string("cannot start a process: ") + std::strerror(errno));
    if (pid)
        return pid;
    detach({input, output, STDERR_FILENO}, parent);
    execvp(argv[0], argv.data());
    std::fprintf(stderr, "cannot run %s: %s\n", argv[0], std::strerror(errno));
    _exit(127);
}

bool run_program(const std::vector<std::string> &words)
{
    const MemoryFile nothing;
    int status = 1;
    waitpid(start_program(words, nothing.fd, STDERR_FILENO), &status, 0);
    return !status;
}

Child::Child(const std::function<void()> &body, const std::vector<int> &kept)
{
    int ends[2];
    pid_t parent = getpid();
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 || (pid = fork()) < 0)
        throw Failure(std::string("cannot start a process: ") + std::strerror(errno));
    if (pid) {
        socket = ends[0];
        close(ends[1]);
        return;
    }
    std::vector<int> descriptors{ends[1], printed.fd, printed.fd};
    descriptors.insert(descriptors.end(), kept.begin(), kept.end());
    detach(descriptors, parent);
    const double start = seconds_now();
    timer_reply reply{INVALID, 0, ""};
    try {
        body();
        reply = {GOOD, seconds_now() - start, ""};
    } catch (const Error &error) {
        std::strncpy(reply.cause, error.what(), sizeof reply.cause - 1);
    } catch (const std::bad_alloc &) {
        reply = {INVALID, 0, "it ran out of memory"};
    } catch (const std::exception &error) {
        std::strncpy(reply.cause, error.what(), sizeof reply.cause - 1);
    }
    send(STDIN_FILENO, &reply, sizeof reply, MSG_NOSIGNAL);
    _exit(0);
}

Child::~Child()
{
    close(socket);
    kill(pid, SIGKILL);
    while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR)
        continue;
}

void Child::fail(Verdict how, const std::string &why)
{
    verdict = how;
    cause = why;
    kill(pid, SIGKILL);
}

bool Child::await(double timeout)
{
    if (verdict)
        return false;
    timer_reply reply{SLOW, 0, "it ran out of time"};
    pollfd ready{socket, POLLIN, 0};
    const double end = seconds_now() + timeout + slack;
    do {
        if (poll(&ready, 1, int(std::clamp(end - seconds_now(), 0.0, 1.0) * 1000) + 1) <= 0)
            continue;
        if (read(socket, &reply, sizeof reply) <= 0)
            reply = {CRASHED, 0, "it crashed"};
        break;
    } while (!must_stop() && seconds_now() < end);
    seconds = reply.seconds;
    std::string why = reply.verdict == SLOW && must_stop() ? "it was interrupted" : reply.cause;
    siginfo_t death{};
    if (reply.verdict == CRASHED && waitid(P_PID, pid, &death, WEXITED | WNOWAIT) == 0 &&
        death.si_code != CLD_EXITED)
        why += std::string(" (") + strsignal(death.si_status) + ")";
    if (reply.verdict == CRASHED && slack > 0) // What the runner printed may tell which it was.
        why += printed_lines();
    if (reply.verdict && !(reply.verdict == INVALID && may_refuse))
        fail(reply.verdict, why);
    return !reply.verdict;
}

std::string Child::printed_lines() const
{
    std::string said;
    for (const std::string &line : split_string(output(), "\n"))
        if (!line.empty() && said.size() < 400)
            said += (said.empty() ? ": " : "; ") + line;
    return said;
}

bool Child::ask(double duration, double timeout)
{
    const timer_request request{duration, timeout};
    if (!verdict)
        send(socket, &request, sizeof request, MSG_NOSIGNAL);
    return await(timeout);
}

bool Child::offer(double timeout)
{
    may_refuse = true;
    const bool is_taken = ask(0, timeout);
    may_refuse = false;
    return is_taken;
}

} // namespace ccgym
