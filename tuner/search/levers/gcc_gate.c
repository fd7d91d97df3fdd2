/* gcc's gates. A move skips a pass in one function, or runs it again. */
#include "base/hash.h"
#include "tuner/search/moves.h"

static void propose(struct moves *moves)
{
    const struct snapshot *base = moves->base;
    for (const struct step *step = base->steps; step < base->steps + base->step_count; step++) {
        if (step->kind != moves->kind)
            continue;
        struct move move = {.id = step->keys[LEVEL_FUNCTION] + (uint64_t)step->advice,
                            .sort = hash_text((uint64_t)step->advice, step->subject)};
        move_add_rule(&move, step->keys[LEVEL_FUNCTION], !step->advice);
        move_expect(moves, &move, step->advice ? step->subject : PRIOR_TAKE_BACK);
        move_describe(&move, step, 0, !step->advice);
        if (step->advice)
            move_hope(&move, step, 0);
        moves_finish_in(moves, &move, step,
                        (int32_t)function_instructions(&base->functions[step->function]));
    }
}

const struct lever lever_gcc_gate = {"gcc-gate", propose};
