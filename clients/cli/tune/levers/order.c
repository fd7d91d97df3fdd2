/* Added passes. A move adds one to the end of a function's list, or takes one out of it. */
#include "base/hash.h"
#include "clients/cli/tune/moves.h"

enum { INSTRUCTIONS }; /* as the kind notes it */
enum { STOP, LONGEST_LIST = 24 };

static const struct expectation expectations[] = {
    {"keep-frame-pointer", 10},
    {"", 0.3},
};

/* The steps of the last unit that asks about the function, first to last. */
static size_t list_of(const struct moves *moves, const struct function *function,
                      const struct step **list)
{
    const struct step *steps = moves->base->steps;
    size_t count = 0;
    for (uint32_t i = function->first_from; i != NONE; i = steps[i].next_from) {
        const struct step *step = &steps[i];
        if (step->kind != moves->kind)
            continue;
        if (!count && (step->ordinal > LONGEST_LIST || step->advice != STOP))
            return 0;
        count = count ? count : step->ordinal;
        if (step->ordinal > count)
            return 0;
        list[step->ordinal - 1] = step;
        if (step->ordinal == 1)
            return count;
    }
    return 0;
}

static void propose_additions(struct moves *moves, const struct step *stop, bool follows_change)
{
    const char *name;
    for (int32_t pass = 1; (name = moves->kind->choice_name("", (size_t)pass)); pass++) {
        if (!step_allows(stop, pass))
            continue;
        struct move move = {.id = hash_text(stop->keys[LEVEL_FUNCTION], name),
                            .sort = hash_text(follows_change, name),
                            .likely_gain = expectation_for(expectations, name)};
        move_add_rule(&move, stop->keys[LEVEL_ORDINAL], pass);
        moves_finish_in(moves, &move, stop, stop->noted[INSTRUCTIONS]);
    }
}

static void propose_removal(struct moves *moves, const struct step *const *list, size_t count,
                            size_t at)
{
    struct move move = {.id = list[at]->keys[LEVEL_ORDINAL] + (uint64_t)list[at]->advice,
                        .likely_gain = 0.2};
    for (size_t i = at; i + 1 < count; i++)
        move_add_rule(&move, list[i]->keys[LEVEL_ORDINAL], list[i + 1]->advice);
    moves_finish_in(moves, &move, list[at], list[at]->noted[INSTRUCTIONS]);
}

static void propose(struct moves *moves)
{
    const struct snapshot *base = moves->base;
    for (const struct function *function = base->functions;
         function < base->functions + base->function_count; function++) {
        const struct step *list[LONGEST_LIST] = {0};
        size_t count = function->is_emitted ? list_of(moves, function, list) : 0;
        bool has_changed = false;
        for (size_t i = 0; i < count; i++)
            count = list[i] ? count : 0;
        for (size_t i = 0; i + 1 < count; i++) {
            has_changed |= !list[i]->was_idle;
            if (count > 2)
                propose_removal(moves, list, count, i);
        }
        if (count)
            propose_additions(moves, list[count - 1], has_changed);
    }
}

const struct lever lever_order = {"llvm-order", propose};
