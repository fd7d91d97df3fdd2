#include "tuner/search/moves.h"

#include "base/hash.h"
#include "base/text.h"

#include <math.h>

/* clang-format off */
#define LEVERS(ROW) \
    ROW(lever_inline) \
    ROW(lever_gate) \
    ROW(lever_order) \
    ROW(lever_options) \
    ROW(lever_gcc_gate)
/* clang-format on */

#define DECLARE(name) extern const struct lever name;
#define POINT_AT(name) &(name),
LEVERS(DECLARE)
const struct lever *const levers[] = {LEVERS(POINT_AT) NULL};

bool levers_have(const struct lever *const *chosen, const struct lever *lever)
{
    while (*chosen && *chosen != lever)
        chosen++;
    return *chosen;
}

bool moves_is_new(struct moves *moves, uint64_t id)
{
    return !(*map_at(&moves->seen, id))++;
}

bool move_add_rule(struct move *move, uint64_t key, int32_t advice)
{
    for (size_t i = 0; i < move->rule_count; i++)
        if (move->rules[i].key == key)
            return false;
    MEM_PUSH(move->rules, move->rule_count) = (struct map_slot){key, (uint64_t)advice};
    return true;
}

void move_touch(struct moves *moves, struct move *move, uint32_t function)
{
    if (moves->marks[function] == moves->mark)
        return;
    moves->marks[function] = moves->mark;
    MEM_PUSH(move->footprint, move->footprint_count) = function;
}

bool move_spread(struct moves *moves, struct move *move)
{
    const struct snapshot *base = moves->base;
    bool matters = false;
    for (size_t at = 0; at < move->footprint_count; at++) {
        const struct function *function = &base->functions[move->footprint[at]];
        matters |= function->is_emitted || !*function->name;
        for (uint32_t i = 0; (!*function->name || function->is_unit) && i < base->function_count;
             i++)
            if (!function->is_unit || base->functions[i].origin == function->origin)
                move_touch(moves, move, i);
        for (uint32_t i = function->first_to; i != NONE; i = base->steps[i].next_to)
            if (base->steps[i].advice)
                move_touch(moves, move, base->steps[i].function);
    }
    return matters;
}

static void finish(struct moves *moves, struct move *move, bool is_kept)
{
    moves->mark++;
    for (uint32_t i = 0; moves->spared && is_kept && i < move->footprint_count; i++)
        is_kept =
            !map_find(moves->spared, stem_hash(moves->base->functions[move->footprint[i]].name));
    if (!is_kept || (move->rule_count && map_get(&moves->fixed, move->rules->key))) {
        free(move->rules);
        free(move->footprint);
        return;
    }
    move->sort = hash_text(move->sort, moves->kind->name);
    MEM_PUSH(moves->items, moves->count) = *move;
}

/* Only a move about one step of one function can be late. */
void moves_finish(struct moves *moves, struct move *move, bool is_kept)
{
    move->phase = move->phase == PHASE_LATE ? PHASE_MIDDLE : move->phase;
    finish(moves, move, is_kept);
}

float move_scale_of(float instructions)
{
    return powf(instructions / 100, 0.7F);
}

enum phase moves_phase_of(const struct moves *moves, const struct step *step)
{
    return step->unit < moves->base->early_units ? PHASE_EARLY
           : step->is_late                       ? PHASE_LATE
                                                 : PHASE_MIDDLE;
}

void moves_finish_in(struct moves *moves, struct move *move, const struct step *step,
                     int32_t instructions)
{
    move->reads = NONE;
    move->phase = moves_phase_of(moves, step);
    move->scale = move_scale_of((float)instructions + 1);
    move_touch(moves, move, step->function);
    finish(moves, move,
           step->is_late ? moves->base->functions[step->function].is_emitted
                         : move_spread(moves, move));
}

void move_expect(const struct moves *moves, struct move *move, const char *name)
{
    const struct prior *row = &(const struct prior){"", 1, 0.2};
    for (const struct priors *table = moves->objective->priors; table && table->kind; table++)
        row = !strcmp(table->kind, moves->kind->name) ? table->rows : row;
    while (*row->name && !text_starts(name, row->name))
        row++;
    move->likely_gain = row->gain;
    move->likely_odds = row->odds;
}

/* The prior keeps a say, so that a model rules nothing out. */
void move_hope(struct move *move, const struct step *first, int32_t choice)
{
    const double trust = 0.85;
    double hope = step_hope(first, choice);
    if (hope >= 0 && move->likely_gain > 0)
        move->favour = (float)(trust * hope / move->likely_gain + 1 - trust);
}

void move_describe(struct move *move, const struct step *about, int32_t choice, bool takes_back)
{
    move->is_broad = true;
    move->about = about;
    move->choice = choice;
    move->takes_back = takes_back;
}

/* A key is fixed if all of its steps are. */
static void find_fixed(struct moves *moves)
{
    const struct snapshot *base = moves->base;
    for (int is_fixed = 1; is_fixed >= 0 && (is_fixed || moves->fixed.count); is_fixed--)
        for (const struct step *step = base->steps; step < base->steps + base->step_count; step++)
            for (int level = 0;
                 step->is_fixed == is_fixed && level < ADVICE_LEVELS && step->keys[level]; level++)
                if (is_fixed || map_find(&moves->fixed, step->keys[level]))
                    *map_at(&moves->fixed, step->keys[level]) = (uint64_t)is_fixed;
}

struct moves *moves_for(struct snapshot *base, const struct lever *const *chosen,
                        const struct objective *objective, const struct map *spared)
{
    struct moves *moves = mem_alloc(sizeof *moves);
    *moves = (struct moves){1,         snapshot_hold(base),
                            objective, .marks = mem_alloc(base->function_count * sizeof(uint32_t)),
                            .mark = 1, .spared = spared};
    find_fixed(moves);
    for (; *chosen; chosen++) {
        moves->kind = kind_named((*chosen)->kind);
        (*chosen)->propose(moves);
    }
    map_free(&moves->seen);
    map_free(&moves->fixed);
    free(moves->marks);
    return moves;
}

void moves_release(struct moves *moves)
{
    if (!moves || --moves->users)
        return;
    for (size_t i = 0; i < moves->count; i++) {
        free(moves->items[i].rules);
        free(moves->items[i].footprint);
    }
    snapshot_release(moves->base);
    free(moves->items);
    free(moves);
}
