/* gcc's gates. A move skips a pass in one function, or runs it again. */
#include "base/hash.h"
#include "tuner/search/moves.h"

static const struct expectation expectations[] = {
    {"tree-loop", 4.4, 0.27},
    {"tree-tailc", 3.3, 0.69},
    {"rtl-loop2_invariant", 2, 0.16},
    {"tree-sccp", 1.9, 0.05},
    {"tree-ivopts", 1.7, 0.23},
    {"tree-pre", 0.95, 0.2},
    {"tree-ldist", 0.92, 0.04},
    {"rtl-hoist", 0.73, 0.12},
    {"rtl-bbro", 0.67, 0.35},
    {"tree-ch2", 0.6, 0.11},
    {"tree-slsr", 0.54, 0.03},
    {"tree-uncprop1", 0.45, 0.13},
    {"rtl-sched2", 0.35, 0.11},
    {"tree-reassoc2", 0.32, 0.05},
    {"tree-dom3", 0.32, 0.08},
    {"tree-threadfull2", 0.31, 0.04},
    {"tree-ifcombine", 0.26, 0.05},
    {"tree-lim4", 0.24, 0.02},
    {"rtl-fwprop1", 0.22, 0.07},
    {"tree-vrp1", 0.21, 0.08},
    {"tree-dom2", 0.18, 0.04},
    {"rtl-stv2", 0.16, 0.02},
    {"rtl-cse2", 0.16, 0.1},
    {"tree-thread1", 0.16, 0.03},
    {"tree-sink2", 0.14, 0.05},
    {"tree-ivcanon", 0.13, 0.02},
    {"rtl-cse1", 0.12, 0.04},
    {"tree-threadfull1", 0.12, 0.06},
    {"tree-vrp2", 0.12, 0.02},
    {"tree-mergephi2", 0.11, 0.02},
    {"rtl-postreload", 0.11, 0.17},
    {"tree-forwprop3", 0.1, 0.02},
    {"tree-forwprop4", 0.09, 0.04},
    {"rtl-fwprop2", 0.08, 0.05},
    {"tree-thread2", 0.07, 0.02},
    {"tree-cddce3", 0.07, 0.03},
    {"tree-sink1", 0.07, 0.03},
    {"tree-fre3", 0.05, 0.04},
    {"rtl-subreg1", 0.04, 0.03},
    {"rtl-cprop_hardreg", 0.02, 0.29},
    {"", 0.02, 0.03},
};

static void propose(struct moves *moves)
{
    const struct snapshot *base = moves->base;
    for (const struct step *step = base->steps; step < base->steps + base->step_count; step++) {
        if (step->kind != moves->kind)
            continue;
        struct move move = {.id = step->keys[LEVEL_FUNCTION] + (uint64_t)step->advice,
                            .sort = hash_text((uint64_t)step->advice, step->subject)};
        move_add_rule(&move, step->keys[LEVEL_FUNCTION], !step->advice);
        move_expect(&move, step->advice ? expectations : &(struct expectation){"", 0.1, 1},
                    step->subject);
        move_describe(&move, step, 0, !step->advice);
        if (step->advice)
            move_hope(&move, step, 0);
        moves_finish_in(
            moves, &move, step,
            (int32_t)(base->functions[step->function].weight.code / BYTES_PER_INSTRUCTION));
    }
}

const struct lever lever_gcc_gate = {"gcc-gate", propose};
