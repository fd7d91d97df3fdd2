#include "tuner/engine/tuner.h"

#include "base/text.h"
#include "driver/system/parallel.h"
#include "driver/system/say.h"
#include "tuner/engine/mending.h"

#include <inttypes.h>

enum { MOST_FAILURES_IN_A_ROW = 16, BUDGET_PER_GRACE = 10 };

/* Some advice may crash a compiler. Advice that has compiled before does not, and nor does all. */
static void note_ending(struct tuner *tuner, const struct trial *trial)
{
    enum purpose purpose = search_purpose(trial);
    struct err failure;
    if (trial->was_stopped || *tuner->breakdown.text)
        return;
    if (!*trial->failure.text) {
        tuner->failures_in_a_row = 0;
        tuner->has_explored |= purpose != PLAIN;
        return;
    }
    err_set(&failure, "%s: %s", tuner->workload->modules[trial->module].name, trial->failure.text);
    bool is_whole_target = tuner->workload->mode == WORKLOAD_WHOLE;
    if (purpose == RESUME && !process_blames_machine(trial->failure.text)) {
        if ((*map_at(&tuner->unresumed, trial->module + 1))++)
            tuner->breakdown = failure;
    } else if (process_blames_machine(trial->failure.text) ||
               (purpose == PLAIN ? is_whole_target
                                 : ++tuner->failures_in_a_row >= MOST_FAILURES_IN_A_ROW))
        tuner->breakdown = failure;
    else if (purpose == PLAIN)
        say("leaving out %s", failure.text);
    else
        tuner->last_failure = failure;
}

static bool may_go_on(const struct tuner *tuner)
{
    return !*tuner->breakdown.text && !tuner->pool.is_interrupted;
}

static void take(struct tuner *tuner, struct trial *trial)
{
    enum purpose purpose = search_purpose(trial);
    if (tuner->search.models && *trial->model_problem.text) {
        say("going on without the model: %s", trial->model_problem.text);
        tuner->search.models = NULL;
    }
    tuner->budget.trials += purpose != PLAIN;
    tuner->awaited -= purpose == PLAIN || purpose == RESUME;
    note_ending(tuner, trial);
    search_take(&tuner->search, trial);
    const struct snapshot *plain = tuner->search.modules->plain;
    if (purpose != PLAIN || tuner->search.module_count > 1 || !plain)
        return;
    pool_bound(&tuner->pool, plain);
    if (tuner->workload->mode == WORKLOAD_WHOLE)
        guarding_begin(tuner->guarding, &plain->bytes, &tuner->breakdown);
}

/* A trial that ran beside its module's plain one waits until that has been taken. */
static void serve(struct tuner *tuner)
{
    struct trial *trial = pool_wait(&tuner->pool);
    if (trial && search_purpose(trial) != PLAIN && !tuner->search.modules[trial->module].trials) {
        tuner->held = trial;
    } else if (trial) {
        take(tuner, trial);
        if (tuner->held)
            take(tuner, tuner->held);
        tuner->held = NULL;
    }
    if (!may_go_on(tuner))
        pool_cancel(&tuner->pool);
}

static void start_awaited(struct tuner *tuner, size_t module, const struct map *rules)
{
    tuner->awaited++;
    pool_start(&tuner->pool, search_start(&tuner->search, module, rules));
}

static bool await(struct tuner *tuner, struct err *err)
{
    while (tuner->awaited || (tuner->pool.running && !may_go_on(tuner)))
        serve(tuner);
    return may_go_on(tuner) || FAIL(err, "%s",
                                    *tuner->breakdown.text ? tuner->breakdown.text
                                                           : "interrupted, with nothing written");
}

/* Once, as soon as enough of the plain compiles have been made to tell. */
static void foresee(struct tuner *tuner, uint64_t started_ms, size_t done)
{
    enum { LEAST_SAMPLE_MS = 1000 };
    size_t all = tuner->search.module_count;
    double spent = (double)(clock_millis() - started_ms);
    double rest = spent * (double)(all - done) / (double)done;
    if (tuner->budget.is_too_short || rest < budget_left_ms(&tuner->budget) ||
        spent < fmin(LEAST_SAMPLE_MS, budget_whole_ms(&tuner->budget) / 10))
        return;
    tuner->budget.is_too_short = true;
    say("warning: compiling all %zu modules plain will take about %.0f s, which leaves none of the "
        "--budget for the search (give it at least five times that)",
        all, ceil((spent + rest) / 1000));
}

/* With NULL rules, each module's plain trial. */
static void start_each(struct tuner *tuner, const struct map *rules)
{
    struct pool *pool = &tuner->pool;
    uint64_t started_ms = clock_millis();
    for (size_t i = 0; may_go_on(tuner) && i < tuner->search.module_count; i++) {
        while (pool->running == pool->width)
            serve(tuner);
        if (!rules && i > pool->running)
            foresee(tuner, started_ms, i - pool->running);
        if (may_go_on(tuner) && (!rules || rules[i].count))
            start_awaited(tuner, i, rules ? &rules[i] : NULL);
    }
}

/* The plain trial of a lone module would leave the other cores idle. */
static void start_ahead(struct tuner *tuner, const struct map *rules)
{
    if (!rules || tuner->search.module_count > 1 || tuner->pool.width < 2 || !may_go_on(tuner))
        return;
    struct trial *seed = rules->count ? NULL : search_start_seed(&tuner->search, 0);
    if (seed)
        pool_start(&tuner->pool, seed);
    if ((tuner->has_resumed = rules->count))
        start_awaited(tuner, 0, rules);
}

/* A module of many units would otherwise have its first trial on one core. A failure shows there.
 */
static void warm_up(struct tuner *tuner)
{
    const struct search *search = &tuner->search;
    uint32_t count = search->module_count == 1 && search->experience.ideas.reuse
                         ? tuner->workload->modules->unit_count - 1
                         : 0;
    struct trial *trials = mem_alloc(count * sizeof *trials);
    for (uint32_t i = 0; i < count; i++)
        trials[i] =
            (struct trial){.kinds = search->kinds, .models = search->models, .warms = i + 1};
    pool_run_all(&tuner->pool, trials, count, 0);
    while (count)
        trial_free(&trials[--count]);
    free(trials);
}

bool tuner_open(struct tuner *tuner, const struct lever *const *chosen, const struct map *ahead,
                struct err *err)
{
    tuner->search.is_for_target = workload_has_target(tuner->workload);
    tuner->search.constraints[0] = guarding_constraint(tuner->guarding, tuner->workload);
    tuner->search.experience.prices.objective = &tuner->size.objective;
    search_open(&tuner->search, tuner->workload->module_count, chosen);
    tuner->tally = (struct tally){tuner->workload, &tuner->search,  &tuner->pool,
                                  &tuner->budget,  tuner->guarding, &tuner->size};
    if (!pool_open(&tuner->pool, tuner->workload, tuner->budget.width, err))
        return false;
    if (tuner->uses_messages)
        pool_use_messages(&tuner->pool);
    warm_up(tuner);
    start_each(tuner, NULL);
    start_ahead(tuner, ahead);
    return await(tuner, err) && tally_open(&tuner->tally, err) &&
           (tuner->tally.plain.code || FAIL(err, "no module compiles to any code"));
}

static bool resume_failed(struct tuner *tuner, struct map *rules, struct err *err)
{
    for (size_t i = 0; i < tuner->search.module_count; i++) {
        if (!map_find(&tuner->unresumed, i + 1))
            continue;
        tuner_halt(tuner);
        if (!mending_drop_breakers(&tuner->search, &tuner->pool, i,
                                   tuner->workload->modules[i].name, &rules[i], err))
            return false;
        start_awaited(tuner, i, &rules[i]);
        if (!await(tuner, err))
            return false;
    }
    return true;
}

bool tuner_resume(struct tuner *tuner, struct map *rules, struct err *err)
{
    if (*tuner->guarding->lack.text)
        return true;
    if (!tuner->has_resumed)
        start_each(tuner, rules);
    return await(tuner, err) && resume_failed(tuner, rules, err) &&
           (!tuner->budget.trials || tally_update(&tuner->tally, false, err));
}

bool tuner_restart(struct tuner *tuner, const struct map *rules, struct err *err)
{
    for (size_t i = 0; may_go_on(tuner) && i < tuner->search.module_count; i++) {
        while (tuner->pool.running == tuner->pool.width)
            serve(tuner);
        if (!rules[i].count || !may_go_on(tuner))
            continue;
        guarding_rebase(tuner->guarding, i);
        tuner->awaited++;
        pool_start(&tuner->pool, search_start_anew(&tuner->search, i, &rules[i]));
    }
    return await(tuner, err) && tally_update(&tuner->tally, false, err);
}

void tuner_halt(struct tuner *tuner)
{
    for (pool_cancel(&tuner->pool); tuner->pool.running;)
        serve(tuner);
    pool_end_pauses(&tuner->pool);
}

static void show_progress(struct tuner *tuner)
{
    const struct tally *tally = &tuner->tally;
    if (clock_millis() < tuner->next_progress_ms)
        return;
    tuner->next_progress_ms =
        clock_millis() + say_progress("%" PRId64 " %s saved (%.1f%%), %" PRIu64
                                      " trial%s, %.0f s left",
                                      tally->plain.code - tally->best.code,
                                      tuner->search.is_for_target ? "bytes" : "bytes of code",
                                      tally->curve[tally->curve_count - 1].y, tuner->budget.trials,
                                      text_plural(tuner->budget.trials),
                                      ceil(fmax(budget_left_ms(&tuner->budget), 0) / 1000));
}

void tuner_tell_of_guards(const struct tuner *tuner)
{
    if (tuner->guarding->refused.count)
        say("the guards turned down changes to %zu function%s, and took %.1f s",
            tuner->guarding->refused.count, text_plural(tuner->guarding->refused.count),
            (double)tuner->guarding->millis / 1000);
}

bool tuner_run(struct tuner *tuner, struct err *err)
{
    struct pool *pool = &tuner->pool;
    struct err problem;
    if (*tuner->guarding->lack.text) {
        say("warning: %s; so nothing is tuned", tuner->guarding->lack.text);
        tuner_halt(tuner);
        return true;
    }
    budget_reserve(&tuner->budget, tally_reserve(&tuner->tally));
    uint64_t started_ms = clock_millis();
    /* Past the deadline only confirmations start. To cut one short would lose all that it has. */
    double grace_ms = budget_whole_ms(&tuner->budget) / BUDGET_PER_GRACE;
    while (may_go_on(tuner) && budget_left_ms(&tuner->budget) > -grace_ms) {
        budget_feel(&tuner->budget, parallel_crowding());
        for (struct trial *trial;
             pool->running < pool->width && (trial = search_next(&tuner->search, &tuner->budget));)
            pool_start(pool, trial);
        /* The last link may fail a guard, which leaves more to confirm. */
        bool is_last = !pool->running;
        if (is_last && !tuner->search.has_news)
            break;
        show_progress(tuner);
        if (!is_last)
            serve(tuner);
        /* A link that is interrupted is no failure of the link. */
        if (may_go_on(tuner) && tuner->search.has_news &&
            (is_last || clock_millis() >= tuner->tally.next_ms) &&
            !tally_update(&tuner->tally, false, &problem) && !pool_is_interrupted(pool))
            tuner->breakdown = problem;
    }
    if (pool->is_interrupted)
        say("interrupted, so the best so far is kept");
    tuner_halt(tuner);
    if (tuner->search.experience.judged)
        say("the search judged %" PRIu64 " moves in %.1f s", tuner->search.experience.judged,
            (double)(clock_millis() - started_ms) / 1000);
    tuner_tell_of_guards(tuner);
    if (!tuner->has_explored && !*tuner->breakdown.text)
        tuner->breakdown = tuner->last_failure;
    return *tuner->breakdown.text ? FAIL(err, "%s", tuner->breakdown.text)
                                  : tally_update(&tuner->tally, true, err);
}

bool tuner_compile(struct tuner *tuner, const struct map *rules, struct snapshot **snapshots,
                   size_t count, struct err *err)
{
    struct trial *trials = mem_alloc(count * sizeof *trials);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        if (snapshots[i] || !rules[i].count)
            continue;
        trials[i] = (struct trial){i % tuner->search.module_count, rules[i], tuner->search.kinds,
                                   .has_settled_rules = true};
        trial_bound(&trials[i], tuner->tally.bests[trials[i].module]);
    }
    pool_run_all(&tuner->pool, trials, count, tuner->cutoff_ms);
    for (size_t i = 0; i < count; i++) {
        ok = ok && (!*trials[i].failure.text || FAIL(err, "%s", trials[i].failure.text));
        if (*trials[i].failure.text)
            snapshot_release(trials[i].snapshot);
        else if (trials[i].kinds)
            snapshots[i] = trials[i].snapshot;
    }
    free(trials);
    return ok;
}

void tuner_free(struct tuner *tuner)
{
    tuner_halt(tuner);
    pool_close(&tuner->pool);
    tally_free(&tuner->tally);
    search_free(&tuner->search);
    size_objective_forget(&tuner->size);
    map_free(&tuner->unresumed);
}
