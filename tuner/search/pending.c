/* What comes of a trial: how its result changes the module's base, and what is confirmed. */
#include "tuner/search/pending.h"

#include "base/list.h"

enum { MOST_FAILED_CONFIRMATIONS = 3 };

/* A wide focus keeps no other trial out, as that would leave them nothing worth doing. */
void pending_mark_busy(const struct pending *pending, struct module *module, int change)
{
    const double widest = 0.65;
    const struct focus *focus = &pending->batch.focus;
    for (uint32_t i = 0; focus->has && focus->share <= widest && i < pending->base->function_count;
         i++)
        if (focus->has[i])
            *map_at(&module->history.busy, pending->base->functions[i].hash) += (uint64_t)change;
}

void module_note_change(struct module *module, enum phase phase)
{
    module->changed = phase > module->changed ? phase : module->changed;
}

static void rebase(struct module *module, struct snapshot *snapshot)
{
    if (snapshot == module->base)
        return;
    snapshot_replace(&module->base, snapshot);
    moves_release(module->moves);
    module->moves = NULL;
    module->promise = fmax(module->promise, 0.5);
}

static void rebase_on(struct module *module, struct clusters *clusters)
{
    struct snapshot *merged = clusters_merge(clusters);
    clusters_free(clusters);
    rebase(module, merged);
    snapshot_release(merged);
}

static struct clusters against_base(const struct search *search, const struct module *module,
                                    struct snapshot *other)
{
    return clusters_between(&search->experience.prices, module->history.module, module->base,
                            other);
}

static bool is_cheaper(const struct search *search, const struct module *module,
                       const struct snapshot *one, const struct snapshot *other)
{
    return prices_judge(&search->experience.prices, module->history.module, one, other) ==
           COST_BETTER;
}

static bool confirm_if_cheaper(struct search *search, struct module *module,
                               struct snapshot *result)
{
    if (!is_cheaper(search, module, result, module->confirmed))
        return false;
    snapshot_replace(&module->confirmed, result);
    module->failed_confirmations = 0;
    return search->has_news = true;
}

/* Moves can spoil each other. If that lasts, the base goes back to what was last confirmed. */
static bool falls_back(struct module *module, bool is_certain)
{
    if (!is_certain && ++module->failed_confirmations < MOST_FAILED_CONFIRMATIONS)
        return false;
    module->failed_confirmations = 0;
    rebase(module, module->confirmed);
    return true;
}

static void take_exploration(struct search *search, struct module *module, struct pending *pending,
                             struct snapshot *result)
{
    struct clusters clusters =
        clusters_between(&search->experience.prices, module->history.module, pending->base, result);
    struct map unproven = {0};
    batch_learn(&pending->batch, &clusters, &search->experience, &module->history, &unproven);
    if (pending->base != module->base) {
        clusters_free(&clusters);
        clusters = against_base(search, module, result);
    }
    clusters_spare(&clusters, &unproven);
    map_free(&unproven);
    rebase_on(module, &clusters);
    /* Moves that changed nothing would only lengthen the advice. */
    if (!pending->batch.has_small_moves || module->base == result)
        confirm_if_cheaper(search, module, result);
    if (module->base == result && result->rules.count < module->confirmed->rules.count &&
        !is_cheaper(search, module, module->confirmed, result)) {
        snapshot_replace(&module->confirmed, result);
        search->has_news = true;
    }
    module->unconfirmed += !module->base->is_real;
    /* No cluster sees what moves cost in functions that were decided alike. */
    if (module->base->is_real && is_cheaper(search, module, module->confirmed, module->base))
        falls_back(module, false);
}

static void take_focused(struct search *search, struct module *module, struct pending *pending,
                         struct snapshot *part)
{
    struct clusters clusters = focus_compare(&pending->batch.focus, &search->experience.prices,
                                             module->history.module, pending->base, part);
    struct map unproven = {0};
    batch_learn(&pending->batch, &clusters, &search->experience, &module->history, &unproven);
    clusters_spare(&clusters, &unproven);
    struct snapshot *merged = focus_merge(&clusters, module->base);
    rebase(module, merged);
    snapshot_release(merged);
    clusters_free(&clusters);
    map_free(&unproven);
    module->unconfirmed += module->base->is_real ? 0 : pending->batch.focus.share;
}

static uint64_t signature_in(const struct snapshot *snapshot, uint64_t hash)
{
    const struct function *function = snapshot_find(snapshot, hash);
    return function ? function->signature + function->is_emitted : 0;
}

/* The result is the truth about every function that has not moved on since the trial started. */
static void correct_base(const struct search *search, struct module *module,
                         const struct snapshot *before, struct snapshot *result)
{
    const struct snapshot *now = module->base;
    if (now == before) {
        rebase(module, result);
        return;
    }
    struct clusters clusters = against_base(search, module, result);
    for (uint32_t i = 0; i < clusters.count; i++)
        clusters.is_better[i] = i >= now->function_count;
    for (uint32_t i = 0; i < now->function_count; i++)
        clusters.is_better[i] = signature_in(before, now->functions[i].hash) ==
                                signature_in(now, now->functions[i].hash);
    rebase_on(module, &clusters);
}

static void take_confirmation(struct search *search, struct module *module, struct pending *pending,
                              struct snapshot *result)
{
    module->confirming--;
    if (result)
        correct_base(search, module, pending->base, result);
    if ((result && confirm_if_cheaper(search, module, result)) || falls_back(module, !result))
        return;
    struct clusters clusters = against_base(search, module, module->confirmed);
    rebase_on(module, &clusters);
    /* It has just lost what broke a constraint, and the rest should not wait for new faults. */
    if (result && snapshot_is_refused(result))
        module->unconfirmed = INFINITY;
}

/* After an edit, or under a new limit, some resumed rules may do worse than none. */
static void drop_what_harms(struct search *search, struct module *module)
{
    struct clusters clusters = against_base(search, module, module->plain);
    rebase_on(module, &clusters);
    confirm_if_cheaper(search, module, module->plain);
}

bool search_allows(struct search *search, struct snapshot *const *snapshots,
                   const struct buf *linked)
{
    struct map blames = {0};
    bool holds = true;
    for (size_t i = 0; i < search->module_count; i++)
        if (snapshots[i] && snapshot_is_refused(snapshots[i]))
            return false;
    for (struct constraint **one = search->constraints; linked && *one; one++)
        holds &= !(*one)->judge_link || (*one)->judge_link(*one, linked, &blames);
    for (size_t i = 0; !holds && i < search->module_count; i++) {
        const struct module *module = &search->modules[i];
        if (snapshots[i] == module->plain)
            continue;
        snapshot_blame(snapshots[i], &blames);
        if (snapshot_is_refused(snapshots[i]) && module->base != module->plain)
            snapshot_blame(module->base, &blames);
    }
    map_free(&blames);
    return holds;
}

void search_drop_refused(struct search *search)
{
    for (struct module *module = search->modules; module < search->modules + search->module_count;
         module++) {
        if (!module->confirmed || !snapshot_is_refused(module->confirmed))
            continue;
        drop_what_harms(search, module);
        module_note_change(module, PHASE_EARLY);
        module->unconfirmed = INFINITY;
    }
}

/* A trial that may have changed what the optimiser makes leaves no pause that is of use. */
static void note_time(struct search *search, struct module *module, const struct pending *pending)
{
    const struct trial *trial = &pending->trial;
    module->spent_ms += trial->lap.all_ms ? trial->lap.all_ms : trial->snapshot->millis;
    module->run_ms = (trial->lap.spared_ms ? module->run_ms : 0) + trial->lap.all_ms;
    if (!*trial->failure.text)
        pace_learn(&module->pace, &trial->lap,
                   trial_was_focused(trial) ? pending->batch.focus.share : 1,
                   (double)pending->planning_ms);
    search->paused = trial->lap.late_ms ? module : NULL;
    if (pending->purpose == SEED || pending->batch.phase != PHASE_LATE) {
        module->pace.is_paused = false;
        module_note_change(module, trial->obeys & OBEYS_CALLS ? PHASE_EARLY
                                   : trial->obeys             ? PHASE_MIDDLE
                                                              : pending->batch.phase);
    }
}

void search_take(struct search *search, struct trial *trial)
{
    struct pending *pending = OWNER(trial, struct pending, trial);
    struct module *module = &search->modules[trial->module];
    struct snapshot *result = *trial->failure.text || (pending->purpose != PLAIN && !module->plain)
                                  ? NULL
                                  : trial->snapshot;
    for (struct constraint **one = search->constraints; result && *one; one++)
        (*one)->judge_trial(*one, trial, pending->purpose == CONFIRM);
    module->running--;
    module->trials++;
    if (!pending->base && pending->purpose == SEED && module->base)
        pending->base = snapshot_hold(module->base);
    note_time(search, module, pending);
    pending_mark_busy(pending, module, -1);
    /* Another trial may have found nothing to do only because this one had the functions. */
    if (pending->batch.focus.has)
        module->promise = fmax(module->promise, pending->batch.promise);
    module->is_seeding &= pending->purpose != SEED;
    module->seeded |= pending->purpose == RESUME ? OBEYS_ALL : 0U;
    if (result && pending->purpose == PLAIN)
        snapshot_replace(&module->plain, result);
    if (pending->purpose == CONFIRM) {
        take_confirmation(search, module, pending, result);
    } else if (result && (pending->purpose == PLAIN || pending->purpose == RESUME)) {
        snapshot_replace(&module->confirmed, result);
        rebase(module, result);
        if (pending->purpose == RESUME && (search->is_for_target || snapshot_is_refused(result)))
            drop_what_harms(search, module);
    } else if (result && trial_was_focused(trial)) {
        take_focused(search, module, pending, result);
    } else if (result) {
        take_exploration(search, module, pending, result);
    }
    batch_free(&pending->batch);
    snapshot_release(pending->base);
    trial_free(trial);
    free(pending);
}
