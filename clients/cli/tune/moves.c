#include "clients/cli/tune/moves.h"

#include "base/hash.h"

#include <stdlib.h>

#define MANY UINT64_MAX

struct builder {
    struct moves *moves;
    const struct snapshot *base;
    /* From a key to the last call that has it, plus 1, and from a call to the one before. */
    struct map last;
    uint32_t (*before)[ADVICE_LEVELS];
    /* From a key to whose it is alone, plus 1, or MANY. */
    struct map callee_of, pair_of;
    uint32_t *marks, mark; /* for each function */
    struct map seen;
};

static uint64_t pair_number(const struct call *call)
{
    return ((uint64_t)call->caller << 32 | call->callee) + 1;
}

static void claim(struct map *owners, uint64_t key, uint64_t owner)
{
    uint64_t *slot = map_at(owners, key);
    *slot = !*slot || *slot == owner ? owner : MANY;
}

static void index_keys(struct builder *builder)
{
    for (uint32_t i = 0; i < builder->base->call_count; i++) {
        const struct call *call = &builder->base->calls[i];
        for (int level = 0; level < ADVICE_LEVELS; level++) {
            uint64_t *last = map_at(&builder->last, call->keys[level]);
            builder->before[i][level] = (uint32_t)(*last - 1);
            *last = i + 1;
            claim(&builder->callee_of, call->keys[level], call->callee + 1ULL);
            claim(&builder->pair_of, call->keys[level], pair_number(call));
        }
    }
}

/* The lowest level that singles the call out, as low ones survive more changes around them. */
static int level_for(const struct builder *builder, const struct call *call, enum scope scope)
{
    int least = call->level > 0 ? call->level : 0;
    const struct map *owners = scope == SCOPE_CALLEE ? &builder->callee_of : &builder->pair_of;
    for (int level = least; scope != SCOPE_ALIKE && level < ADVICE_LEVELS; level++)
        if (map_get(owners, call->keys[level]) != MANY)
            return level;
    return scope == SCOPE_ALIKE                 ? least
           : scope == SCOPE_CALLEE && least < 2 ? 2
                                                : ADVICE_LEVELS - 1;
}

static void touch(struct builder *builder, struct move *move, uint32_t function)
{
    if (builder->marks[function] == builder->mark)
        return;
    builder->marks[function] = builder->mark;
    move->footprint = mem_grow(move->footprint, move->footprint_count, sizeof *move->footprint);
    move->footprint[move->footprint_count++] = function;
}

static void add_key(struct builder *builder, struct move *move, const struct call *call)
{
    int level = level_for(builder, call, move->scope);
    uint64_t key = call->keys[level];
    for (size_t i = 0; i < move->key_count; i++)
        if (move->keys[i] == key)
            return;
    move->keys = mem_grow(move->keys, move->key_count, sizeof key);
    move->keys[move->key_count++] = key;
    for (uint32_t i = (uint32_t)(map_get(&builder->last, key) - 1); i != NONE;
         i = builder->before[i][level]) {
        const struct call *reached = &builder->base->calls[i];
        if (reached->is_inlined != move->inlines && reached->level <= level) {
            touch(builder, move, reached->caller);
            move->call_count++;
        }
    }
}

/* A change in a function is a change in all that it is inlined into. */
static bool spread(struct builder *builder, struct move *move)
{
    const struct snapshot *base = builder->base;
    bool matters = false;
    for (size_t at = 0; at < move->footprint_count; at++) {
        const struct function *function = &base->functions[move->footprint[at]];
        matters |= function->is_emitted || !*function->name;
        for (uint32_t i = function->first_to; i != NONE; i = base->calls[i].next_to)
            if (base->calls[i].is_inlined)
                touch(builder, move, base->calls[i].caller);
    }
    return matters;
}

static void touch_callees(struct builder *builder, struct move *move, bool has_all)
{
    for (size_t k = 0; k < move->key_count; k++) {
        int level = advice_level_of(move->keys[k]);
        for (uint32_t i = (uint32_t)(map_get(&builder->last, move->keys[k]) - 1); i != NONE;
             i = builder->before[i][level]) {
            const struct call *call = &builder->base->calls[i];
            bool is_emitted = builder->base->functions[call->callee].is_emitted;
            if (call->is_inlined == move->inlines || call->is_external ||
                (move->inlines ? !is_emitted || !has_all : is_emitted))
                continue;
            touch(builder, move, call->callee);
            move->toggles_callee = true;
        }
    }
}

static unsigned band(int64_t value, int64_t low, int64_t middle, int64_t high)
{
    return value > high ? 3 : value > middle ? 2 : value > low;
}

static unsigned sort_of(const struct move *move, int64_t cost)
{
    unsigned many = band(move->call_count, 1, 2, 5);
    unsigned size = move->inlines ? band(cost, 20, 60, 200) : band(cost, -30, -15, 0);
    return (((move->scope * 2 + move->inlines) * 2 + move->toggles_callee) * 4 + many) * 4 + size;
}

/* The move that flips `first`, and the rest of its scope with it. */
static void add_move(struct builder *builder, const struct call *first, enum scope scope)
{
    const struct snapshot *base = builder->base;
    const struct function *callee = &base->functions[first->callee];
    struct move move = {.scope = scope,
                        .inlines = !first->is_inlined,
                        .callee = first->callee,
                        .appeal = first->is_inlined ? -first->lean : first->lean};
    const uint64_t identity[] = {scope * 2U + move.inlines,
                                 scope == SCOPE_ALIKE ? first->keys[0] : callee->hash,
                                 scope == SCOPE_CALLER ? base->functions[first->caller].hash : 0};
    move.id = hash_bytes(0, identity, sizeof identity);
    if ((*map_at(&builder->seen, move.id))++)
        return;
    builder->mark++;
    add_key(builder, &move, first);
    for (uint32_t i = callee->first_to; scope != SCOPE_ALIKE && i != NONE;
         i = base->calls[i].next_to) {
        const struct call *call = &base->calls[i];
        if (call->is_inlined != move.inlines &&
            (scope == SCOPE_CALLEE || call->caller == first->caller))
            add_key(builder, &move, call);
    }
    /* Different scopes often come to the same calls, and so to the same trajectory. */
    uint64_t effect = move.call_count * 2ULL + move.inlines + callee->hash;
    for (size_t i = 0; i < move.footprint_count; i++)
        effect += base->functions[move.footprint[i]].hash;
    if ((*map_at(&builder->seen, effect))++ || !spread(builder, &move)) {
        free(move.keys);
        free(move.footprint);
        return;
    }
    touch_callees(builder, &move, scope != SCOPE_CALLER);
    move.sort = sort_of(&move, first->cost);
    struct moves *moves = builder->moves;
    moves->items = mem_grow(moves->items, moves->count, sizeof move);
    moves->items[moves->count++] = move;
}

struct moves *moves_for(struct snapshot *base, enum scope last)
{
    struct moves *moves = mem_alloc(sizeof *moves);
    *moves = (struct moves){1, snapshot_hold(base)};
    struct builder builder = {.moves = moves,
                              .base = base,
                              .before = mem_alloc(base->call_count * sizeof *builder.before),
                              .marks = mem_alloc(base->function_count * sizeof *builder.marks)};
    index_keys(&builder);
    for (size_t callee = 0; callee < base->function_count; callee++)
        for (enum scope scope = SCOPE_CALLEE; scope <= last; scope++)
            for (uint32_t i = base->functions[callee].first_to; i != NONE;
                 i = base->calls[i].next_to)
                add_move(&builder, &base->calls[i], scope);
    map_free(&builder.last);
    map_free(&builder.callee_of);
    map_free(&builder.pair_of);
    map_free(&builder.seen);
    free(builder.before);
    free(builder.marks);
    return moves;
}

void moves_release(struct moves *moves)
{
    if (!moves || --moves->users)
        return;
    for (size_t i = 0; i < moves->count; i++) {
        free(moves->items[i].keys);
        free(moves->items[i].footprint);
    }
    snapshot_release(moves->base);
    free(moves->items);
    free(moves);
}
