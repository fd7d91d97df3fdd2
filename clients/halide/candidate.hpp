// One schedule, compiled in a child process that then runs it on request.
//
// The parent never schedules or runs the pipeline. It stays free to take any schedule, and has no
// thread pool, without which its children would run on one thread.
#pragma once

#include "clients/halide/workload.hpp"

#include <csignal>

namespace ccgym
{

double seconds_now();

/// Set by a request to stop. A wait for a child then ends as a timeout does.
extern volatile std::sig_atomic_t interrupted;

enum Verdict { GOOD, INVALID, WRONG, CRASHED, SLOW };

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

class Candidate
{
  public:
    /// The child runs `schedule` and starts to compile at once. The reference fills in the expected
    /// outputs; others are checked against them.
    Candidate(const Graph &graph, const Workload &workload, const std::function<void()> &schedule,
              bool is_reference = false);
    Candidate(const Candidate &) = delete;
    ~Candidate();

    // Each returns false once the candidate has failed. Timeouts are in seconds.
    bool await_compile(double timeout);
    /// Runs the first sample, or the others, and checks the outputs.
    bool check(bool is_first, double timeout);
    /// Runs every sample in turn for about `duration`.
    bool time(double duration, double timeout);

    /// Of the last request. For `time`, the mean over the samples of each one's fastest run.
    double seconds = 0;
    Verdict verdict = GOOD;
    std::string cause;

  private:
    bool ask(char request, double value, double timeout);
    pid_t pid;
    int socket;
};

} // namespace ccgym
