#include "clients/halide/cost/proposals.hpp"

#include <numeric>

namespace ccgym
{
namespace
{

uint64_t key_of(const Proposal &proposal)
{
    return std::accumulate(proposal.added.begin(), proposal.added.end(), uint64_t(0),
                           [](uint64_t key, const Group &group) { return key + group.key; });
}

std::vector<Edit> edits_between(const Schedule &before, const Schedule &after)
{
    std::vector<Edit> edits;
    for (int step = 0; step < int(before.size()); step++)
        for (int i = 0; i < DIRECTIVE_COUNT; i++)
            if (before[step][i] != after[step][i])
                edits.push_back({step, i, before[step][i], after[step][i]});
    return edits;
}

bool is_local(const Layout &layout, const Layout &next, const Proposal &proposal)
{
    constexpr size_t most_groups = 4;
    for (size_t node = 0; node < next.placement.locations.size(); node++)
        if ((layout.placement.locations[node] == AT_ROOT) !=
            (next.placement.locations[node] == AT_ROOT))
            return false;
    return proposal.gone.size() <= most_groups &&
           std::none_of(proposal.edits.begin(), proposal.edits.end(), [](const Edit &edit) {
               return edit.directive == TILE_X || edit.directive == TILE_Y ||
                      edit.directive == STRIP || edit.directive == PARALLEL;
           });
}

} // namespace

bool Layout::has(uint64_t key) const
{
    return std::any_of(groups.begin(), groups.end(),
                       [&](const Group &group) { return group.key == key; });
}

Schedule edited(Schedule schedule, const std::vector<Edit> &edits)
{
    for (const Edit &edit : edits)
        schedule[edit.step][edit.directive] = edit.after;
    return schedule;
}

Proposer::Proposer(const Graph &of, int most_directives, unsigned seed)
    : graph(of), mutator(of, most_directives, seed)
{
}

std::optional<Proposal> Proposer::proposal_for(const Layout &layout, const Schedule &schedule)
{
    const Layout next(graph, schedule, layout.clocks);
    Proposal proposal{edits_between(layout.schedule, schedule), {}, {}};
    for (const Group &group : layout.groups)
        if (!next.has(group.key))
            proposal.gone.push_back(group);
    for (const Group &group : next.groups)
        if (!layout.has(group.key))
            proposal.added.push_back(group);
    // Inner clocks cannot judge a change to the loops around them.
    if (layout.clocks == INNER_CLOCKS && !is_local(layout, next, proposal))
        return std::nullopt;
    if (proposal.added.empty() || tried.count(key_of(proposal)) ||
        !mutator.is_allowed(schedule, next.placement))
        return std::nullopt;
    return proposal;
}

double Proposer::promise(const Layout &layout, const Proposal &proposal, const Weights &drawn)
{
    const Placement next(graph, edited(layout.schedule, proposal.edits));
    Expenses before{}, after{};
    auto add = [&](Expenses &sum, const Placement &placement, const std::vector<Group> &groups) {
        for (const Group &group : groups) {
            const Expenses &own = mutator.model.expenses(placement, group);
            std::transform(own.begin(), own.end(), sum.begin(), sum.begin(), std::plus());
        }
    };
    add(before, layout.placement, proposal.gone);
    add(after, next, proposal.added);
    if (cost_of(after, weights) > 1.5 * cost_of(before, weights) ||
        after[CODE] > 1.5 * before[CODE] + 2500)
        return -INFINITY;
    // The more a change moves between expenses, the further out the model may be.
    double moved = 0, penalty = 0;
    for (size_t i = 0; i < EXPENSE_COUNT; i++)
        moved += std::abs(after[i] - before[i]) * weights[i] / cost_of(before, weights);
    for (const Edit &edit : proposal.edits)
        if (auto known = blame.find({edit.step, edit.directive, edit.after}); known != blame.end())
            penalty += known->second;
    double luck = std::normal_distribution<>(0, 0.02 + 0.5 * std::min(moved, 0.3))(mutator.dice);
    return std::log(cost_of(before, drawn) / cost_of(after, drawn)) + luck - penalty;
}

Weights Proposer::draw_weights()
{
    Weights drawn = weights;
    for (double &weight : drawn)
        weight *= std::lognormal_distribution<>(0, 0.5)(mutator.dice);
    return drawn;
}

void Proposer::queue_fresh_guess(const Layout &layout)
{
    queue_differences(layout, guess_schedule(graph, mutator, draw_weights(), mutator.dice()));
}

// Most are single changes. Some let the model adapt the rest of the group to the change, and some
// are what the model would choose if its weights were wrong in some way.
std::optional<Proposal> Proposer::invent(const Layout &layout, const Group &group)
{
    const Weights drawn = draw_weights();
    const std::set<int> focus(group.members.begin(), group.members.end());
    const unsigned kind = layout.clocks == INNER_CLOCKS ? 9 : mutator.dice() % 10;
    const bool adapts = kind < 3, rethinks = kind == 3;
    std::optional<Proposal> best;
    double most = -INFINITY;
    for (int attempt = 0, found = 0; attempt < 100 && found < (rethinks ? 1
                                                               : adapts ? 4
                                                                        : 16);
         attempt++) {
        Schedule next = mutator.mutated(layout.schedule, layout.placement, group);
        std::optional<Proposal> proposal = proposal_for(layout, next);
        if (!proposal)
            continue;
        if (adapts || rethinks) {
            const Schedule base = adapts ? next : layout.schedule;
            mutator.climb(next, drawn, adapts ? 100 : 600, focus,
                          adapts ? &layout.schedule : nullptr, adapts ? 0 : 0.03);
            mutator.revert_idle(
                next, base, drawn,
                0.005 * cost_of(mutator.model.expenses(layout.placement, group), drawn));
            proposal = proposal_for(layout, next);
        }
        found++;
        if (double hope = proposal ? promise(layout, *proposal, drawn) : most; hope > most)
            most = hope, best = proposal;
    }
    return best;
}

std::optional<Proposal> Proposer::next(const Layout &layout, const Group &group, bool may_be_new)
{
    for (auto entry = waiting.begin(); entry != waiting.end();) {
        auto is_here = [&](const Edit &edit) {
            return std::count(group.members.begin(), group.members.end(),
                              graph.steps[edit.step].node);
        };
        if (std::none_of(entry->edits.begin(), entry->edits.end(), is_here)) {
            ++entry;
            continue;
        }
        std::optional<Proposal> proposal =
            proposal_for(layout, edited(layout.schedule, entry->edits));
        const bool is_suspect = entry->is_suspect;
        entry = waiting.erase(entry);
        if (proposal && promise(layout, *proposal, weights) > -0.5) {
            proposal->is_suspect = is_suspect;
            return proposal;
        }
    }
    std::optional<Proposal> proposal;
    for (int attempt = 0; may_be_new && !proposal && attempt < 3; attempt++)
        proposal = invent(layout, group);
    return proposal;
}

void Proposer::queue(const Proposal &proposal)
{
    tried.erase(key_of(proposal));
    waiting.push_front(proposal);
}

void Proposer::queue_differences(const Layout &layout, const Schedule &other, bool is_urgent)
{
    const Layout there(graph, other, layout.clocks);
    // Nodes belong together if either schedule computes them in one group.
    std::vector<int> parts(graph.nodes.size());
    std::iota(parts.begin(), parts.end(), 0);
    for (const Layout *side : {&layout, &there})
        for (const Group &group : side->groups)
            for (int node : group.members)
                if (layout.placement.locations[node] != INLINE ||
                    there.placement.locations[node] != INLINE)
                    std::replace(parts.begin(), parts.end(), int(parts[node]),
                                 int(parts[group.head]));
    std::map<int, Proposal> proposals;
    for (const Edit &edit : edits_between(layout.schedule, other))
        proposals[parts[graph.steps[edit.step].node]].edits.push_back(edit);
    for (const auto &[part, proposal] : proposals)
        waiting.insert(is_urgent ? waiting.begin() : waiting.end(), proposal);
}

void Proposer::queue_idioms(const Layout &layout, bool are_long_shots)
{
    auto queue_everywhere = [&](Directive directive, int value) {
        Schedule next = layout.schedule;
        for (size_t step = 0; step < next.size(); step++)
            next[step][directive] = value;
        const Placement placement(graph, next);
        for (size_t step = 0; step < next.size(); step++)
            next[step][directive] = placement.nests[step].own[directive];
        queue_differences(layout, next);
    };
    for (auto change : {slide_all, thicken_rows}) {
        Schedule next = layout.schedule;
        for (const Group &group : layout.groups)
            change(graph, next, layout.placement, graph.nodes[group.head].steps.back(), 2);
        queue_differences(layout, next);
    }
    queue_everywhere(WITH, 1);
    if (are_long_shots)
        for (auto [directive, value] :
             {std::pair<Directive, int>(ORDER, IN_ROWS), {ORDER, INTERLEAVED}, {PREFETCH, 2}})
            queue_everywhere(directive, value);
}

void Proposer::share(const Proposal &proposal)
{
    constexpr size_t most_waiting = 64;
    const int count = int(graph.steps.size());
    Proposal beside; // those in the same groups are tried together
    for (int distance = 1; distance < count && waiting.size() < most_waiting; distance++) {
        for (int shift : {distance, -distance}) {
            Proposal twin;
            for (const Edit &edit : proposal.edits)
                if (const int other = edit.step + shift;
                    other >= 0 && other < count && mutator.forms[other] == mutator.forms[edit.step])
                    twin.edits.push_back(
                        {edit.step + shift, edit.directive, edit.before, edit.after});
            auto is_elsewhere = [&](const Group &group) {
                return !std::count(group.members.begin(), group.members.end(),
                                   graph.steps[twin.edits[0].step].node);
            };
            if (twin.edits.size() != proposal.edits.size())
                continue;
            if (std::all_of(proposal.added.begin(), proposal.added.end(), is_elsewhere))
                waiting.push_back(twin);
            else
                beside.edits.insert(beside.edits.end(), twin.edits.begin(), twin.edits.end());
        }
    }
    if (!beside.edits.empty())
        waiting.push_back(beside);
}

void Proposer::mark_tried(const Proposal &proposal)
{
    tried.insert(key_of(proposal));
}

void Proposer::learn(const Proposal &proposal, double ratio)
{
    const double loss = std::clamp(std::log(ratio), -1.0, 0.5),
                 count = double(proposal.edits.size());
    for (const Edit &edit : proposal.edits) {
        if (loss > -0.02)
            blame[{edit.step, edit.directive, edit.after}] += (0.05 + loss) / count;
        else
            blame[{edit.step, edit.directive, edit.before}] -= loss / count;
    }
    // After a large gain, what lost before may now win.
    for (auto &[edit, amount] : blame)
        amount *= std::exp(2 * std::min(loss, 0.0));
}

void Proposer::learn_time(const Layout &layout, const Group &group, double seconds)
{
    calibration.add(group.head, mutator.model.expenses(layout.placement, group), seconds);
}

void Proposer::refit()
{
    weights = calibration.fit(usual_weights(graph));
}

} // namespace ccgym
