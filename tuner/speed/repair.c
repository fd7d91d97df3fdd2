#include "tuner/speed/repair.h"

#include <math.h>

static bool may_repair(struct changes *changes)
{
    enum { MOST_REPAIRS = 16, MOST_FOR_RETRY = 2 };
    return ++changes->repairs <= (changes->current.is_retry ? MOST_FOR_RETRY : MOST_REPAIRS);
}

/* What is done about a function, by how often it has been blamed. Each adds to the last. Most
 * faults come of other inlining, and nearly any call that is new in a recursion deepens the stack.
 */
enum remedy {
    HOLD_RECURSIVE_CALLS = 1,
    HOLD_CALLS,
    LEAVE_OUT,
    LEAVE_OUT_INLINED,
    HOLD_OTHER_CALLERS, /* as a callee that they inline has fewer callers left */
    LEAVE_OUT_CALLEES,
    LAST_REMEDY = 8
};

static enum remedy first_remedy(const struct changes *changes, const struct objection *objection,
                                uint64_t function)
{
    if (setting_inlines(changes->current.setting))
        return LEAVE_OUT;
    return map_find(&objection->recursive, function) ? HOLD_RECURSIVE_CALLS : HOLD_CALLS;
}

static void hold_calls(struct changes *changes, struct snapshot *const *base,
                       const struct map *callers, const struct map *callees)
{
    for (size_t i = 0; i < changes->module_count; i++) {
        for (uint32_t k = 0; base[i] && k < base[i]->step_count; k++) {
            const struct step *step = &base[i]->steps[k];
            if (step->kind->is_about_calls &&
                (!callers || map_find(callers, stem_hash(step->context))) &&
                (!callees || map_find(callees, stem_hash(step->subject))))
                changes_hold(changes, step);
        }
    }
}

static void leave_out(struct changes *changes, const struct map *functions,
                      const struct map *blamed)
{
    const struct places *places = changes->places;
    const bool is_for_units = setting_ranking(changes->current.setting, places) == &places->units;
    for (const struct map_slot *slot = functions->slots;
         slot < functions->slots + functions->capacity; slot++) {
        const struct place *function =
            slot->key ? ranking_find(&places->functions, slot->key) : NULL;
        if (function)
            changes_refuse(changes, is_for_units ? function->unit : function->key,
                           map_get(blamed, slot->key) == BLAME_WHOLE ? REFUSED_ALONE
                                                                     : REFUSED_WITH_OTHERS);
    }
}

static void apply_remedy(struct changes *changes, struct snapshot *const *base,
                         const struct objection *objection, enum remedy remedy)
{
    const struct map *blamed = &objection->blamed;
    struct map causes = {0};
    for (const struct map_slot *slot = blamed->slots; slot < blamed->slots + blamed->capacity;
         slot++)
        if (slot->key && map_get(&changes->blames, slot->key) == remedy)
            *map_at(&causes, slot->key) = 1;
    if (!causes.count)
        return;
    if (remedy == LEAVE_OUT)
        leave_out(changes, &causes, blamed);
    spread_to_callees(&causes, base, changes->module_count,
                      remedy >= LEAVE_OUT_CALLEES ? remedy - HOLD_OTHER_CALLERS
                                                  : remedy == HOLD_OTHER_CALLERS);
    if (remedy == HOLD_OTHER_CALLERS) {
        hold_calls(changes, base, NULL, &causes);
        map_free(&causes);
        return;
    }
    hold_calls(changes, base, &causes,
               remedy == HOLD_RECURSIVE_CALLS ? &objection->recursive : NULL);
    if (remedy > LEAVE_OUT) {
        leave_out(changes, &causes, blamed);
        changes_refuse(changes, changes->places->link, REFUSED_ALONE);
    }
    map_free(&causes);
}

static bool would_repeat(const struct changes *changes, struct snapshot *const *base,
                         struct snapshot *const *failed)
{
    bool repeats = true;
    for (size_t i = 0; repeats && i < changes->module_count; i++) {
        if (!base[i])
            continue;
        struct map rules = map_copy(&base[i]->rules);
        changes_apply(changes, i, base[i], &rules);
        for (const struct step *step = failed[i]->steps;
             repeats && step < failed[i]->steps + failed[i]->step_count; step++) {
            int32_t advice = step->by_default;
            advice_look_up(&rules, step->keys, &advice);
            repeats = step->is_fixed || advice == step->advice;
        }
        map_free(&rules);
    }
    return repeats;
}

/* Of several that share the blame for a chain of frames, the one that has most to give waits until
 * the others have been left out. 0 if none does. */
static uint64_t find_reprieved(const struct changes *changes, const struct map *blamed)
{
    uint64_t best = 0;
    size_t count = 0;
    double most = 0;
    for (const struct map_slot *slot = blamed->slots; slot < blamed->slots + blamed->capacity;
         slot++) {
        const struct place *place = slot->key && slot->value == BLAME_SHARED
                                        ? ranking_find(&changes->places->functions, slot->key)
                                        : NULL;
        if (!place || map_get(&changes->blames, place->key) >= LEAVE_OUT)
            continue;
        const double worth = changes->current.setting->saving > 0 ? place->bytes : place->share;
        best = worth > most ? place->key : best;
        most = fmax(most, worth);
        count++;
    }
    return count > 1 ? best : 0;
}

bool changes_repair(struct changes *changes, struct snapshot *const *base,
                    struct snapshot *const *failed, const struct objection *objection)
{
    const struct map *blamed = &objection->blamed;
    do {
        const uint64_t reprieved = find_reprieved(changes, blamed);
        bool has_remedy = false;
        for (const struct map_slot *slot = blamed->slots; slot < blamed->slots + blamed->capacity;
             slot++) {
            if (!slot->key || slot->key == reprieved)
                continue;
            uint64_t *times = map_at(&changes->blames, slot->key);
            *times = *times ? *times + 1 : first_remedy(changes, objection, slot->key);
            has_remedy |= *times <= LAST_REMEDY;
        }
        if (!has_remedy)
            return false;
        for (enum remedy remedy = HOLD_RECURSIVE_CALLS; remedy <= LAST_REMEDY; remedy++)
            apply_remedy(changes, base, objection, remedy);
    } while (would_repeat(changes, base, failed));
    return may_repair(changes);
}

/* Places of one heat, such as a function and those that are inlined into it. Time and bytes move
 * among them, so only their sums can be compared. */
struct tier {
    uint32_t from, to;
    double cost, saving;
};

static int by_cost_per_byte(const void *a, const void *b)
{
    const struct tier *one = a, *other = b;
    const double ours = one->cost / fmax(one->saving, 1),
                 theirs = other->cost / fmax(other->saving, 1);
    return (ours < theirs) - (ours > theirs);
}

static void add_to_tier(struct tier *tier, const struct setting *setting,
                        const struct outturn *outturn, uint64_t key, double sign)
{
    const struct place *place = ranking_find(setting_ranking(setting, &outturn->places), key);
    tier->cost += place ? sign * place->share * outturn->time : 0;
    tier->saving -= place ? sign * place->bytes : 0;
}

/* Much of what size costs in time is in calls to a few small functions. Returns the share of the
 * time that it may save to inline those as before. */
static double hold_hot_calls(struct changes *changes, struct snapshot *const *base,
                             const struct outturn *before, const struct outturn *after)
{
    const double least_cost = 0.001;
    const struct ranking *functions = &after->places.functions;
    double saving = 0;
    for (const struct place *now = functions->items; now < functions->items + functions->count;
         now++) {
        const struct place *then = ranking_find(&before->places.functions, now->key);
        const double cost = now->calls * after->time - (then ? then->calls * before->time : 0);
        if (cost < least_cost)
            continue;
        const size_t so_far = changes->held.count;
        struct map callee = {0};
        map_at(&callee, now->key);
        hold_calls(changes, base, NULL, &callee);
        map_free(&callee);
        saving += changes->held.count > so_far ? cost : 0;
    }
    return saving;
}

bool changes_trim(struct changes *changes, struct snapshot *const *base,
                  const struct outturn *before, const struct outturn *after, double excess)
{
    const double worth_a_try = 0.2;
    if (hold_hot_calls(changes, base, before, after) > worth_a_try * excess)
        return may_repair(changes);
    const double margin = 0.001, least_cost = 0.0001;
    const struct change *change = &changes->current;
    const struct ranking *ranking = setting_ranking(change->setting, changes->places);
    const unsigned refused = changes->refusals;
    struct tier *tiers = mem_alloc(ranking->count * sizeof *tiers);
    size_t count = 0;
    for (uint32_t i = change->from; i < change->to; i++) {
        if (i == change->from || ranking->items[i].heat != ranking->items[i - 1].heat)
            tiers[count++].from = i;
        tiers[count - 1].to = i + 1;
        add_to_tier(&tiers[count - 1], change->setting, before, ranking->items[i].key, -1);
        add_to_tier(&tiers[count - 1], change->setting, after, ranking->items[i].key, 1);
    }
    qsort(tiers, count, sizeof *tiers, by_cost_per_byte);
    excess += margin;
    for (const struct tier *tier = tiers; tier < tiers + count && excess > 0; tier++) {
        const unsigned so_far = changes->refusals;
        for (uint32_t i = tier->from; tier->cost > least_cost && i < tier->to; i++) {
            const struct place *now = ranking_find(setting_ranking(change->setting, &after->places),
                                                   ranking->items[i].key);
            if (now && now->heat > 0)
                changes_refuse(changes, now->key, REFUSED_WITH_OTHERS);
        }
        excess -= changes->refusals > so_far ? tier->cost : 0;
    }
    free(tiers);
    return changes->refusals > refused && may_repair(changes);
}
