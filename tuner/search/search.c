#include "tuner/search/search.h"

#include "base/list.h"

enum { TRIALS_PER_CONFIRMATION = 5, MOST_TRIALS_PER_CONFIRMATION = 16 };

void search_open(struct search *search, size_t module_count, const struct lever *const *chosen)
{
    search->modules = mem_alloc(module_count * sizeof *search->modules);
    search->module_count = module_count;
    for (size_t i = 0; i < module_count; i++)
        search->modules[i] = (struct module){.history.module = i, .promise = 1};
    size_t kind = 0;
    for (size_t i = 0; search->asks_about_speed && i < kind_count; i++)
        if (kinds[i]->is_for_speed)
            search->kinds[kind++] = kinds[i];
    for (size_t i = 0, lever = 0; levers[i]; i++) {
        bool is_chosen = levers_have(chosen, levers[i]);
        if (is_chosen)
            search->levers[lever++] = levers[i];
        if (is_chosen ||
            (search->asks_about_speed && kind_named(levers[i]->kind)->is_about_calls) ||
            (search->other_kinds && strv_contains(search->other_kinds, levers[i]->kind)))
            search->kinds[kind++] = kind_named(levers[i]->kind);
    }
    for (const struct lever *const *lever = search->levers; search->models && *lever; lever++)
        if (models_decide(search->models, (*lever)->kind))
            search->seeds |=
                kind_named((*lever)->kind)->is_about_calls ? OBEYS_CALLS : OBEYS_PASSES;
}

static struct pending *start(struct search *search, struct module *module, enum purpose purpose,
                             const struct map *rules)
{
    struct pending *pending = mem_alloc(sizeof *pending);
    bool reuses = search->experience.ideas.reuse;
    *pending = (struct pending){{module->history.module, map_copy(rules), search->kinds,
                                 search->models, .has_settled_rules = purpose != RESUME && reuses,
                                 .pauses = purpose != SEED && purpose != EXPLORE && reuses,
                                 .reads_code = search->constraints[0]},
                                purpose};
    if (module->base) {
        pending->base = snapshot_hold(module->base);
        trial_bound(&pending->trial, module->base);
    }
    module->running++;
    return pending;
}

struct trial *search_start(struct search *search, size_t module, const struct map *rules)
{
    return &start(search, &search->modules[module], rules ? RESUME : PLAIN,
                  rules ? rules : &(struct map){0})
                ->trial;
}

struct trial *search_start_anew(struct search *search, size_t module, const struct map *rules)
{
    return &start(search, &search->modules[module], PLAIN, rules)->trial;
}

static struct trial *start_seed(struct search *search, struct module *module, unsigned due)
{
    struct trial *trial =
        &start(search, module, SEED, module->base ? &module->base->rules : &(struct map){0})->trial;
    module->seeded |= trial->obeys = due & OBEYS_PASSES ? OBEYS_PASSES : OBEYS_CALLS;
    /* What other trials found meanwhile would be lost to the models of passes, which alter most
     * functions. Those of calls alter few, and a lone module's other runners must not idle. */
    module->is_seeding = trial->obeys == OBEYS_PASSES || !module->base->link_millis;
    return trial;
}

struct trial *search_start_seed(struct search *search, size_t module)
{
    return search->models && search->seeds & OBEYS_PASSES
               ? start_seed(search, &search->modules[module], OBEYS_PASSES)
               : NULL;
}

/* The models of passes and those of calls get a trial each, so that one's losses do not hide the
 * other's gains. NULL if neither is due. */
static struct trial *seed(struct search *search, struct module *module, double left_ms)
{
    const struct snapshot *base = module->base;
    unsigned due = search->models ? search->seeds & ~module->seeded : 0;
    /* A link's options change which calls there are, so they come before those. */
    if (base->link_millis && (!module->is_past_wholesale || left_ms < 2.5 * (double)base->millis))
        due &= OBEYS_PASSES;
    if (!due || left_ms < 1.5 * pace_job_ms(base))
        return NULL;
    return start_seed(search, module, due);
}

/* Its share of all runners' time from now on. */
static double own_ms(const struct search *search, const struct module *module,
                     const struct budget *budget)
{
    return budget_left_ms(budget) * budget->width * module->price / fmax(search->price, 1);
}

/* A wholesale move takes a whole link, and one alone is unlikely to pay for that. */
static struct durations durations_for(const struct search *search, const struct module *module,
                                      const struct budget *budget, double left_ms)
{
    const double wholesale_share = 0.06;
    double job = pace_job_ms(module->base);
    struct durations durations =
        pace_durations(&module->pace, module->base, left_ms, own_ms(search, module, budget),
                       search->module_count > 1 ? 1 : budget->width);
    durations.takes_wholesale =
        !module->base->link_millis || fmax(module->pace.wholesale_ms, job) + job <
                                          wholesale_share * budget->width * budget_whole_ms(budget);
    return durations;
}

static struct trial *explore(struct search *search, struct module *module,
                             const struct budget *budget, double left_ms)
{
    uint64_t started_ms = clock_millis();
    const struct durations durations = durations_for(search, module, budget, left_ms);
    module->is_past_wholesale |= !durations.takes_wholesale;
    struct trial *seeding = seed(search, module, left_ms);
    if (seeding) {
        module_note_change(module, PHASE_EARLY);
        return seeding;
    }
    if (!module->moves)
        module->moves = moves_for(module->base, search->levers, search->experience.prices.objective,
                                  search->spared);
    struct batch batch =
        batch_pack(&search->experience, &module->history, module->moves, &durations);
    module->promise = batch.promise;
    module->is_past_wholesale |= !batch.is_wholesale;
    if (!batch.count) {
        batch_free(&batch);
        return NULL;
    }
    struct pending *pending = start(search, module, EXPLORE, &module->base->rules);
    pending->batch = batch;
    pending->trial.pauses = batch.phase == PHASE_LATE && module->pace.late_ms > 0;
    module->pace.is_paused |= pending->trial.pauses && search->module_count == 1;
    module->pace.wholesale_ms += batch.is_wholesale ? pace_job_ms(module->base) : 0;
    module_note_change(module, batch.phase);
    pending_mark_busy(pending, module, 1);
    batch_apply(&batch, &pending->trial.rules);
    focus_list_names(&batch.focus, module->base, &pending->trial.focus);
    pending->planning_ms = clock_millis() - started_ms;
    return &pending->trial;
}

/* An inline function stays in the program until every module has inlined it, so no module gains by
 * going first. To get past that, each is paid part of a function's cost for dropping its copy. */
static double copy_price(const struct budget *budget)
{
    static const double by_quarter[] = {0.8, 0.5, 0.25, 0.08, 0.08};
    return by_quarter[(size_t)(budget_progress(budget) * 4)];
}

/* Gains come more slowly in time, and a forecast then holds for longer. */
static bool is_due(const struct search *search, const struct module *module)
{
    uint64_t trials = TRIALS_PER_CONFIRMATION + (search->is_for_target ? module->trials / 10 : 0);
    return module->unconfirmed >=
           (double)(trials < MOST_TRIALS_PER_CONFIRMATION ? trials : MOST_TRIALS_PER_CONFIRMATION);
}

/* Exploring stops early enough to confirm every module's base. */
static double time_to_explore(const struct search *search, const struct budget *budget)
{
    double left = budget_left_ms(budget);
    for (size_t i = 0; i < search->module_count; i++) {
        const struct module *module = &search->modules[i];
        if (module->base &&
            (!module->base->is_real || module->running || module->base->link_millis))
            left -= 1.2 * pace_confirming_ms(&module->pace, module->base, module->changed) /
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

static struct trial *confirm(struct search *search, struct module *module)
{
    module->confirming++;
    module->unconfirmed = 0;
    module->changed = PHASE_LATE;
    return &start(search, module, CONFIRM, &module->base->rules)->trial;
}

/* Each module gets time in proportion to its price and its promise. */
struct trial *search_next(struct search *search, const struct budget *budget)
{
    enum { LEAST_PRICE = 64 };
    struct module *neediest = NULL, *paused = search->paused;
    double least = INFINITY, left = time_to_explore(search, budget);
    search->paused = NULL;
    search->experience.sweep_weight = sweep_weight(search, budget);
    if (search->experience.ideas.copies && (search->module_count > 1 || !search->is_for_target))
        search->experience.prices.copy = copy_price(budget);
    for (size_t i = 0; i < search->module_count; i++) {
        struct module *module = &search->modules[i];
        if (search->module_count > 1)
            module->pace.is_paused = module == paused;
        if (!module->base || module->is_seeding || !module->base->step_count)
            continue;
        double millis = pace_job_ms(module->base);
        bool is_done = left < 1.5 * pace_least_ms(&module->pace, module->base) ||
                       !budget_has_trials(budget) || module->promise <= 0;
        /* At the end, what one trial has just found cannot wait for another's confirmation. */
        if (!module->base->is_real && (module->confirming ? is_done && module->unconfirmed > 0
                                                          : is_done || is_due(search, module)))
            return confirm(search, module);
        bool keeps_runner = module == paused &&
                            (double)module->run_ms <
                                pace_longest_run_ms(module->base, own_ms(search, module, budget));
        double served = keeps_runner
                            ? 0
                            : ((double)module->spent_ms + (1 + 2 * module->running) * millis) /
                                  ((module->price + LEAST_PRICE) * sqrt(module->promise));
        if (!is_done && served < least) {
            least = served;
            neediest = module;
        }
    }
    struct trial *trial = neediest ? explore(search, neediest, budget, left) : NULL;
    return trial || !neediest ? trial : search_next(search, budget);
}

enum purpose search_purpose(const struct trial *trial)
{
    return OWNER(trial, struct pending, trial)->purpose;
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
