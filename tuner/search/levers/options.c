/* Options. A move gives one of them another value: in one unit, or in all that come before a link
 * where the trial cannot tell their functions apart. */
#include "base/hash.h"
#include "base/text.h"
#include "tuner/search/moves.h"

enum { OPTION, VALUES }; /* as the kind notes them */

static bool is_joint(const struct snapshot *base, const struct step *step)
{
    return step->unit < base->early_units && !base->functions[step->function].is_unit;
}

static void propose_value(struct moves *moves, const struct step *step, int32_t value)
{
    const struct snapshot *base = moves->base;
    uint64_t sort = hash_text((uint64_t)value, step->subject);
    struct move move = {.id = is_joint(base, step) ? sort
                                                   : step->keys[LEVEL_FUNCTION] + (uint64_t)value,
                        .sort = sort,
                        .reads = NONE,
                        .phase = moves_phase_of(moves, step),
                        .is_wholesale = text_starts(step->subject, "link-")};
    move_add_rule(&move, step->keys[LEVEL_FUNCTION], value);
    for (uint32_t i = base->functions[step->function].first_from; is_joint(base, step) && i != NONE;
         i = base->steps[i].next_from)
        if (base->steps[i].subject == step->subject && is_joint(base, &base->steps[i]))
            move_add_rule(&move, base->steps[i].keys[LEVEL_FUNCTION], value);
    if (!value || !step->advice)
        move_describe(&move, step, value ? value : step->advice, !value);
    move_touch(moves, &move, step->function);
    bool matters = move_spread(moves, &move);
    move_expect(moves, &move, value ? step->subject : PRIOR_TAKE_BACK);
    if ((move.is_sweeping = !move.is_wholesale)) {
        move.scale = 0.01F;
        for (uint32_t i = 0; i < move.footprint_count; i++)
            move.scale += move_scale_of(function_instructions(&base->functions[move.footprint[i]]));
    }
    moves_finish(moves, &move, matters);
}

static void propose(struct moves *moves)
{
    const struct snapshot *base = moves->base;
    for (const struct step *step = base->steps; step < base->steps + base->step_count; step++) {
        if (step->kind != moves->kind ||
            (is_joint(base, step) && !moves_is_new(moves, hash_text(0, step->subject))))
            continue;
        for (int32_t value = 0; value < step->noted[VALUES]; value++)
            if (value != step->advice)
                propose_value(moves, step, value);
    }
}

const struct lever lever_options = {"options", propose, .comes_first = true};
