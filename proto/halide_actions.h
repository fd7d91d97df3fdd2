/* The actions of the halide kind, for its autoscheduler, its policies and, by way of `ccgym doctor
 * --choices halide`, Python. docs/environments.md describes them. */
#pragma once

#include <stddef.h>

enum { HALIDE_STOP, HALIDE_UNDO, HALIDE_BACK_TO_BEST, HALIDE_FIRST_MOVE };
enum { HALIDE_ADD, HALIDE_REMOVE, HALIDE_INCREASE, HALIDE_DECREASE, HALIDE_VERBS };
#define HALIDE_VERB_NAMES "add", "remove", "increase", "decrease"

/* What a move changes, its name, and for each verb how promising it is before anything is known. */
#define HALIDE_DIRECTIVES(ROW)                                                                     \
    ROW(COMPUTE, "compute", 3, 3, 2, 2)                                                            \
    ROW(STORE, "store", 1, 0.3, 0, 0)                                                              \
    ROW(TILE_X, "tile_x", 3, 1, 2, 2)                                                              \
    ROW(TILE_Y, "tile_y", 1, 0.3, 2, 2)                                                            \
    ROW(VECTORIZE, "vectorize", 3, 0.2, 0.7, 0.7)                                                  \
    ROW(VECTOR_DIM, "vector_dim", 0.3, 0.5, 0.3, 0.3)                                              \
    ROW(UNROLL_X, "unroll_x", 0.7, 0.5, 1, 0.7)                                                    \
    ROW(UNROLL_Y, "unroll_y", 1, 0.5, 1.5, 1)                                                      \
    ROW(UNROLL_R, "unroll_r", 1, 0.3, 1, 0.3)                                                      \
    ROW(PARALLEL, "parallel", 5, 0.1, 0, 0)                                                        \
    ROW(CHANNEL_ORDER, "channel_order", 1.5, 1.5, 2, 1)                                            \
    ROW(REDUCTION_ORDER, "reduction_order", 0.7, 0.7, 0.5, 0.5)                                    \
    ROW(PRODUCERS, "producers", 6, 0.5, 3, 8)                                                      \
    ROW(ALL_VECTORS, "all_vectors", 0, 0, 1.5, 1.5)                                                \
    ROW(REGISTER_TILE, "register_tile", 2, 0.3, 1, 1)                                              \
    ROW(SLICE, "slice", 1, 0.5, 0, 0)                                                              \
    ROW(STRIP, "strip", 1, 0.3, 1, 1)                                                              \
    ROW(PHASES, "phases", 3, 0.3, 1, 1)

/* Every stage's basic moves come first. The rest, of --more-actions, are a second block. */
enum { HALIDE_BASIC_MOVES = 15, HALIDE_ALL_MOVES = 18 };

struct halide_move {
    size_t stage, directive, verb;
};

static inline size_t halide_action_count(size_t rows, size_t moves)
{
    return HALIDE_FIRST_MOVE + rows * moves * HALIDE_VERBS;
}

/* For an action from the first move on, where an observation has that many rows. */
static inline struct halide_move halide_move_of(size_t action, size_t rows)
{
    size_t index = (action - HALIDE_FIRST_MOVE) / HALIDE_VERBS, basic = rows * HALIDE_BASIC_MOVES,
           more = HALIDE_ALL_MOVES - HALIDE_BASIC_MOVES;
    struct halide_move move = {index < basic ? index / HALIDE_BASIC_MOVES : (index - basic) / more,
                               index < basic ? index % HALIDE_BASIC_MOVES
                                             : HALIDE_BASIC_MOVES + (index - basic) % more,
                               (action - HALIDE_FIRST_MOVE) % HALIDE_VERBS};
    return move;
}
