#include "tuner/speed/changes.h"

#include "base/hash.h"

#include <math.h>

const struct ranking *setting_ranking(const struct setting *setting, const struct places *places)
{
    return kind_named(setting->kind)->asker & ASKER_PLUGIN ? &places->functions : &places->units;
}

bool setting_inlines(const struct setting *setting)
{
    return kind_named(setting->kind)->is_about_calls;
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

void changes_hold(struct changes *changes, const struct step *call)
{
    map_at(&changes->held, call_of(call));
}

static int32_t choice_of(const struct setting *setting)
{
    const struct kind *kind = kind_named(setting->kind);
    size_t choice = 0;
    while (strcmp(kind->choice_name(setting->subject, choice), setting->choice) != 0)
        choice++;
    return (int32_t)choice;
}

/* Code that is to get faster also keeps the calls that it inlines, or its stack would get deeper.
 */
static struct map find_held(const struct changes *changes, const struct snapshot *base)
{
    struct map held = map_copy(&changes->held);
    for (const struct step *step = base->steps; step < base->steps + base->step_count; step++)
        if (step->kind->is_about_calls && step->advice && changes->current.setting->saving == 0)
            map_at(&held, call_of(step));
    return held;
}

static void decide(struct map *rules, const struct step *step, int32_t advice)
{
    *map_at(rules, step->keys[LEVEL_FUNCTION]) = (uint64_t)advice;
    if (step->kind->is_about_calls)
        *map_at(rules, step->keys[LEVEL_ORDINAL]) = (uint64_t)advice;
}

bool changes_apply(const struct changes *changes, size_t module, const struct snapshot *base,
                   struct map *rules)
{
    const struct change *change = &changes->current;
    const struct setting *setting = change->setting;
    const struct ranking *ranking = setting_ranking(setting, changes->places);
    const char *subject = intern(setting->subject);
    const int32_t choice = choice_of(setting);
    const bool inlines = setting_inlines(setting);
    struct map held = find_held(changes, base);
    bool has_any = false;
    for (const struct step *step = base->steps; step < base->steps + base->step_count; step++) {
        if (step->kind->is_about_calls && step->by_name && held.count &&
            map_find(&held, call_of(step)))
            decide(rules, step, step->advice);
        if (step->subject != subject || step->is_fixed || !step_allows(step, choice) ||
            (inlines ? !step->kind->is_about_calls || !step->by_name || step->context == subject
                     : !step->kind->is_for_speed) ||
            step->advice == choice || (setting->saving > 0 && step->advice && !setting->milder))
            continue;
        const struct place *place = ranking_find(ranking, places_key(module, step));
        if (!place || place < ranking->items + change->from ||
            place >= ranking->items + change->to ||
            map_get(&changes->refused, refusal_of(setting, place->key)))
            continue;
        decide(rules, step, choice);
        has_any = true;
    }
    map_free(&held);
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
    const struct change *change = &changes->current;
    const struct ranking *ranking = setting_ranking(change->setting, changes->places);
    for (uint32_t i = change->from; change->is_retry && i < change->to; i++)
        *map_at(&changes->refused, refusal_of(change->setting, ranking->items[i].key)) = 0;
    return true;
}

bool changes_next(struct changes *changes, struct snapshot *const *base, struct map *rules)
{
    while (changes->current.setting || take_worthiest(changes)) {
        bool has_any = false;
        for (size_t i = 0; i < changes->module_count; i++) {
            map_free(&rules[i]);
            rules[i] = base[i] ? map_copy(&base[i]->rules) : (struct map){0};
            has_any |= base[i] && changes_apply(changes, i, base[i], &rules[i]);
        }
        if (has_any)
            return true;
        changes_end(changes, true, 1, 0);
    }
    return false;
}

void changes_refuse(struct changes *changes, uint64_t place, enum refusal why)
{
    uint64_t *refusal = map_at(&changes->refused, refusal_of(changes->current.setting, place));
    changes->refusals += !*refusal;
    *refusal = *refusal ? *refusal : why;
}

/* Code that is built for size is about this much slower. */
static const double usual_slowdown = 0.15;

static double least_worth(const struct ranking *ranking)
{
    const double least_part = 0.001;
    double all = 0;
    for (uint32_t i = 0; i < ranking->count; i++)
        all += ranking->items[i].bytes;
    return least_part * all;
}

static double worth_of(const struct setting *setting, double bytes, double share, double slack)
{
    return setting->saving * bytes / (1 + usual_slowdown * share / fmax(slack, 1e-3));
}

/* With `was_kept`, only the places that were left out of that one count. */
static void offer(struct changes *changes, struct change change, const struct setting *was_kept,
                  double slack)
{
    const struct ranking *ranking = setting_ranking(change.setting, changes->places);
    double bytes = 0, share = 0;
    for (const struct place *place = ranking->items + change.from;
         place < ranking->items + change.to; place++) {
        if (map_get(&changes->refused, refusal_of(change.setting, place->key)) ||
            (was_kept && !map_get(&changes->refused, refusal_of(was_kept, place->key))))
            continue;
        bytes += place->bytes;
        share += place->share;
    }
    change.worth = worth_of(change.setting, bytes, share, slack);
    if (change.worth > least_worth(ranking))
        MEM_PUSH(changes->waiting, changes->count) = change;
}

static void offer_retries(struct changes *changes, struct change change, double slack)
{
    const double chances[] = {[REFUSED_WITH_OTHERS] = 0.7, [REFUSED_ALONE] = 0.2};
    const struct ranking *ranking = setting_ranking(change.setting, changes->places);
    const double least = least_worth(ranking);
    for (uint32_t i = change.from; i < change.to; i++) {
        const struct place *place = &ranking->items[i];
        struct change retry = {change.setting, i, i + 1, .is_retry = true};
        retry.worth = chances[map_get(&changes->refused, refusal_of(change.setting, place->key))] *
                      worth_of(change.setting, place->bytes, place->share, slack);
        if (retry.worth <= least)
            continue;
        while (retry.from > 0 && place->heat > 0 &&
               ranking->items[retry.from - 1].heat == place->heat)
            retry.from--;
        MEM_PUSH(changes->waiting, changes->count) = retry;
    }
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

static void follow_up(struct changes *changes, struct change change, bool is_kept, double slack,
                      double excess)
{
    if (is_kept && change.setting->milder)
        offer(changes, (struct change){change.setting->milder, change.from, change.to},
              change.setting, slack);
    if (is_kept)
        offer_retries(changes, change, slack);
    else if (change.setting->saving > 0)
        split_for_size(changes, change, slack, excess);
    else
        split_for_speed(changes, change);
}

void changes_end(struct changes *changes, bool is_kept, double slack, double excess)
{
    const struct change change = changes->current;
    if (!change.is_retry)
        follow_up(changes, change, is_kept, slack, excess);
    if (change.setting->saving == 0)
        map_free(&changes->held);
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
