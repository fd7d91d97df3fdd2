#include "clients/halide/cost/mutation.hpp"

#include "clients/halide/schedule/limits.hpp"
#include "clients/halide/schedule/moves.hpp"

namespace ccgym
{
namespace
{

bool is_copy_of_input(const Graph &graph, const Node &node)
{
    const Step &step = graph.steps[node.steps[0]];
    auto is_plain = [](const Coordinate &at) {
        return at.slopes.size() == 1 && at.slopes[0].second == 1;
    };
    return node.is_input ||
           (node.is_pure && step.work.count == 0 && step.reads.size() == 1 &&
            !step.reads[0].has_edge &&
            std::all_of(step.reads[0].at.begin(), step.reads[0].at.end(), is_plain) &&
            is_copy_of_input(graph, graph.nodes[step.reads[0].producer]));
}

/// The size of the largest stage that differs, as a share of the group's largest.
double share_changed(const Graph &graph, const Schedule &before, const Schedule &after,
                     const Group &group)
{
    double largest = 1, changed = 0;
    for (int node : group.members) {
        for (int step : graph.nodes[node].steps) {
            largest = std::max(largest, graph.steps[step].points);
            changed = std::max(changed, before[step] != after[step] ? graph.steps[step].points : 0);
        }
    }
    return changed / largest;
}

std::vector<int> forms_in(const Graph &graph)
{
    auto form_of = [&](const Step &step) {
        const Node &node = graph.nodes[step.node];
        std::vector<int> counts;
        counts.reserve(step.reads.size());
        for (const Read &read : step.reads)
            counts.push_back(read.count);
        return std::tuple(step.update, step.pure_dims, step.work.count, counts, node.bytes,
                          node.wraps < 0);
    };
    std::map<decltype(form_of(Step())), int> numbers;
    std::vector<int> forms;
    forms.reserve(graph.steps.size());
    for (const Step &step : graph.steps)
        forms.push_back(numbers.try_emplace(form_of(step), int(numbers.size())).first->second);
    return forms;
}

} // namespace

Mutator::Mutator(const Graph &of, int limit, unsigned seed)
    : model(of), dice(seed), most_directives(limit), forms(forms_in(of)), graph(of)
{
}

bool Mutator::is_allowed(const Schedule &schedule, const Placement &placement) const
{
    const int vector_bytes = graph.target.natural_vector_size(UInt(8));
    const int most_vectors = vector_bytes > 32 || graph.target.arch != Target::X86 ? 32 : 16;
    for (size_t number = 0; number < schedule.size(); number++) {
        const Step &step = graph.steps[number];
        const Node &node = graph.nodes[step.node];
        const Nest &nest = placement.nests[number];
        const Location location = placement.locations[step.node];
        if (auto own = kept.find(int(number)); own != kept.end()) {
            if (own->second != schedule[number])
                return false;
            continue;
        }
        if (count_of(schedule[number]) > most_directives)
            return false;
        if (location == INLINE || !node.obstacle.empty())
            continue;
        auto is_reread = [&](int consumer) {
            // A copy pays only for what is read in vectors.
            const Step &reader = graph.steps[consumer];
            bool is_along_x = false;
            for (const Read &read : reader.reads)
                for (size_t dim = 0; read.producer == step.node && dim < read.at.size(); dim++)
                    for (auto [loop, slope] : read.at[dim].slopes)
                        is_along_x |= loop == placement.nests[consumer].x;
            return is_along_x && reader.points > 32 * step.points;
        };
        if (is_copy_of_input(graph, node) && !(node.wraps >= 0 && location == AT_VECTOR) &&
            (step.points < 4096 ||
             std::none_of(node.consumers.begin(), node.consumers.end(), is_reread)))
            return false;
        if (location == AT_VECTOR && nest.x >= 0 &&
            placement.nests[placement.paths[step.node].back().step].own[VECTORIZE] &&
            ((node.is_pure && !is_transposing_wrapper(graph, step.node)) ||
             schedule[number][UNROLL_X] || schedule[number][UNROLL_Y]))
            return false;
        // Halide does not reliably slide a Func by other steps than its consumer's.
        if (nest.own[STORE] &&
            (!placement.slides[step.node] || nest.y_phases > 1 ||
             placement.nests[placement.paths[step.node].back().step].height() % nest.height()))
            return false;
        // A small table that is said to slide can stop the others from doing so.
        if (nest.own[STORE] &&
            256 * step.points <
                points_in(graph.node_of(placement.paths[step.node].back().step).shape))
            return false;
        // Each row would be behind a test, and so could not stay in a register.
        if (nest.own[UNROLL_Y] && step.update >= 0 && location != AT_VECTOR &&
            !Margins(graph, placement).may_exceed(step.node, nest.y))
            return false;
        if (nest.own[UNROLL_R] > (step.pure_dims.size() < node.shape.size() ? 2 : 4) &&
            nest.own[UNROLL_R] < step.rvar_extents[0])
            return false;
        const int channels =
            nest.unrolled_channel < 0 ? 1 : node.shape[nest.unrolled_channel].extent;
        if (nest.lanes() > std::max(vector_bytes, 2 * node.lanes) ||
            (!nest.own[VECTORIZE] && nest.own[UNROLL_X]) ||
            nest.own[UNROLL_Y] > std::max(8, node.lanes) ||
            nest.width() * nest.height() * channels > 3 * most_vectors * node.lanes)
            return false;
    }
    return true;
}

void Mutator::relocate(Schedule &schedule, const Placement &placement, int node)
{
    static const std::vector<Place> places = {{INLINE},
                                              {INLINE},
                                              {AT_VECTOR},
                                              {AT_ROW},
                                              {AT_ROW, true},
                                              {AT_ROW, true},
                                              {AT_ROW, false, true},
                                              {AT_TILE},
                                              {AT_TILE, false, true},
                                              {AT_ROOT}};
    const Place place = any_of(places);
    Directives &own = schedule[graph.nodes[node].steps[0]];
    put(own, place);
    const std::vector<Site> &path = placement.paths[node];
    if (place.location == AT_ROOT && !path.empty() && dice() % 2)
        for (Directive directive : {TILE_X, TILE_Y, STRIP})
            own[directive] = schedule[path[0].step][directive];
    // A sum is completed in registers, and its wrapper is what is stored.
    if (const int sum = graph.nodes[node].wraps; graph.nodes[node].is_staging) {
        put(schedule[graph.nodes[sum].steps[0]],
            place.location == INLINE ? any_of(places) : Place{AT_VECTOR});
        fit_to_block(graph, schedule, sum);
    }
    if (place.location == AT_VECTOR)
        fit_to_block(graph, schedule, node);
    else if (place.location != INLINE && dice() % 3 == 0)
        pull_producers(graph, schedule, node);
}

/// One directive, for one stage or for all of its Func's or its group's.
void Mutator::adjust(Schedule &schedule, const Placement &placement, int step, const Group &group)
{
    static const std::vector<Directive> directives = {
        TILE_X,        TILE_X,          TILE_Y,   TILE_Y,   VECTORIZE, VECTORIZE,
        VECTOR_DIM,    UNROLL_X,        UNROLL_Y, UNROLL_R, PARALLEL,  CHANNEL_ORDER,
        CHANNEL_ORDER, REDUCTION_ORDER, STRIP,    PHASES,   PHASES};
    for (int attempt = 0; attempt < 8; attempt++) {
        const Directive directive = any_of(directives);
        auto rungs_of = [&](int each) {
            std::vector<int> rungs =
                ladder_for(graph, schedule, placement, {each, directive, ADD}).rungs;
            rungs.insert(rungs.begin(), 0);
            return rungs;
        };
        const std::vector<int> rungs = rungs_of(step);
        const int now = schedule[step][directive];
        ptrdiff_t next = std::lower_bound(rungs.begin(), rungs.end(), now) - rungs.begin() +
                         (dice() % 2 ? 1 : -1);
        const int value =
            now && dice() % 3 && next < ptrdiff_t(rungs.size()) ? rungs[next] : any_of(rungs);
        if (value == now)
            continue;
        std::vector<int> steps{step};
        if (dice() % 2)
            steps = graph.node_of(step).steps;
        for (size_t i = dice() % 5 ? group.members.size() : 0; i < group.members.size(); i++)
            for (int other : graph.nodes[group.members[i]].steps)
                if (schedule[other][directive] == now)
                    steps.push_back(other);
        for (int each : steps)
            if (const std::vector<int> own = rungs_of(each);
                std::count(own.begin(), own.end(), value))
                schedule[each][directive] = value;
        // Registers that one axis gives up, the other can take.
        if (directive == UNROLL_X || directive == UNROLL_Y) {
            const Directive other = directive == UNROLL_X ? UNROLL_Y : UNROLL_X;
            const Ladder ladder = ladder_for(graph, schedule, placement, {step, other, ADD});
            if (!ladder.rungs.empty() && dice() % 2)
                schedule[step][other] = any_of(ladder.rungs);
        }
        return;
    }
}

/// A new tile for the group, with its producers all sliding along it or all computed for it at
/// once.
void Mutator::restyle(Schedule &schedule, const Placement &placement, const Group &group)
{
    const int host = any_of(graph.nodes[group.head].steps);
    const bool slides = dice() % 2;
    for (Directive directive : {TILE_X, TILE_Y}) {
        const Ladder ladder = ladder_for(graph, schedule, placement, {host, directive, ADD});
        if (!ladder.rungs.empty())
            schedule[host][directive] =
                directive == TILE_X && dice() % 3 == 0 ? 0 : any_of(ladder.rungs);
    }
    schedule[host][STRIP] = schedule[host][TILE_X] != 0;
    for (size_t i = dice() % 3 ? 1 : group.members.size(); i < group.members.size(); i++) {
        const int node = group.members[i];
        if (placement.paths[node].size() <= 2 && !placement.paths[node].empty() &&
            placement.paths[node].back().step == host &&
            (placement.locations[node] == AT_ROW || placement.locations[node] == AT_TILE))
            put(schedule[graph.nodes[node].steps[0]], {slides ? AT_ROW : AT_TILE, slides});
    }
}

/// Takes in a root Func that the group reads, and perhaps gives up one that is further from the
/// root.
void Mutator::move_border(Schedule &schedule, const Placement &placement, const Group &group)
{
    std::vector<int> outside;
    Place usual{dice() % 2 ? AT_TILE : AT_ROW};
    for (int member : group.members) {
        Location location = placement.locations[member];
        usual.location = location == AT_ROW || location == AT_TILE ? location : usual.location;
        for (int step : graph.nodes[member].steps)
            for (auto [producer, count] : graph.steps[step].calls)
                if (placement.locations[producer] == AT_ROOT)
                    outside.push_back(producer);
    }
    if (outside.empty())
        return;
    const int taken = any_of(outside), step = graph.nodes[taken].steps[0];
    usual.slides = usual.location == AT_ROW;
    put(schedule[step], usual);
    std::vector<int> guests;
    for (int node = 0; node < taken; node++)
        if (placement.locations[node] != INLINE && !placement.paths[node].empty() &&
            placement.paths[node][0].step == step)
            guests.push_back(graph.nodes[node].steps[0]);
    if (guests.empty() || dice() % 2)
        return;
    Directives &heir = schedule[any_of(guests)];
    put(heir, {AT_ROOT});
    for (Directive directive : {TILE_X, TILE_Y, STRIP})
        heir[directive] = schedule[step][directive];
}

/// Strips of one height, and as many for each thread.
void Mutator::balance(Schedule &schedule, const Placement &placement, const Group &group)
{
    static const std::vector<int> counts = {1, 2, 3, 4, 6, 8};
    const int host = any_of(graph.nodes[group.head].steps), y = placement.nests[host].y;
    if (y < 0 || !placement.nests[host].is_root)
        return;
    const int strips = graph.machine.threads * any_of(counts);
    schedule[host][TILE_Y] = std::min(ceiling(graph.node_of(host).shape[y].extent, strips), 4096);
    schedule[host][STRIP] = schedule[host][TILE_X] != 0;
}

/// Repeats a change for the group's other stages of the same form, or for every so many of them.
void Mutator::spread(Schedule &schedule, const Schedule &before, const Group &group)
{
    std::vector<int> changed, shifts;
    std::vector<bool> is_here(schedule.size());
    for (int node : group.members) {
        for (int step : graph.nodes[node].steps) {
            is_here[step] = true;
            if (schedule[step] != before[step])
                changed.push_back(step);
        }
    }
    if (changed.empty())
        return;
    const int first = changed[0], count = int(schedule.size());
    for (int shift = -first; first + shift < count; shift++)
        if (std::all_of(changed.begin(), changed.end(), [&](int step) {
                const int twin = step + shift;
                return twin >= 0 && twin < count && is_here[twin] && forms[twin] == forms[step];
            }))
            shifts.push_back(shift);
    const int own = int(std::find(shifts.begin(), shifts.end(), 0) - shifts.begin());
    const int period = schedule[first][COMPUTE] == before[first][COMPUTE] ? 1
                       : schedule[first][COMPUTE] == AT_ROOT ? std::max(1, int(shifts.size()) - own)
                                                             : 1 + int(dice() % 3);
    const Schedule pattern = schedule;
    for (int i = own % period; i < int(shifts.size()); i += period)
        for (int step : changed)
            for (size_t directive = 0; directive < DIRECTIVE_COUNT; directive++)
                if (pattern[step][directive] != before[step][directive])
                    schedule[step + shifts[i]][directive] = pattern[step][directive];
}

Schedule Mutator::mutated(const Schedule &schedule, const Placement &placement, const Group &group)
{
    std::vector<int> steps;
    std::vector<double> to_move, to_adjust;
    for (int node : group.members) {
        for (int step : graph.nodes[node].steps) {
            const double odds =
                graph.nodes[node].obstacle.empty() ? std::sqrt(graph.steps[step].points) : 0;
            const bool is_inline = placement.locations[node] == INLINE;
            steps.push_back(step);
            to_move.push_back(1e-9 + odds * (graph.nodes[node].is_output ? 0 : is_inline ? 1 : 2));
            to_adjust.push_back(1e-9 + odds * (is_inline ? 0 : node == group.head ? 2 : 1));
        }
    }
    auto draw = [&](const std::vector<double> &odds) {
        return steps[std::discrete_distribution<size_t>(odds.begin(), odds.end())(dice)];
    };
    Schedule next = schedule;
    const unsigned roll = dice() % 22;
    if (roll < 7)
        relocate(next, placement, graph.steps[draw(to_move)].node);
    else if (roll < 17)
        adjust(next, placement, draw(to_adjust), group);
    else if (roll < 19)
        restyle(next, placement, group);
    else if (roll < 20)
        move_border(next, placement, group);
    else if (roll < 21)
        balance(next, placement, group);
    else
        thicken_rows(graph, next, placement, any_of(graph.nodes[group.head].steps),
                     std::array{1, 2, 2, 4}[dice() % 4]);
    if (roll < 17 && dice() % 2)
        spread(next, schedule, group);
    return next;
}

void Mutator::revert_idle(Schedule &schedule, const Schedule &base, const Weights &weights,
                          double allowance)
{
    double cost = model.cost(Placement(graph, schedule), weights);
    for (size_t step = schedule.size(); step-- > 0;) {
        for (int directive = -1; directive < DIRECTIVE_COUNT && schedule[step] != base[step];
             directive++) {
            Schedule next = schedule;
            if (directive < 0)
                next[step] = base[step];
            else if (std::exchange(next[step][directive], base[step][directive]) ==
                     base[step][directive])
                continue;
            const Placement placement(graph, next);
            const double simpler =
                is_allowed(next, placement) ? model.cost(placement, weights) : INFINITY;
            if (simpler <= cost + allowance)
                cost = simpler, schedule = next;
        }
    }
}

void Mutator::climb(Schedule &schedule, const Weights &weights, int tries,
                    const std::set<int> &focus, const Schedule *origin, double temperature)
{
    std::vector<std::pair<size_t, size_t>> fixed;
    for (size_t step = 0; origin && step < schedule.size(); step++)
        for (size_t i = 0; i < DIRECTIVE_COUNT; i++)
            if (schedule[step][i] != (*origin)[step][i])
                fixed.emplace_back(step, i);
    Schedule now = schedule;
    Placement placement(graph, now);
    double cost = model.cost(placement, weights), least = cost;
    for (int done = 0; done < tries;) {
        const std::vector<Group> groups = groups_of(graph, placement);
        std::vector<double> costs, odds;
        for (const Group &group : groups) {
            bool is_wanted =
                focus.empty() || std::any_of(group.members.begin(), group.members.end(),
                                             [&](int node) { return focus.count(node); });
            costs.push_back(cost_of(model.expenses(placement, group), weights));
            odds.push_back(is_wanted ? std::pow(costs.back(), 0.7) * std::cbrt(group.members.size())
                                     : 1e-9);
        }
        std::discrete_distribution<size_t> draw(odds.begin(), odds.end());
        while (done++ < tries) {
            const size_t chosen = draw(dice);
            Schedule next = mutated(now, placement, groups[chosen]);
            auto is_moved = [&](auto at) {
                return next[at.first][at.second] != now[at.first][at.second];
            };
            if (next == now || std::any_of(fixed.begin(), fixed.end(), is_moved))
                continue;
            Placement there(graph, next);
            if (!is_allowed(next, there))
                continue;
            const double loss = model.cost(there, weights) - cost,
                         heat = temperature * (1 - double(done) / tries);
            if (loss == 0 ||
                loss > costs[chosen] * share_changed(graph, now, next, groups[chosen]) *
                           (-heat * std::log(std::generate_canonical<double, 32>(dice)) - 0.001))
                continue;
            now = std::move(next);
            placement = std::move(there);
            if ((cost += loss) < least)
                least = cost, schedule = now;
            break;
        }
    }
}

} // namespace ccgym
