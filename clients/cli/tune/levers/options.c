/* Options. A move gives one of them another value. */
#include "base/hash.h"
#include "clients/cli/tune/moves.h"

static void propose(struct moves *moves)
{
    const struct snapshot *base = moves->base;
    for (const struct step *step = base->steps; step < base->steps + base->step_count; step++) {
        for (int32_t value = 0;
             step->kind == moves->kind && moves->kind->choice_name(step->subject, (size_t)value);
             value++) {
            if (value == step->advice)
                continue;
            struct move move = {.id = step->keys[LEVEL_FUNCTION] + (uint64_t)value,
                                .reads = NONE,
                                .is_wholesale = true};
            move_add_rule(&move, step->keys[LEVEL_FUNCTION], value);
            move_touch(moves, &move, step->function);
            moves_finish(moves, &move, move_spread(moves, &move));
        }
    }
}

const struct lever lever_options = {"options", propose, .comes_first = true};
