/* Gates. A move skips a pass in one function, or runs it again: each time, or just once. */
#include "base/hash.h"
#include "tuner/search/moves.h"

enum { INSTRUCTIONS }; /* as the kind notes it */
enum { MOST_SINGLE_RUNS = 12, LAST_TELLING_RUN = 4, ALL_RUNS = 0, IN_LINK_TOO = 5 };

static bool is_same_pass(const struct step *one, const struct step *other)
{
    return one->kind == other->kind && one->subject == other->subject && one->unit == other->unit;
}

static bool matters(const struct step *step)
{
    return !step->advice || !step->was_idle;
}

static void finish(struct moves *moves, struct move *move, const struct step *step,
                   const struct step *first, unsigned run)
{
    const unsigned traits[] = {(unsigned)step->advice, run, step->unit < moves->base->early_units};
    move->sort = hash_bytes(hash_text(0, step->subject), traits, sizeof traits);
    move->is_wholesale = !*step->context;
    move->slot = step->keys[LEVEL_FUNCTION];
    move_expect(moves, move, step->advice ? step->subject : PRIOR_TAKE_BACK);
    if (step->advice)
        move_hope(move, first, 0);
    move->likely_gain *= run == IN_LINK_TOO ? 2 : run == ALL_RUNS ? 1 : 0.5;
    moves_finish_in(moves, move, step, step->noted[INSTRUCTIONS]);
}

/* The link would do what a compile has skipped, wherever the function's code has ended up. */
static void propose_in_link_too(struct moves *moves, const struct step *step,
                                const struct step *first)
{
    const struct snapshot *base = moves->base;
    struct move move = {.id = step->keys[LEVEL_FUNCTION] + IN_LINK_TOO};
    move_add_rule(&move, step->keys[LEVEL_FUNCTION], 0);
    move_touch(moves, &move, step->function);
    move_spread(moves, &move);
    for (uint32_t i = 0; i < move.footprint_count; i++) {
        uint64_t key =
            advice_named_key(step->kind, step->subject, base->functions[move.footprint[i]].name, 0);
        move_add_rule(&move, step_key_in_unit(key, base->early_units), 0);
    }
    finish(moves, &move, step, first, IN_LINK_TOO);
}

/* A function's steps are chained from its last, so `last` is the pass's last run. */
static void propose_for_pass(struct moves *moves, const struct step *last)
{
    const struct step *steps = moves->base->steps;
    const struct step *first = last;
    uint32_t count = 0, skipped = 0;
    for (uint32_t i = (uint32_t)(last - steps); i != NONE; i = steps[i].next_from) {
        count += is_same_pass(&steps[i], last) && matters(&steps[i]);
        skipped += is_same_pass(&steps[i], last) && !steps[i].advice;
        first = is_same_pass(&steps[i], last) ? &steps[i] : first;
    }
    if (skipped == count) {
        struct move all = {.id = last->keys[LEVEL_FUNCTION] + 1};
        for (uint32_t i = (uint32_t)(last - steps); i != NONE; i = steps[i].next_from)
            if (is_same_pass(&steps[i], last))
                move_add_rule(
                    &all,
                    steps[i].keys[steps[i].level == LEVEL_ORDINAL ? LEVEL_ORDINAL : LEVEL_FUNCTION],
                    1);
        move_describe(&all, first, 0, true);
        finish(moves, &all, last, first, ALL_RUNS);
    }
    if (count > skipped + 1 || (count == 1 && !skipped)) {
        struct move all = {.id = last->keys[LEVEL_FUNCTION]};
        struct step running = *last;
        running.advice = 1;
        move_add_rule(&all, last->keys[LEVEL_FUNCTION], 0);
        move_describe(&all, first, 0, false);
        finish(moves, &all, &running, first, ALL_RUNS);
        if (last->unit < moves->base->early_units)
            propose_in_link_too(moves, &running, first);
    }
    for (uint32_t i = (uint32_t)(last - steps), run = 0;
         count > 1 && run < MOST_SINGLE_RUNS && i != NONE; i = steps[i].next_from) {
        const struct step *step = &steps[i];
        if (!is_same_pass(step, last) || !matters(step))
            continue;
        struct move one = {.id = step->keys[LEVEL_ORDINAL] + (uint64_t)step->advice};
        move_add_rule(&one, step->keys[LEVEL_ORDINAL], !step->advice);
        run++;
        finish(moves, &one, step, first,
               step->ordinal < LAST_TELLING_RUN ? step->ordinal : LAST_TELLING_RUN);
    }
}

static void propose(struct moves *moves)
{
    const struct snapshot *base = moves->base;
    for (uint32_t i = base->step_count; i-- > 0;) {
        const struct step *step = &base->steps[i];
        if (step->kind == moves->kind && matters(step) &&
            moves_is_new(moves, step->keys[LEVEL_FUNCTION]))
            propose_for_pass(moves, step);
    }
}

const struct lever lever_gate = {"llvm-gate", propose};
