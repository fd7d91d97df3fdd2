#include "clients/halide/judge.hpp"

#include <dlfcn.h>
#include <sched.h>

namespace ccgym
{
namespace
{

constexpr double patience = 600, glance = 0.012;
constexpr int duel_rounds = 3, final_rounds = 11;
constexpr size_t finalist_count = 4;

int cores()
{
    cpu_set_t allowed;
    int threads = int(std::strtol(get_env_variable("HL_NUM_THREADS").c_str(), nullptr, 10));
    return threads > 0                                           ? threads
           : sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                 : 1;
}

/// Halide's own autoschedulers are beside its library, or on Debian in a folder there.
void load_autoscheduler(std::string name)
{
    Dl_info library{};
    dladdr(reinterpret_cast<void *>(&get_host_target), &library);
    std::string dir = library.dli_fname ? library.dli_fname : "";
    dir.erase(dir.rfind('/') + 1);
    name[0] = char(std::tolower(name[0]));
    std::string file = "libautoschedule_" + name + ".so";
    for (const std::string &place :
         {dir, dir + "halide" + std::to_string(CCGYM_HALIDE_MAJOR) + "/", std::string()})
        if (dlopen((place + file).c_str(), RTLD_LAZY))
            return;
    throw Failure(file + " is not installed");
}

} // namespace

Judge::Judge(const Graph &of, const Workload &on) : graph(of), workload(on)
{
    // Every child would otherwise compile Halide's runtime for itself.
    Func trivial;
    trivial() = 0;
    trivial.compile_jit(get_host_target().with_feature(Target::JIT));

    Candidate reference(graph, workload, [&] { follow(graph, reference_plan(graph)); }, true);
    if (reference.await_compile(patience)) {
        TimingLock lock;
        reference.check(true, patience);
        reference_seconds = reference.seconds;
        reference.check(false, patience);
    }
    if (reference.verdict)
        throw Failure(interrupted
                          ? "interrupted before any schedule was timed"
                          : "the pipeline does not run at its estimates: " + reference.cause);
}

std::unique_ptr<Candidate> Judge::start(const Plan &plan) const
{
    return std::make_unique<Candidate>(graph, workload, [&] { follow(graph, plan); });
}

// The machine's speed drifts, so a candidate is timed in turn with the champion, and what counts is
// their ratio. One that is plainly slower gets a single round.
bool Judge::time(Candidate &candidate, Trial &trial)
{
    TimingLock lock;
    double samples = double(workload.samples.size());
    double limit = champion ? 0.3 + 10 * champion_trial->seconds : 10 + 10 * reference_seconds;
    if (!candidate.check(true, limit))
        return false;
    if (champion && candidate.seconds > 0.02 + 4 * champion_trial->seconds) {
        trial.seconds = candidate.seconds; // far too slow to win, even for a first run
        return true;
    }
    if (!candidate.check(false, limit * samples))
        return false;
    double ours = INFINITY, theirs = INFINITY;
    for (int round = 0;
         round < duel_rounds * (ours < theirs ? 2 : 1) && (!round || ours < 1.1 * theirs);
         round++) {
        if (!candidate.time(glance, limit * samples))
            return false;
        ours = std::min(ours, candidate.seconds);
        if (champion && champion->time(glance, patience))
            theirs = std::min(theirs, champion->seconds);
    }
    trial.seconds = std::isfinite(theirs) ? champion_trial->seconds * ours / theirs : ours;
    return true;
}

const Trial &Judge::measure(const Plan &plan)
{
    const Trial *&known = seen[source_of(graph, plan)];
    if (known)
        return *known;
    Trial &trial = trials.emplace_back();
    known = &trial;
    trial.plan = plan;
    std::unique_ptr<Candidate> candidate = start(plan);
    bool ok = candidate->await_compile(champion ? 3 + 4 * compile_seconds : patience);
    double compiled_in = candidate->seconds;
    ok = ok && time(*candidate, trial);
    trial.verdict = candidate->verdict;
    trial.cause = candidate->cause;
    trial.at = seconds_now() - started;
    if (ok && (!champion || trial.seconds < champion_trial->seconds)) {
        champion = std::move(candidate);
        champion_trial = &trial;
        compile_seconds = compiled_in;
    }
    return trial;
}

std::vector<const Trial *> Judge::finalists() const
{
    std::vector<const Trial *> good;
    for (const Trial &trial : trials)
        if (!trial.verdict)
            good.push_back(&trial);
    std::sort(good.begin(), good.end(),
              [](const Trial *a, const Trial *b) { return a->seconds < b->seconds; });
    good.resize(std::min(good.size(), finalist_count));
    return good;
}

std::vector<Result> Judge::compare(const std::vector<Result> &ours,
                                   const std::vector<std::string> &others)
{
    std::vector<Result> results = ours;
    std::vector<std::unique_ptr<Candidate>> candidates;
    champion = nullptr;
    candidates.reserve(ours.size() + others.size());
    for (const Result &result : ours)
        candidates.push_back(start(result.trial->plan));
    for (const std::string &name : others) {
        results.push_back({name, "", {}, nullptr});
        candidates.push_back(std::make_unique<Candidate>(graph, workload, [&] {
            Pipeline pipeline = graph.pipeline;
            load_autoscheduler(name);
            run_autoscheduler(pipeline, graph.target, name, cores());
        }));
    }
    for (auto &candidate : candidates)
        candidate->await_compile(patience);
    TimingLock lock;
    for (auto &candidate : candidates)
        if (candidate->check(true, patience))
            candidate->check(false, patience);
    for (int round = 0; round < final_rounds; round++)
        for (size_t i = 0; i < results.size(); i++)
            if (candidates[i]->time(4 * glance, patience))
                results[i].rounds.push_back(candidates[i]->seconds);
    for (size_t i = 0; i < results.size(); i++) {
        std::sort(results[i].rounds.begin(), results[i].rounds.end());
        if (candidates[i]->verdict)
            results[i].failure = interrupted ? "interrupted" : candidates[i]->cause;
    }
    return results;
}

} // namespace ccgym
