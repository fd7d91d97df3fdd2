// A child process that answers in time or is ended.
//
// The tuner itself never schedules or runs the pipeline until it has chosen, so it stays free to
// take any schedule, and no candidate can harm it.
#pragma once

#include "clients/halide/support/shim.hpp"

#include <csignal>

extern "C" {
#include "clients/halide/runner/timer.h"
}

namespace ccgym
{

using Verdict = verdict;

double seconds_now();
/// The path of a file beside the tuner, for this Halide.
std::string own_file(const std::string &stem, const std::string &suffix = "");
/// By which this process's children can open one of its descriptors.
std::string shared_path(int fd);
/// Starts a program that dies with this process, with `input` and `output` as its 0 and 1.
pid_t start_program(const std::vector<std::string> &words, int input, int output);
/// Whether it succeeds. What it prints goes to stderr.
bool run_program(const std::vector<std::string> &words);

/// Set by a request to stop. A wait for a child then ends as a timeout does.
extern volatile std::sig_atomic_t interrupted;

/// While one exists, waits go on despite a request to stop.
struct Insistence {
    Insistence();
    Insistence(const Insistence &) = delete;
    ~Insistence();
};

/// Held while anything is timed. It is one lock for the whole machine.
class TimingLock
{
  public:
    TimingLock();
    TimingLock(const TimingLock &) = delete;
    ~TimingLock();

  private:
    int fd;
};

/// A file in memory, which is gone with the last process that has it open.
class MemoryFile
{
  public:
    MemoryFile();
    MemoryFile(const MemoryFile &) = delete;
    ~MemoryFile();
    /// Gives it a size, once.
    void *map(size_t size);
    std::string text() const;

    const int fd;

  private:
    void *memory = nullptr;
    size_t mapped = 0;
};

class Child
{
  public:
    /// It runs `body` with `kept` as its descriptors from 3 up. It then replies, with what `body`
    /// threw if anything, and exits.
    Child(const std::function<void()> &body, const std::vector<int> &kept);
    Child(const Child &) = delete;
    ~Child();

    // Each returns false once the child has failed. Timeouts are in seconds.
    bool await(double timeout);
    bool ask(double duration, double timeout);
    /// For one run, which the pipeline may refuse without that being the end of the child.
    bool offer(double timeout);
    /// Ends it.
    void fail(Verdict how, const std::string &why);
    std::string output() const
    {
        return printed.text();
    }

    /// The start of its output, to follow a cause.
    std::string printed_lines() const;

    double slack = 0;   ///< the seconds that are added to each timeout
    double seconds = 0; ///< as its last reply has it
    Verdict verdict = GOOD;
    std::string cause;

  private:
    MemoryFile printed;
    pid_t pid;
    int socket;
    bool may_refuse = false;
};

} // namespace ccgym
