// Each group of stages has its own clock, so one candidate can try a change in every group. A
// change is kept if its groups run faster than those that they replace.
#include "clients/halide/search/search.hpp"

#include "clients/halide/cost/proposals.hpp"
#include "clients/halide/support/say.hpp"

#include <climits>
#include <numeric>

namespace ccgym
{
namespace
{

constexpr int most_compiles = 8, most_idle_batches = 20, batches_between_guesses = 8;
/// In each turn. They run only if a candidate then judges so many times as many changes.
constexpr int inner_batches = 4;
constexpr double least_breadth = 1.7;
/// Each library that has a part of the current schedule runs in every race.
constexpr size_t most_holders = 3;
constexpr double least_gain = 0.015, least_gain_of_whole = 0.001;

/// A group of the current schedule, and a trial that has it.
struct Holding {
    Trial *trial;
    double seconds;
};

struct Candidate {
    Layout layout;
    std::vector<Proposal> proposals = {};
    Trial *trial = nullptr;
};

double time_of(const Trial &trial, const Group &group)
{
    std::vector<double> times;
    times.reserve(trial.laps.size());
    for (const Lap &lap : trial.laps)
        times.push_back(lap.parts[group.head]);
    return median_of(times);
}

struct Search {
    const Graph &graph;
    const Options &options;
    Judge &judge;
    Layout now;
    Proposer proposer{graph, options.max_stage_directives, options.seed + now.clocks};
    Dice dice{options.seed};
    std::map<uint64_t, Holding> holdings = {};

    void hold_all(Trial &trial)
    {
        for (const Group &group : now.groups)
            holdings[group.key] = {&trial, time_of(trial, group)};
    }

    /// A group that no library has yet gets the model's time, until the next batch times it.
    void move_to(const Schedule &schedule)
    {
        std::map<uint64_t, Holding> kept;
        const std::set<Trial *> alive = holders();
        now = Layout(graph, schedule, now.clocks);
        for (const Group &group : now.groups) {
            const auto found = holdings.find(group.key);
            kept[group.key] = found != holdings.end() && alive.count(found->second.trial)
                                  ? found->second
                                  : Holding{nullptr, 1e-9 * cost_of(proposer.expenses(now, group),
                                                                    usual_weights(graph))};
        }
        holdings = kept;
    }

    /// Null is among them if some group has none.
    std::set<Trial *> holders() const
    {
        std::set<Trial *> all;
        for (const Group &group : now.groups)
            if (const auto found = holdings.find(group.key); found != holdings.end())
                all.insert(found->second.trial);
        return all;
    }

    /// How many changes a candidate can judge at once, if those of a small group count for less.
    double breadth() const
    {
        double squares = 0;
        for (const Group &group : now.groups)
            squares += std::pow(time_held({group}) / time_held(now.groups), 2);
        return 1 / squares;
    }

    double code_in(const Layout &layout)
    {
        double code = 0;
        for (const Group &group : layout.groups)
            code += proposer.expenses(layout, group)[CODE];
        return code;
    }

    double time_held(const std::vector<Group> &groups) const
    {
        return std::accumulate(
            groups.begin(), groups.end(), 1e-9,
            [&](double sum, const Group &group) { return sum + holdings.at(group.key).seconds; });
    }

    /// Nothing unless the proposal has the same effect there as where it was made.
    std::optional<Layout> applied(const Layout &layout, const Proposal &proposal) const
    {
        Layout next(graph, edited(layout.schedule, proposal.edits), layout.clocks);
        auto has_all = [](const Layout &in, const std::vector<Group> &groups) {
            return std::all_of(groups.begin(), groups.end(),
                               [&](const Group &group) { return in.has(group.key); });
        };
        auto kept = std::count_if(layout.groups.begin(), layout.groups.end(),
                                  [&](const Group &group) { return next.has(group.key); });
        if (has_all(layout, proposal.gone) && has_all(next, proposal.added) &&
            kept + proposal.gone.size() == layout.groups.size() &&
            kept + proposal.added.size() == next.groups.size())
            return next;
        return std::nullopt;
    }

    /// Slow groups come first more often, as a change can also take the groups around it.
    Candidate assemble()
    {
        Candidate candidate{now};
        const double whole = time_held(now.groups);
        std::multimap<double, const Group *> order;
        for (const Group &group : now.groups)
            order.emplace(std::exponential_distribution<>(time_held({group}))(dice), &group);
        const double most_code = 1.4 * code_in(now) + 2500;
        bool has_suspect = false;
        for (auto [draw, group] : order) {
            if (!candidate.layout.has(group->key))
                continue;
            bool may_be_new =
                std::bernoulli_distribution(std::min(1.0, 25 * time_held({*group}) / whole))(dice);
            std::optional<Proposal> proposal = proposer.next(now, *group, may_be_new);
            if (!proposal)
                continue;
            std::optional<Layout> next = applied(candidate.layout, *proposal);
            if (!next || (has_suspect && proposal->is_suspect) ||
                (!candidate.proposals.empty() && code_in(*next) > most_code)) {
                proposer.queue(*proposal);
                continue;
            }
            has_suspect |= proposal->is_suspect;
            proposer.mark_tried(*proposal);
            candidate.layout = std::move(*next);
            candidate.proposals.push_back(*proposal);
        }
        return candidate;
    }

    /// The time of the groups that a proposal adds, as a share of the time of those that go.
    Ratio ratio_for(const Trial &trial, const Proposal &proposal) const
    {
        std::vector<double> ratios;
        for (size_t round = 0; round < trial.laps.size(); round++) {
            double ours = 0, theirs = 1e-9;
            for (const Group &group : proposal.added)
                ours += trial.laps[round].parts[group.head];
            for (const Group &group : proposal.gone)
                if (const std::vector<Lap> &laps = holdings.at(group.key).trial->laps;
                    round < laps.size())
                    theirs += laps[round].parts[group.head];
            ratios.push_back(ours / theirs);
        }
        return ratio_of_rounds(ratios.data(), ratios.size(), judge.noise);
    }

    void race(const std::vector<Candidate> &batch)
    {
        std::vector<Trial *> newcomers;
        newcomers.reserve(batch.size());
        for (const Candidate &candidate : batch)
            newcomers.push_back(candidate.trial);
        const double whole = time_held(now.groups), start = seconds_now(),
                     share = 0.2 + 0.3 * judge.best()->compile_seconds;
        judge.race(newcomers, holders(), [&](const Trial &trial) {
            const Candidate &own =
                batch[std::find(newcomers.begin(), newcomers.end(), &trial) - newcomers.begin()];
            const double shares = (seconds_now() - start) / share;
            // Once the race has had its share of the time, it goes on only to confirm a gain.
            auto is_open = [&](const Ratio &ratio, double seconds) {
                const double stake = (1 - ratio.value) * seconds / whole;
                return ratio_is_in_doubt(ratio) &&
                       (shares > 1 ? ratio.rounds < 2 ||
                                         (stake > 0.005 && (ratio.rounds < 5 || shares < 5))
                                   : ratio.rounds < 3 || seconds > 0.03 * whole);
            };
            return (now.clocks == ROOT_CLOCKS &&
                    is_open(judge.ratio_of(trial, *judge.best()), whole)) ||
                   std::any_of(
                       own.proposals.begin(), own.proposals.end(), [&](const Proposal &proposal) {
                           return is_open(ratio_for(trial, proposal), time_held(proposal.gone));
                       });
        });
    }

    /// Any of a failed candidate's changes may be at fault, so each gets one more chance.
    void take_failure(const Candidate &candidate)
    {
        for (Proposal proposal : candidate.proposals) {
            if (candidate.proposals.size() == 1 || std::exchange(proposal.is_suspect, true))
                proposer.learn(proposal, INFINITY);
            else
                proposer.queue(proposal);
        }
    }

    /// A group's time came from a ratio that was chosen for being low, so it has to be corrected.
    void time_holdings()
    {
        for (const Group &group : now.groups) {
            Holding &holding = holdings.at(group.key);
            if (!holding.trial->laps.empty())
                holding.seconds = 0.8 * holding.seconds + 0.2 * time_of(*holding.trial, group);
        }
    }

    void take_results(const std::vector<Candidate> &batch)
    {
        time_holdings();
        const double whole = time_held(now.groups);
        std::multimap<double, std::pair<const Proposal *, Trial *>, std::greater<>> winners;
        for (const Candidate &candidate : batch) {
            if (candidate.trial->verdict) {
                take_failure(candidate);
                continue;
            }
            for (const Proposal &proposal : candidate.proposals) {
                const Ratio measured = ratio_for(*candidate.trial, proposal);
                const double ratio = measured.value, gain = (1 - ratio) * time_held(proposal.gone);
                proposer.learn(proposal, ratio);
                double added = 1e-9;
                for (const Group &group : proposal.added)
                    added += time_of(*candidate.trial, group);
                // On the scale of the groups that go, whatever the machine's speed was.
                for (const Group &group : proposal.added) {
                    double seconds =
                        time_of(*candidate.trial, group) / added * ratio * time_held(proposal.gone);
                    holdings.insert_or_assign(group.key, Holding{candidate.trial, seconds});
                    proposer.learn_time(candidate.layout, group, seconds);
                }
                if (!ratio_is_gain(measured) || ratio > 1 - least_gain ||
                    gain < least_gain_of_whole * whole)
                    continue;
                // Another change may have moved page faults out of a small group.
                if ((now.clocks == INNER_CLOCKS ||
                     candidate.trial->seconds - judge.best()->seconds < 10 * gain + 0.1 * whole) &&
                    candidate.trial->laps.size() >= 2)
                    winners.emplace(gain, std::pair(&proposal, candidate.trial));
                else
                    proposer.queue(proposal);
            }
        }
        // A group is best timed among others like its own, and the fewer libraries the better.
        for (const Candidate &candidate : batch) {
            for (const Group &group : now.groups) {
                Trial *&holder = holdings.at(group.key).trial;
                if (!candidate.trial->verdict && candidate.layout.has(group.key) &&
                    (candidate.proposals.empty() || candidate.trial->seconds < holder->seconds))
                    holder = candidate.trial;
            }
        }
        for (const auto &[gain, winner] : winners) {
            if (std::optional<Layout> next = applied(now, *winner.first)) {
                now = std::move(*next);
                proposer.share(*winner.first);
            } else {
                proposer.queue(*winner.first);
            }
        }
        proposer.refit();
    }

    /// Returns false if it had nothing new to try.
    bool try_batch()
    {
        int size = std::min(thread_count(), most_compiles);
        // The last candidate is kept for the whole schedule.
        const int left =
            options.candidates ? options.candidates - int(judge.trials.size()) : INT_MAX;
        size = std::clamp(left - 1, 1, size);
        std::vector<Candidate> batch;
        const bool is_untimed = holders().count(nullptr);
        if (is_untimed || holders().size() > (left > 1 ? most_holders : 1))
            batch.push_back({now});
        for (int slot = int(batch.size()); slot < size; slot++)
            if (Candidate candidate = assemble(); !candidate.proposals.empty())
                batch.push_back(std::move(candidate));
        std::vector<Schedule> schedules;
        schedules.reserve(batch.size());
        for (const Candidate &candidate : batch)
            schedules.push_back(candidate.layout.schedule);
        const std::vector<Trial *> trials = judge.admit(schedules, now.clocks);
        for (size_t i = 0; i < batch.size(); i++)
            batch[i].trial = trials[i];
        if (is_untimed) {
            judge.race({trials[0]}, {}, [](const Trial &) { return false; });
            if (trials[0]->verdict)
                return false;
            hold_all(*trials[0]);
            batch.erase(batch.begin());
        }
        race(batch);
        if (!interrupted)
            take_results(batch);
        return !trials.empty();
    }
};

/// Inner clocks find changes to many stages at once, which the root clocks then have to confirm.
struct Searches {
    Search outer, inner;

    bool has_time() const
    {
        return !interrupted && outer.judge.progress() < 1;
    }

    bool try_batch(Search &search)
    {
        const bool has_tried = search.try_batch();
        std::set<Trial *> wanted = outer.holders();
        wanted.merge(inner.holders());
        outer.judge.keep_only(wanted);
        outer.judge.show_progress();
        return has_tried;
    }

    void look_inside()
    {
        inner.move_to(outer.now.schedule);
        const int candidates = outer.options.candidates;
        if (inner.breadth() < least_breadth * outer.breadth() ||
            (candidates &&
             candidates - int(outer.judge.trials.size()) < 2 * most_compiles * inner_batches))
            return;
        for (int batch = 0; batch < inner_batches && has_time() && try_batch(inner);)
            batch++;
        outer.proposer.queue_differences(outer.now, inner.now.schedule, true);
    }
};

} // namespace

std::vector<Trial *> search_groups(const Graph &graph, const Options &options, Judge &judge,
                                   Trial &first, const std::vector<Schedule> &guesses)
{
    Searches searches{{graph, options, judge, Layout(graph, first.schedule, ROOT_CLOCKS)},
                      {graph, options, judge, Layout(graph, first.schedule, INNER_CLOCKS)}};
    Search &search = searches.outer;
    search.hold_all(first);
    for (const Group &group : search.now.groups)
        search.proposer.learn_time(search.now, group, time_of(first, group));
    for (const Schedule &guess : guesses)
        search.proposer.queue_differences(search.now, guess);
    for (int idle = 0, batches = 1; searches.has_time() && idle < most_idle_batches; batches++) {
        if (batches % (3 * batches_between_guesses) == 2)
            search.proposer.queue_idioms(search.now, batches > 2);
        if (batches % batches_between_guesses == 0)
            search.proposer.queue_fresh_guess(search.now);
        if (batches % batches_between_guesses == 6)
            searches.look_inside();
        idle = searches.try_batch(search) ? 0 : idle + 1;
    }
    if (searches.has_time())
        say("the search has nothing more to try");
    // Its groups may have won in different candidates.
    const std::set<Trial *> holders = search.holders();
    Trial *whole = *holders.begin();
    const bool has_room = !options.candidates || int(judge.trials.size()) < options.candidates;
    if (!interrupted && has_room && (holders.size() > 1 || whole->schedule != search.now.schedule))
        whole = &judge.measure(search.now.schedule);
    std::vector<Trial *> finalists = judge.finalists();
    if (whole->library && !whole->verdict) {
        finalists.erase(std::remove(finalists.begin(), finalists.end(), whole), finalists.end());
        finalists.insert(finalists.begin(), whole);
    }
    return finalists;
}

} // namespace ccgym
