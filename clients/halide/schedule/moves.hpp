// The actions that change a schedule.
#pragma once

#include "clients/halide/schedule/schedule.hpp"
#include "clients/halide/support/project.hpp"

namespace ccgym
{

enum Verb { ADD = HALIDE_ADD, REMOVE, INCREASE, DECREASE, VERB_COUNT };

/// After the directives come the larger moves, which change several at once.
enum LargeMove { PRODUCERS = DIRECTIVE_COUNT, ALL_VECTORS, REGISTER_TILE };

struct Move {
    int step, directive;
    Verb verb;
};

/// The values that a parameter can take, in order, and the one that ADD gives it.
struct Ladder {
    std::vector<int> rungs;
    int usual = 0;
};

Ladder ladder_for(const Graph &graph, const Schedule &schedule, const Placement &placement,
                  Move move);

/// Nothing if the move is illegal or changes nothing. `placement` is that of `schedule`.
std::optional<Schedule> moved(const Graph &graph, const Schedule &schedule,
                              const Placement &placement, Move move, int most_directives);

} // namespace ccgym
