#include "clients/cli/tune/tuner.h"

#include "base/text.h"
#include "clients/cli/system/say.h"

#include <inttypes.h>

enum { MOST_FAILURES_IN_A_ROW = 16 };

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
    bool is_whole_target = tuner->workload->target && !tuner->workload->link;
    if (process_blames_machine(trial->failure.text) || purpose == RESUME ||
        (purpose == PLAIN ? is_whole_target : ++tuner->failures_in_a_row >= MOST_FAILURES_IN_A_ROW))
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

static void serve(struct tuner *tuner)
{
    struct trial *trial = pool_wait(&tuner->pool);
    if (trial && tuner->search.models && *trial->model_problem.text) {
        say("going on without the model: %s", trial->model_problem.text);
        tuner->search.models = NULL;
    }
    if (trial) {
        tuner->budget.trials++;
        note_ending(tuner, trial);
        search_take(&tuner->search, trial);
    }
    if (!may_go_on(tuner))
        pool_cancel(&tuner->pool);
}

/* With NULL rules, each module's plain trial. */
static bool start_each(struct tuner *tuner, const struct map *rules, struct err *err)
{
    struct pool *pool = &tuner->pool;
    for (size_t i = 0; may_go_on(tuner) && i < tuner->search.module_count; i++) {
        if (!rules || rules[i].count)
            pool_start(pool, search_start(&tuner->search, i, rules ? &rules[i] : NULL));
        while (pool->running == pool->width)
            serve(tuner);
    }
    while (pool->running)
        serve(tuner);
    return may_go_on(tuner) || FAIL(err, "%s",
                                    *tuner->breakdown.text ? tuner->breakdown.text
                                                           : "interrupted, with nothing written");
}

/* A module of many units would otherwise have its first trial on one core. A failure shows there.
 */
static void warm_up(struct tuner *tuner)
{
    struct pool *pool = &tuner->pool;
    uint32_t left =
        tuner->workload->module_count == 1 ? tuner->workload->modules->unit_count - 1 : 0;
    while (pool->running || (left && !pool->is_interrupted)) {
        if (left && !pool->is_interrupted && pool->running < pool->width) {
            const struct trial trial = {
                .kinds = tuner->search.kinds, .models = tuner->search.models, .warms = left--};
            pool_start(pool, mem_copy(&trial, sizeof trial));
            continue;
        }
        struct trial *done = pool_wait(pool);
        if (done)
            trial_free(done);
        free(done);
    }
}

bool tuner_open(struct tuner *tuner, const struct lever *const *chosen, struct err *err)
{
    tuner->search.is_for_target = tuner->workload->target;
    search_open(&tuner->search, tuner->workload->module_count, chosen);
    tuner->tally = (struct tally){tuner->workload, &tuner->search, &tuner->pool, &tuner->budget};
    if (!pool_open(&tuner->pool, tuner->workload, tuner->budget.width, err))
        return false;
    warm_up(tuner);
    return start_each(tuner, NULL, err) && tally_open(&tuner->tally, err) &&
           (tuner->tally.plain.code || FAIL(err, "no module compiles to any code"));
}

bool tuner_resume(struct tuner *tuner, const struct map *rules, struct err *err)
{
    uint64_t before = tuner->budget.trials;
    return start_each(tuner, rules, err) &&
           (tuner->budget.trials == before || tally_update(&tuner->tally, err));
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
                                      tuner->workload->target ? "bytes" : "bytes of code",
                                      tally->curve[tally->curve_count - 1].y, tuner->budget.trials,
                                      text_plural(tuner->budget.trials),
                                      ceil(fmax(budget_left_ms(&tuner->budget), 0) / 1000));
}

bool tuner_run(struct tuner *tuner, struct err *err)
{
    struct pool *pool = &tuner->pool;
    struct err problem;
    tuner->budget.deadline_ms -= tally_reserve(&tuner->tally);
    while (may_go_on(tuner) && budget_left_ms(&tuner->budget) > 0) {
        for (struct trial *trial;
             pool->running < pool->width && (trial = search_next(&tuner->search, &tuner->budget));)
            pool_start(pool, trial);
        if (!pool->running)
            break;
        show_progress(tuner);
        serve(tuner);
        /* A link that is interrupted is no failure of the link. */
        if (may_go_on(tuner) && tuner->search.has_news && clock_millis() >= tuner->tally.next_ms &&
            !tally_update(&tuner->tally, &problem) && !pool_is_interrupted(pool))
            tuner->breakdown = problem;
    }
    if (pool->is_interrupted)
        say("interrupted, so the best so far is kept");
    for (pool_cancel(pool); pool->running;)
        serve(tuner);
    if (!tuner->has_explored && !*tuner->breakdown.text)
        tuner->breakdown = tuner->last_failure;
    return *tuner->breakdown.text ? FAIL(err, "%s", tuner->breakdown.text)
                                  : tally_finish(&tuner->tally, err);
}

bool tuner_compile(struct tuner *tuner, const struct map *rules, struct snapshot **snapshots,
                   size_t count, struct err *err)
{
    struct pool *pool = &tuner->pool;
    struct trial *trials = mem_alloc(count * sizeof *trials);
    bool ok = true;
    /* Later ones have more rules, and take longer. */
    for (size_t left = count; pool->running || (ok && left);) {
        if (ok && left && pool->running < pool->width) {
            struct trial *trial = &trials[--left];
            *trial = (struct trial){left % tuner->search.module_count, rules[left],
                                    tuner->search.kinds, .has_settled_rules = true};
            if (!snapshots[left] && rules[left].count) {
                trial_bound(trial, tuner->tally.bests[trial->module]);
                pool_start(pool, trial);
            }
            continue;
        }
        const struct trial *done = pool_wait(pool);
        if (pool->is_interrupted)
            pool_cancel(pool);
        if (done) {
            ok = ok && (!*done->failure.text || FAIL(err, "%s", done->failure.text));
            snapshots[done - trials] = done->snapshot;
        }
    }
    free(trials);
    return ok;
}

void tuner_free(struct tuner *tuner)
{
    pool_close(&tuner->pool);
    tally_free(&tuner->tally);
    search_free(&tuner->search);
}
