#include "tuner/speed/changes.h"

#include "base/hash.h"

#include <math.h>

enum { MOST_REPAIRS = 16 };

const struct ranking *setting_ranking(const struct setting *setting, const struct places *places)
{
    return kind_named(setting->kind)->asker == ASKER_PLUGIN ? &places->functions : &places->units;
}

static uint64_t refusal_of(const struct setting *setting, uint64_t place)
{
    return hash_text(hash_text(place, setting->subject), setting->choice);
}

static uint64_t call_of(const struct step *step)
{
    return stem_hash(step->context) * 31 + stem_hash(step->subject);
}

void changes_add(struct changes *changes, const struct setting *setting, uint32_t from, uint32_t to)
{
    const double first = 1e12;
    const struct change change = {setting, from, to, first - (double)changes->count};
    MEM_PUSH(changes->waiting, changes->count) = change;
}

static int32_t choice_of(const struct setting *setting)
{
    const struct kind *kind = kind_named(setting->kind);
    size_t choice = 0;
    while (strcmp(kind->choice_name(setting->subject, choice), setting->choice) != 0)
        choice++;
    return (int32_t)choice;
}

/* Returns whether it changes any step. */
static bool apply(const struct changes *changes, size_t module, const struct snapshot *base,
                  struct map *rules)
{
    const struct change *change = &changes->current;
    const struct setting *setting = change->setting;
    const struct ranking *ranking = setting_ranking(setting, changes->places);
    const char *subject = intern(setting->subject);
    const int32_t choice = choice_of(setting);
    bool has_any = false;
    for (const struct step *step = base->steps; step < base->steps + base->step_count; step++) {
        if (step->kind->is_about_calls && step->by_name && changes->held.count &&
            map_find(&changes->held, call_of(step)))
            for (int level = LEVEL_FUNCTION; level <= LEVEL_ORDINAL; level++)
                *map_at(rules, step->keys[level]) = (uint64_t)step->advice;
        if (step->subject != subject || !step->kind->is_for_speed || step->is_fixed ||
            !step_allows(step, choice) || step->advice == choice ||
            (setting->saving > 0 && step->advice))
            continue;
        const struct place *place = ranking_find(ranking, places_key(module, step));
        if (!place || place < ranking->items + change->from ||
            place >= ranking->items + change->to ||
            map_find(&changes->refused, refusal_of(setting, place->key)))
            continue;
        *map_at(rules, step->keys[LEVEL_FUNCTION]) = (uint64_t)choice;
        has_any = true;
    }
    return has_any;
}

static bool take_worthiest(struct changes *changes)
{
    size_t best = 0;
    for (size_t i = 1; i < changes->count; i++)
        best = changes->waiting[i].worth > changes->waiting[best].worth ? i : best;
    if (!changes->count)
        return false;
    changes->current = changes->waiting[best];
    changes->waiting[best] = changes->waiting[--changes->count];
    return true;
}

bool changes_next(struct changes *changes, struct snapshot *const *base, struct map *rules)
{
    while (changes->current.setting || take_worthiest(changes)) {
        bool has_any = false;
        for (size_t i = 0; i < changes->module_count; i++) {
            map_free(&rules[i]);
            rules[i] = base[i] ? map_copy(&base[i]->rules) : (struct map){0};
            has_any |= base[i] && apply(changes, i, base[i], &rules[i]);
        }
        if (has_any)
            return true;
        changes_end(changes, true, 1, 0);
    }
    return false;
}

static void refuse(struct changes *changes, uint64_t place)
{
    map_at(&changes->refused, refusal_of(changes->current.setting, place));
}

/* What is done about a function, by how often it has been blamed. Each adds to the last. Most
 * faults come of other inlining, and nearly any call that is new in a recursion deepens the stack.
 */
enum remedy {
    HOLD_RECURSIVE_CALLS = 1,
    HOLD_CALLS,
    LEAVE_OUT,
    LEAVE_OUT_INLINED,
    LEAVE_OUT_CALLEES,
    LAST_REMEDY = 8
};

static void hold_calls(struct changes *changes, struct snapshot *const *base,
                       const struct map *callers, const struct map *callees)
{
    for (size_t i = 0; i < changes->module_count; i++) {
        for (uint32_t k = 0; base[i] && k < base[i]->step_count; k++) {
            const struct step *step = &base[i]->steps[k];
            if (step->kind->is_about_calls && map_find(callers, stem_hash(step->context)) &&
                (!callees || map_find(callees, stem_hash(step->subject))))
                map_at(&changes->held, call_of(step));
        }
    }
}

static void leave_out(struct changes *changes, const struct map *functions)
{
    const struct places *places = changes->places;
    const bool is_for_units = setting_ranking(changes->current.setting, places) == &places->units;
    for (const struct map_slot *slot = functions->slots;
         slot < functions->slots + functions->capacity; slot++) {
        const struct place *function =
            slot->key ? ranking_find(&places->functions, slot->key) : NULL;
        if (function)
            refuse(changes, is_for_units ? function->unit : function->key);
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
        leave_out(changes, &causes);
    spread_to_callees(&causes, base, changes->module_count,
                      remedy > LEAVE_OUT_INLINED ? remedy - LEAVE_OUT_INLINED : 0);
    hold_calls(changes, base, &causes,
               remedy == HOLD_RECURSIVE_CALLS ? &objection->recursive : NULL);
    if (remedy > LEAVE_OUT) {
        leave_out(changes, &causes);
        refuse(changes, changes->places->link);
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
        apply(changes, i, base[i], &rules);
        repeats = snapshot_would_repeat(failed[i], &rules);
        map_free(&rules);
    }
    return repeats;
}

bool changes_repair(struct changes *changes, struct snapshot *const *base,
                    struct snapshot *const *failed, const struct objection *objection)
{
    const struct map *blamed = &objection->blamed;
    do {
        bool has_remedy = false;
        for (const struct map_slot *slot = blamed->slots; slot < blamed->slots + blamed->capacity;
             slot++) {
            if (!slot->key)
                continue;
            uint64_t *times = map_at(&changes->blames, slot->key);
            *times = *times || map_find(&objection->recursive, slot->key) ? *times + 1 : HOLD_CALLS;
            has_remedy |= *times <= LAST_REMEDY;
        }
        if (!has_remedy)
            return false;
        for (enum remedy remedy = HOLD_RECURSIVE_CALLS; remedy <= LAST_REMEDY; remedy++)
            apply_remedy(changes, base, objection, remedy);
    } while (would_repeat(changes, base, failed));
    return ++changes->repairs <= MOST_REPAIRS;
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

bool changes_trim(struct changes *changes, const struct outturn *before,
                  const struct outturn *after, double excess)
{
    const double margin = 0.001, least_cost = 0.0001;
    const struct change *change = &changes->current;
    const struct ranking *ranking = setting_ranking(change->setting, changes->places);
    const size_t refused = changes->refused.count;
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
        const size_t so_far = changes->refused.count;
        for (uint32_t i = tier->from; tier->cost > least_cost && i < tier->to; i++) {
            const struct place *now = ranking_find(setting_ranking(change->setting, &after->places),
                                                   ranking->items[i].key);
            if (now && now->heat > 0)
                refuse(changes, now->key);
        }
        excess -= changes->refused.count > so_far ? tier->cost : 0;
    }
    free(tiers);
    return changes->refused.count > refused && ++changes->repairs <= MOST_REPAIRS;
}

/* Code that is built for size is about this much slower. */
static const double usual_slowdown = 0.15;

/* With `was_kept`, only the places that were left out of that one count. */
static void offer(struct changes *changes, struct change change, const struct setting *was_kept,
                  double slack)
{
    const double least_part = 0.001;
    const struct ranking *ranking = setting_ranking(change.setting, changes->places);
    double bytes = 0, all = 0, share = 0;
    for (uint32_t i = 0; i < ranking->count; i++) {
        const struct place *place = &ranking->items[i];
        all += place->bytes;
        if (i < change.from || i >= change.to ||
            map_find(&changes->refused, refusal_of(change.setting, place->key)) ||
            (was_kept && !map_find(&changes->refused, refusal_of(was_kept, place->key))))
            continue;
        bytes += place->bytes;
        share += place->share;
    }
    change.worth =
        change.setting->saving * bytes / (1 + usual_slowdown * share / fmax(slack, 1e-3));
    if (change.worth > least_part * all)
        MEM_PUSH(changes->waiting, changes->count) = change;
}

/* Where to part a range so that its colder side has about that share. `from` if it is one place,
 * with what is inlined into it. */
static uint32_t cut_within(const struct ranking *ranking, uint32_t from, uint32_t to, double share)
{
    uint32_t cut = ranking_cut(ranking, from, share), first = from;
    if (cut > from && cut < to)
        return cut;
    while (first < to && ranking->items[first].share == 0)
        first++;
    for (cut = first + 1; cut + 1 < to && ranking_share(ranking, from, cut + 1) <= share;)
        cut++;
    return cut < to ? cut : from;
}

static void split_for_size(struct changes *changes, struct change change, double slack,
                           double excess)
{
    const double margin = 0.7;
    const struct ranking *ranking = setting_ranking(change.setting, changes->places);
    const double part = excess > 0 ? fmin(margin * fmax(slack, 0) / excess, 0.5) : 0.5;
    const uint32_t cold = cut_within(ranking, change.from, change.to,
                                     part * ranking_share(ranking, change.from, change.to));
    /* The hot side as a whole would only repeat this try. */
    const uint32_t warm =
        cut_within(ranking, cold, change.to, ranking_share(ranking, cold, change.to) / 3);
    if (cold == change.from && change.setting->milder)
        offer(changes, (struct change){change.setting->milder, change.from, change.to}, NULL,
              slack);
    if (cold == change.from)
        return;
    offer(changes, (struct change){change.setting, change.from, cold}, NULL, slack);
    offer(changes, (struct change){change.setting, cold, warm}, NULL, slack);
    offer(changes, (struct change){change.setting, warm, change.to}, NULL, slack);
}

/* A setting may suit one hot unit and not another. */
static void split_for_speed(struct changes *changes, struct change change)
{
    const double least_share = 0.1;
    const struct ranking *ranking = setting_ranking(change.setting, changes->places);
    const double all = ranking_share(ranking, change.from, change.to);
    for (uint32_t i = change.from; ranking == &changes->places->units && i < change.to; i++)
        if (ranking->items[i].share >= least_share && ranking->items[i].share <= all - least_share)
            MEM_PUSH(changes->waiting, changes->count) =
                (struct change){change.setting, i, i + 1, ranking->items[i].share};
}

void changes_end(struct changes *changes, bool is_kept, double slack, double excess)
{
    const struct change change = changes->current;
    if (is_kept && change.setting->milder)
        offer(changes, (struct change){change.setting->milder, change.from, change.to},
              change.setting, slack);
    else if (!is_kept && change.setting->saving > 0)
        split_for_size(changes, change, slack, excess);
    else if (!is_kept)
        split_for_speed(changes, change);
    changes->current = (struct change){0};
    changes->repairs = 0;
    map_free(&changes->blames);
}

void changes_free(struct changes *changes)
{
    free(changes->waiting);
    map_free(&changes->blames);
    map_free(&changes->held);
    map_free(&changes->refused);
    *changes = (struct changes){changes->places, changes->module_count};
}
