/* Added passes. A move adds one to the end of a function's list, or takes one out of it. */
#include "base/hash.h"
#include "base/text.h"
#include "kinds/order_menu.h"
#include "tuner/search/moves.h"

#include <fnmatch.h>

enum { INSTRUCTIONS }; /* as the kind notes it */
enum { STOP, LONGEST_LIST = 24 };

#define PASS(name, text) true,
#define SETTING(name, text) false,
#define RETIRED(name) false,
static const bool is_pass[] = {ORDER_MENU(PASS, PASS, SETTING, RETIRED)};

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

/* The same for all functions, and so worked out once. */
struct pass {
    struct move move;
    uint64_t family; /* settings that are values of one option rule each other out */
};

static struct pass *list_passes(const struct moves *moves, int32_t *count)
{
    struct pass *passes = NULL;
    const char *name;
    for (*count = 0; (name = moves->kind->choice_name("", (size_t)*count)); ++*count) {
        /* The shakes of one part differ only by a number, and are of one sort. */
        struct pass pass = {
            {.id = hash_text(0, name),
             .sort = hash_bytes(0, name,
                                text_starts(name, "shake") ? strcspn(name, "0123456789")
                                                           : strlen(name))}};
        pass.move.shows_if_idle = is_pass[*count];
        move_expect(moves, &pass.move, name);
        for (const char *const *family = NAMES("schedule-*", "misched-*", "split-@(for|by)-*",
                                               "lsr-*-indexed", "*-branches");
             *family; family++)
            pass.family =
                fnmatch(*family, name, FNM_EXTMATCH) ? pass.family : hash_text(0, *family);
        passes = mem_grow(passes, (size_t)*count, sizeof pass);
        passes[*count] = pass;
    }
    return passes;
}

static void propose_addition(struct moves *moves, const struct step *first, const struct step *stop,
                             const struct pass *pass, int32_t action)
{
    struct move move = pass->move;
    move.id ^= stop->keys[LEVEL_FUNCTION];
    move.slot = pass->family ? pass->family ^ stop->keys[LEVEL_FUNCTION] : 0;
    move.appends_at = stop;
    move_describe(&move, stop, action, false);
    move_hope(&move, first, action);
    move_add_rule(&move, stop->keys[LEVEL_ORDINAL], action);
    moves_finish_in(moves, &move, stop, stop->noted[INSTRUCTIONS]);
}

static void propose_removal(struct moves *moves, const struct step *const *list, size_t count,
                            size_t at)
{
    struct move move = {.id = list[at]->keys[LEVEL_ORDINAL] + (uint64_t)list[at]->advice};
    move_expect(moves, &move, PRIOR_TAKE_BACK);
    move.likely_odds = 1e4; /* which keeps it alone in its function */
    move_describe(&move, list[at], list[at]->advice, true);
    for (size_t i = at; i + 1 < count; i++)
        move_add_rule(&move, list[i]->keys[LEVEL_ORDINAL], list[i + 1]->advice);
    moves_finish_in(moves, &move, list[at], list[at]->noted[INSTRUCTIONS]);
}

static void propose(struct moves *moves)
{
    const struct snapshot *base = moves->base;
    int32_t pass_count;
    struct pass *passes = list_passes(moves, &pass_count);
    for (const struct function *function = base->functions;
         function < base->functions + base->function_count; function++) {
        const struct step *list[LONGEST_LIST] = {0};
        size_t count = function->is_emitted ? list_of(moves, function, list) : 0;
        for (size_t i = 0; i < count; i++)
            count = list[i] ? count : 0;
        for (size_t i = 0; i + 1 < count; i++)
            propose_removal(moves, list, count, i);
        for (int32_t action = 1; count && action < pass_count; action++)
            if (step_allows(list[count - 1], action))
                propose_addition(moves, list[0], list[count - 1], &passes[action], action);
    }
    free(passes);
}

const struct lever lever_order = {"llvm-order", propose};
