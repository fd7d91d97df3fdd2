#include "clients/halide/candidate.hpp"

#include <chrono>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ccgym
{

volatile std::sig_atomic_t interrupted;

double seconds_now()
{
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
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

namespace
{

struct Request {
    char kind; ///< 'c'ompile, 'f'irst sample, 'o'ther samples, or 't'ime
    double duration;
};

struct Reply {
    Verdict verdict;
    double seconds;
    char cause[400];
};

struct Child {
    const Workload &workload;
    Pipeline pipeline;
    Target target;
    bool is_reference;
    std::vector<Buffer<>> outputs = {};

    double run(const Sample &sample)
    {
        workload.bind(sample);
        Realization into(outputs);
        double start = seconds_now();
        pipeline.realize(into, target);
        return seconds_now() - start;
    }

    Reply check(size_t first, size_t end)
    {
        Reply reply{};
        for (size_t i = first; i < end && !reply.verdict; i++) {
            const Sample &sample = workload.samples[i];
            outputs = is_reference ? sample.expected : workload.poisoned(sample);
            reply.seconds = run(sample);
            std::string fault = is_reference ? "" : workload.check(sample, outputs);
            reply.verdict = fault.empty() ? GOOD : WRONG;
            fault.copy(reply.cause, sizeof reply.cause - 1);
        }
        return reply;
    }

    Reply time(double duration)
    {
        std::vector<double> fastest(workload.samples.size(), INFINITY);
        double end = seconds_now() + duration;
        do {
            for (size_t i = 0; i < fastest.size(); i++)
                fastest[i] = std::min(fastest[i], run(workload.samples[i]));
        } while (seconds_now() < end);
        Reply reply{};
        for (double seconds : fastest)
            reply.seconds += seconds / double(fastest.size());
        return reply;
    }

    Reply serve(Request request, const std::function<void()> &schedule)
    {
        if (request.kind == 't')
            return time(request.duration);
        if (request.kind != 'c')
            return request.kind == 'f' ? check(0, 1) : check(1, workload.samples.size());
        double start = seconds_now();
        schedule();
        pipeline.compile_jit(target);
        return {GOOD, seconds_now() - start, ""};
    }
};

Target jit_target(Target target)
{
    for (Target::Feature feature :
         {Target::NoRuntime, Target::UserContext, Target::CPlusPlusMangling, Target::NoAsserts})
        target = target.without_feature(feature);
    return target.with_feature(Target::JIT).with_feature(Target::NoBoundsQuery);
}

/// It keeps nothing of its parent's open, least of all the pair.
void detach(int socket, pid_t parent)
{
    const rlimit no_core{0, 0};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(1);
    setrlimit(RLIMIT_CORE, &no_core);
    signal(SIGINT, SIG_IGN);
    signal(SIGTERM, SIG_DFL);
    dup2(socket, STDIN_FILENO);
    int nothing = open("/dev/null", O_WRONLY);
    if (nothing < 0)
        _exit(1);
    dup2(nothing, STDOUT_FILENO);
    dup2(nothing, STDERR_FILENO);
    closefrom(3);
}

} // namespace

Candidate::Candidate(const Graph &graph, const Workload &workload,
                     const std::function<void()> &schedule, bool is_reference)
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
    detach(ends[1], parent);
    Child child{workload, graph.pipeline, jit_target(graph.target), is_reference};
    Request request{'c', 0};
    do {
        Reply reply{INVALID, 0, ""};
        try {
            reply = child.serve(request, schedule);
        } catch (const Error &error) {
            std::strncpy(reply.cause, error.what(), sizeof reply.cause - 1);
        } catch (const std::exception &error) {
            std::strncpy(reply.cause, error.what(), sizeof reply.cause - 1);
        }
        send(STDIN_FILENO, &reply, sizeof reply, MSG_NOSIGNAL);
    } while (read(STDIN_FILENO, &request, sizeof request) > 0);
    _exit(0);
}

Candidate::~Candidate()
{
    close(socket);
    kill(pid, SIGKILL);
    while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR)
        continue;
}

bool Candidate::ask(char kind, double duration, double timeout)
{
    if (verdict)
        return false;
    const Request request{kind, duration};
    if (kind != 'c') // which a child does unasked
        send(socket, &request, sizeof request, MSG_NOSIGNAL);
    Reply reply{SLOW, 0, "it ran out of time"};
    pollfd ready{socket, POLLIN, 0};
    for (double end = seconds_now() + timeout; !interrupted && seconds_now() < end;) {
        if (poll(&ready, 1, int(std::min(end - seconds_now(), 1.0) * 1000) + 1) <= 0)
            continue;
        if (read(socket, &reply, sizeof reply) <= 0)
            reply = {CRASHED, 0, "it crashed"};
        break;
    }
    if (reply.verdict == SLOW && interrupted)
        reply = {SLOW, 0, "it was interrupted"};
    verdict = reply.verdict;
    seconds = reply.seconds;
    cause = reply.cause;
    siginfo_t death{};
    if (verdict == CRASHED && waitid(P_PID, pid, &death, WEXITED | WNOWAIT) == 0 &&
        death.si_code != CLD_EXITED)
        cause += std::string(" (") + strsignal(death.si_status) + ")";
    if (verdict)
        kill(pid, SIGKILL);
    return !verdict;
}

bool Candidate::await_compile(double timeout)
{
    return ask('c', 0, timeout);
}

bool Candidate::check(bool is_first, double timeout)
{
    return ask(is_first ? 'f' : 'o', 0, timeout);
}

bool Candidate::time(double duration, double timeout)
{
    return ask('t', duration, timeout + duration);
}

} // namespace ccgym
