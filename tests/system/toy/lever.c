/* The lever of toy-unroll. A move gives one question its other answer. */
#include "tuner/search/moves.h"

static void propose(struct moves *moves)
{
    for (uint32_t i = 0; i < moves->base->step_count; i++) {
        const struct step *step = &moves->base->steps[i];
        if (step->kind != moves->kind)
            continue;
        struct move move = {.id = step->keys[LEVEL_FUNCTION] + (uint64_t)step->advice,
                            .reads = NONE};
        move_expect(moves, &move, step->subject);
        move_add_rule(&move, step->keys[LEVEL_FUNCTION], !step->advice);
        move_touch(moves, &move, step->function);
        moves_finish(moves, &move, move_spread(moves, &move));
    }
}

const struct lever lever_toy = {"toy-unroll", propose};
