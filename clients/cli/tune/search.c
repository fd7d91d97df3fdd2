#include "clients/cli/tune/search.h"

#include "base/list.h"

enum {
    TRIALS_PER_CONFIRMATION = 5,
    MOST_TRIALS_PER_CONFIRMATION = 16,
    MOST_FAILED_CONFIRMATIONS = 3
};

struct errand {
    struct trial trial;
    enum purpose purpose;
    struct snapshot *base; /* the module's, when it started */
    struct batch batch;
};

void search_open(struct search *search, size_t module_count, const struct lever *const *chosen)
{
    search->modules = mem_alloc(module_count * sizeof *search->modules);
    search->module_count = module_count;
    for (size_t i = 0; i < module_count; i++)
        search->modules[i] = (struct module){.history.module = i, .promise = 1};
    for (size_t i = 0, kind = 0, lever = 0; levers[i]; i++) {
        bool is_chosen = levers_have(chosen, levers[i]);
        if (is_chosen)
            search->levers[lever++] = levers[i];
        if (is_chosen ||
            (search->other_kinds && strv_contains(search->other_kinds, levers[i]->kind)))
            search->kinds[kind++] = kind_named(levers[i]->kind);
    }
    for (const struct lever *const *lever = search->levers; search->models && *lever; lever++)
        if (models_decide(search->models, (*lever)->kind))
            search->seeds |=
                kind_named((*lever)->kind)->is_about_calls ? OBEYS_CALLS : OBEYS_PASSES;
}

static struct errand *start(struct search *search, struct module *module, enum purpose purpose,
                            const struct map *rules)
{
    struct errand *errand = mem_alloc(sizeof *errand);
    *errand =
        (struct errand){{module->history.module, map_copy(rules), search->kinds, search->models,
                         .has_settled_rules = purpose != RESUME && purpose != SEED},
                        purpose};
    if (module->base) {
        errand->base = snapshot_hold(module->base);
        trial_bound(&errand->trial, module->base);
    }
    module->running++;
    return errand;
}

struct trial *search_start(struct search *search, size_t module, const struct map *rules)
{
    return &start(search, &search->modules[module], rules ? RESUME : PLAIN,
                  rules ? rules : &(struct map){0})
                ->trial;
}

/* What a trial with early moves takes, against one without. Those that win are compiled once more.
 */
static double early_cost(const struct snapshot *base, double left_ms)
{
    double all = (double)base->millis, link = (double)base->link_millis;
    return link <= 0 ? 1 : left_ms < 2.5 * all ? INFINITY : (all + (all - link) / 2) / link;
}

/* The models of passes and those of calls get a trial each, so that one's losses do not hide the
 * other's gains. NULL if neither is due. */
static struct trial *seed(struct search *search, struct module *module, double left_ms)
{
    /* A link's options change which calls there are, so they come before those. */
    enum { TRIALS_FOR_OPTIONS = 8 };
    const struct snapshot *base = module->base;
    unsigned due = search->models ? search->seeds & ~module->seeded : 0;
    if (base->link_millis &&
        (module->trials < TRIALS_FOR_OPTIONS || left_ms < 3 * (double)base->millis))
        due &= OBEYS_PASSES;
    if (!due)
        return NULL;
    struct trial *trial = &start(search, module, SEED, &base->rules)->trial;
    module->seeded |= trial->obeys = due & OBEYS_PASSES ? OBEYS_PASSES : OBEYS_CALLS;
    /* With one module, other trials must not wait. */
    module->is_seeding = !base->link_millis;
    return trial;
}

static struct trial *explore(struct search *search, struct module *module, double left_ms)
{
    struct trial *seeding = seed(search, module, left_ms);
    if (seeding)
        return seeding;
    if (!module->moves)
        module->moves = moves_for(module->base, search->levers);
    struct batch batch = batch_pack(&search->experience, &module->history, module->moves,
                                    early_cost(module->base, left_ms));
    module->promise = batch.promise;
    if (!batch.count) {
        batch_free(&batch);
        return NULL;
    }
    struct errand *errand = start(search, module, EXPLORE, &module->base->rules);
    errand->batch = batch;
    batch_apply(&batch, &errand->trial.rules);
    return &errand->trial;
}

/* An inline function stays in the program until every module has inlined it, so no module gains by
 * going first. To get past that, each is paid part of a function's size for dropping its copy. */
static double copy_price(const struct budget *budget)
{
    static const double by_quarter[] = {0.8, 0.5, 0.25, 0.08, 0.08};
    return by_quarter[(size_t)(budget_progress(budget) * 4)];
}

static double trial_millis(const struct snapshot *base)
{
    return (double)(base->link_millis ? base->link_millis : base->millis);
}

/* Gains come more slowly in time, and a forecast then holds for longer. */
static bool is_due(const struct search *search, const struct module *module)
{
    uint64_t trials = TRIALS_PER_CONFIRMATION + (search->is_for_target ? module->trials / 10 : 0);
    return module->unconfirmed >=
           (trials < MOST_TRIALS_PER_CONFIRMATION ? trials : MOST_TRIALS_PER_CONFIRMATION);
}

/* Exploring stops early enough to confirm every module's base. */
static double time_to_explore(const struct search *search, const struct budget *budget)
{
    double left = budget_left_ms(budget);
    for (size_t i = 0; i < search->module_count; i++) {
        const struct module *module = &search->modules[i];
        if (module->base && (!module->base->is_real || module->running))
            left -= 1.2 * (double)module->base->millis /
                    (module->base->link_millis ? 1 : budget->width);
    }
    return left;
}

/* Options change what gates are worth, so they are favoured at first. LLVM's gates can do most of
 * what its options do, and more finely. */
static double sweep_weight(const struct search *search, const struct budget *budget)
{
    for (const struct lever *const *lever = search->levers; *lever; lever++)
        if (kind_named((*lever)->kind)->asker == ASKER_PLUGIN)
            return 0.05;
    return budget_progress(budget) < 0.25 ? 10 : 1;
}

/* Each module gets time in proportion to its bytes and its promise. */
struct trial *search_next(struct search *search, const struct budget *budget)
{
    enum { LEAST_BYTES = 64 };
    struct module *neediest = NULL;
    double least = INFINITY, left = time_to_explore(search, budget);
    search->experience.sweep_weight = sweep_weight(search, budget);
    if (search->experience.ideas.copies && (search->module_count > 1 || !search->is_for_target))
        search->experience.prices.copy = copy_price(budget);
    for (size_t i = 0; i < search->module_count; i++) {
        struct module *module = &search->modules[i];
        if (!module->base || module->is_seeding || !module->base->step_count)
            continue;
        double millis = trial_millis(module->base);
        bool is_done = left < 1.5 * millis || !budget_has_trials(budget) || module->promise <= 0;
        if (!module->base->is_real && !module->is_confirming &&
            (is_done || is_due(search, module))) {
            module->is_confirming = true;
            module->unconfirmed = 0;
            return &start(search, module, CONFIRM, &module->base->rules)->trial;
        }
        double served = ((double)module->spent_ms + (1 + 2 * module->running) * millis) /
                        ((module->bytes + LEAST_BYTES) * sqrt(module->promise));
        if (!is_done && served < least) {
            least = served;
            neediest = module;
        }
    }
    struct trial *trial = neediest ? explore(search, neediest, left) : NULL;
    return trial || !neediest ? trial : search_next(search, budget);
}

enum purpose search_purpose(const struct trial *trial)
{
    return OWNER(trial, struct errand, trial)->purpose;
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
    const struct prices *prices = &search->experience.prices;
    size_t number = module->history.module;
    return snapshot_price(prices, number, one) < snapshot_price(prices, number, other);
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

static void take_exploration(struct search *search, struct module *module, struct errand *errand,
                             struct snapshot *result)
{
    struct clusters clusters =
        clusters_between(&search->experience.prices, module->history.module, errand->base, result);
    struct map unproven = {0};
    batch_learn(&errand->batch, &clusters, &search->experience, &module->history, &unproven);
    if (errand->base != module->base) {
        clusters_free(&clusters);
        clusters = against_base(search, module, result);
    }
    clusters_spare(&clusters, &unproven);
    map_free(&unproven);
    rebase_on(module, &clusters);
    /* Moves that changed nothing would only lengthen the advice. */
    if (!errand->batch.has_small_moves || module->base == result)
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

static void take_confirmation(struct search *search, struct module *module, struct errand *errand,
                              struct snapshot *result)
{
    module->is_confirming = false;
    if (result)
        correct_base(search, module, errand->base, result);
    if ((result && confirm_if_cheaper(search, module, result)) || falls_back(module, !result))
        return;
    struct clusters clusters = against_base(search, module, module->confirmed);
    rebase_on(module, &clusters);
}

/* After an edit, or under a new limit, some resumed rules may do worse than none. */
static void drop_what_harms(struct search *search, struct module *module)
{
    struct clusters clusters = against_base(search, module, module->plain);
    rebase_on(module, &clusters);
    confirm_if_cheaper(search, module, module->plain);
}

void search_take(struct search *search, struct trial *trial)
{
    struct errand *errand = OWNER(trial, struct errand, trial);
    struct module *module = &search->modules[trial->module];
    struct snapshot *result = *trial->failure.text ? NULL : trial->snapshot;
    module->running--;
    module->trials++;
    module->spent_ms += trial->snapshot->millis;
    module->is_seeding &= errand->purpose != SEED;
    module->seeded |= errand->purpose == RESUME ? OBEYS_ALL : 0U;
    if (result && errand->purpose == PLAIN) {
        snapshot_replace(&module->plain, result);
        stacks_note_plain(&search->experience.prices.stacks, trial->module, result);
    }
    if (errand->purpose == CONFIRM) {
        take_confirmation(search, module, errand, result);
    } else if (result && (errand->purpose == PLAIN || errand->purpose == RESUME)) {
        snapshot_replace(&module->confirmed, result);
        rebase(module, result);
        if (errand->purpose == RESUME && search->is_for_target)
            drop_what_harms(search, module);
    } else if (result) {
        take_exploration(search, module, errand, result);
    }
    batch_free(&errand->batch);
    snapshot_release(errand->base);
    trial_free(trial);
    free(errand);
}

void search_free(struct search *search)
{
    for (size_t i = 0; i < search->module_count; i++) {
        struct module *module = &search->modules[i];
        history_free(&module->history);
        moves_release(module->moves);
        snapshot_release(module->plain);
        snapshot_release(module->base);
        snapshot_release(module->confirmed);
    }
    experience_free(&search->experience);
    free(search->modules);
}
