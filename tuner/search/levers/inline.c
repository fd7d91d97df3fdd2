/* Inlining. A move flips some of the calls to one function. */
#include "base/hash.h"
#include "tuner/search/moves.h"

#define MANY UINT64_MAX

enum { COST, USERS, IS_EXTERNAL }; /* as the kind notes them */

enum scope {
    SCOPE_CALLEE, /* every call to one function */
    SCOPE_CALLER, /* those from one other function */
    /* By names, one call. By features, every call that looks the same, to whichever function. */
    SCOPE_ALIKE,
};

struct proposer {
    struct moves *moves;
    const struct snapshot *base;
    /* From a key to the last call that has it, plus 1, and from a call to the one before. */
    struct map last;
    uint32_t (*before)[ADVICE_LEVELS];
    /* From a key to whose it is alone, plus 1, or MANY. */
    struct map callee_of, pair_of;
};

struct flip {
    struct move move;
    enum scope scope;
    bool inlines;
    uint32_t call_count;
};

#define EACH_WITH_KEY(proposer, key, i)                                                            \
    for (uint32_t i = (uint32_t)(map_get(&(proposer)->last, key) - 1); (i) != NONE;                \
         (i) = (proposer)->before[i][advice_level_of(key)])

static void claim(struct map *owners, uint64_t key, uint64_t owner)
{
    uint64_t *slot = map_at(owners, key);
    *slot = !*slot || *slot == owner ? owner : MANY;
}

static void index_keys(struct proposer *proposer)
{
    for (uint32_t i = 0; i < proposer->base->step_count; i++) {
        const struct step *call = &proposer->base->steps[i];
        for (int level = 0; call->callee != NONE && level < ADVICE_LEVELS && call->keys[level];
             level++) {
            uint64_t *last = map_at(&proposer->last, call->keys[level]);
            proposer->before[i][level] = (uint32_t)(*last - 1);
            *last = i + 1;
            claim(&proposer->callee_of, call->keys[level], call->callee + 1ULL);
            claim(&proposer->pair_of, call->keys[level],
                  ((uint64_t)call->function << 32 | call->callee) + 1);
        }
    }
}

/* The lowest level that singles the call out, as low ones survive more changes around them. */
static int level_for(const struct proposer *proposer, const struct step *call, enum scope scope)
{
    int least = call->level > 0 ? call->level : 0;
    int top = call->by_name ? LEVEL_ORDINAL : ADVICE_LEVELS - 1;
    if (scope == SCOPE_ALIKE)
        return call->by_name ? top : least;
    const struct map *owners = scope == SCOPE_CALLEE ? &proposer->callee_of : &proposer->pair_of;
    for (int level = least; level <= top; level++)
        if (map_get(owners, call->keys[level]) != MANY)
            return level;
    /* The highest level has the callee's users, which each inlining changes. */
    return scope == SCOPE_CALLEE && least < top ? top - 1 : top;
}

static void add_call(struct proposer *proposer, struct flip *flip, const struct step *call)
{
    int level = level_for(proposer, call, flip->scope);
    if (!move_add_rule(&flip->move, call->keys[level], flip->inlines))
        return;
    EACH_WITH_KEY (proposer, call->keys[level], i) {
        const struct step *reached = &proposer->base->steps[i];
        if (reached->advice != flip->inlines && reached->level <= level) {
            move_touch(proposer->moves, &flip->move, reached->function);
            flip->call_count++;
        }
    }
}

/* A callee's own copy may vanish once all its calls are inlined, and appears once one is not. */
static void touch_callees(struct proposer *proposer, struct flip *flip)
{
    for (size_t k = 0; k < flip->move.rule_count; k++) {
        EACH_WITH_KEY (proposer, flip->move.rules[k].key, i) {
            const struct step *call = &proposer->base->steps[i];
            bool is_emitted = proposer->base->functions[call->callee].is_emitted;
            bool has_all =
                flip->scope == SCOPE_CALLEE || (flip->scope == SCOPE_ALIKE && !call->by_name);
            if (call->advice == flip->inlines || call->noted[IS_EXTERNAL] ||
                (flip->inlines ? !is_emitted || !has_all : is_emitted))
                continue;
            move_touch(proposer->moves, &flip->move, call->callee);
            flip->move.adds_or_drops_function = true;
        }
    }
}

static unsigned band(int64_t value, int64_t low, int64_t middle, int64_t high)
{
    return value > high ? 3 : value > middle ? 2 : value > low;
}

static void size_up(const struct moves *moves, struct flip *flip, int64_t cost)
{
    struct move *move = &flip->move;
    const unsigned traits[] = {flip->scope, flip->inlines, move->adds_or_drops_function,
                               band(flip->call_count, 1, 2, 5),
                               flip->inlines ? band(cost, 20, 60, 200) : band(cost, -30, -15, 0)};
    /* Inlining a function's only call saves the call, and whatever it takes to be a function. */
    bool is_obvious = flip->inlines && move->adds_or_drops_function && flip->call_count == 1;
    move->sort = hash_bytes(move->phase == PHASE_EARLY, traits, sizeof traits);
    move_expect(moves, move,
                is_obvious                    ? PRIOR_ONLY_CALL
                : flip->scope == SCOPE_CALLEE ? PRIOR_ALL_CALLS
                                              : "");
}

/* The move that flips `first`, and the rest of its scope with it. */
static void propose_flip(struct proposer *proposer, const struct step *first, enum scope scope)
{
    const struct snapshot *base = proposer->base;
    const struct function *callee = &base->functions[first->callee];
    struct moves *moves = proposer->moves;
    struct flip flip = {{.reads = first->by_name ? NONE : first->callee,
                         .appeal = first->advice ? -first->lean : first->lean,
                         .is_broad = scope == SCOPE_CALLEE,
                         .phase = moves_phase_of(moves, first)},
                        scope,
                        !first->advice};
    const uint64_t identity[] = {
        scope * 2U + flip.inlines, first->unit,
        scope == SCOPE_ALIKE ? first->keys[first->by_name ? LEVEL_ORDINAL : 0] : callee->hash,
        scope == SCOPE_CALLER ? base->functions[first->function].hash : 0};
    flip.move.id = hash_bytes(0, identity, sizeof identity);
    if (!moves_is_new(moves, flip.move.id))
        return;
    add_call(proposer, &flip, first);
    for (uint32_t i = callee->first_to; scope != SCOPE_ALIKE && i != NONE;
         i = base->steps[i].next_to) {
        const struct step *call = &base->steps[i];
        if (call->advice != flip.inlines && call->unit == first->unit &&
            (scope == SCOPE_CALLEE || call->function == first->function))
            add_call(proposer, &flip, call);
    }
    /* Different scopes often come to the same calls, and so to the same compile. */
    uint64_t effect = hash_bytes(callee->hash + flip.call_count * 2ULL + flip.inlines, &first->unit,
                                 sizeof first->unit);
    for (size_t i = 0; i < flip.move.footprint_count; i++)
        effect += base->functions[flip.move.footprint[i]].hash;
    if (first->by_name && flip.call_count == 1)
        effect += first->ordinal;
    bool is_kept = moves_is_new(moves, effect) && move_spread(moves, &flip.move);
    if (is_kept)
        touch_callees(proposer, &flip);
    size_up(moves, &flip, first->noted[COST]);
    moves_finish(moves, &flip.move, is_kept);
}

static void propose(struct moves *moves)
{
    const struct snapshot *base = moves->base;
    struct proposer proposer = {moves, base,
                                .before = mem_alloc(base->step_count * sizeof *proposer.before)};
    index_keys(&proposer);
    for (size_t callee = 0; callee < base->function_count; callee++)
        for (enum scope scope = SCOPE_CALLEE; scope <= SCOPE_ALIKE; scope++)
            for (uint32_t i = base->functions[callee].first_to; i != NONE;
                 i = base->steps[i].next_to)
                propose_flip(&proposer, &base->steps[i], scope);
    map_free(&proposer.last);
    map_free(&proposer.callee_of);
    map_free(&proposer.pair_of);
    free(proposer.before);
}

const struct lever lever_inline = {"llvm-inline", propose};
