#include "clients/cli/tune/search.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "clients/cli/process.h"
#include "clients/cli/say.h"
#include "clients/cli/tune/blame.h"
#include "clients/cli/tune/tally.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS_PER_CONFIRMATION = 3, MOST_FAILURES_IN_A_ROW = 16 };

enum purpose { PLAIN, RESUME, SEED, FOLLOW, EXPLORE, CONFIRM };

struct errand {
    enum purpose purpose;
    struct batch batch;
    struct finding *findings;
    size_t finding_count;
};

static void rebase(struct search *search, struct module *module, struct snapshot *snapshot)
{
    snapshot_replace(&module->base, snapshot);
    moves_release(module->moves);
    module->moves = NULL;
    module->promise = fmax(module->promise, 0.5);
    search->is_outdated = true;
}

static bool is_cheaper(const struct search *search, const struct module *module,
                       const struct snapshot *snapshot)
{
    const struct prices *prices = &search->experience.prices;
    return snapshot_price(prices, module->notes.module, snapshot) <
           snapshot_price(prices, module->notes.module, module->base);
}

/* Findings can spoil each other. If they do so badly, those of the clusters that won go back to be
 * confirmed again, and of the others the best of each that had company. */
static void take_confirmation(struct search *search, struct module *module, struct errand *errand,
                              struct snapshot *result)
{
    struct map causes = {0};
    size_t count = errand->finding_count;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < errand->findings[i].rules.capacity; k++)
            if (errand->findings[i].rules.slots[k].key)
                *map_at(&causes, errand->findings[i].rules.slots[k].key) = i + 1;
    bool holds = result && is_cheaper(search, module, result);
    struct blame blame = blame_for(&search->experience.prices, module->notes.module, module->base,
                                   result ? result : module->base, &causes, count);
    size_t winners = 0;
    for (size_t i = 0; i < count; i++)
        winners += blame.gains[blame.of_cause[i]] > 0;
    for (size_t i = count; i-- > 0;) {
        uint32_t cluster = blame.of_cause[i];
        bool has_lost = blame.gains[cluster] <= 0;
        if (!holds &&
            (has_lost ? blame.cause_counts[cluster] > 1 : winners < count || i >= (count + 1) / 2))
            notes_add(&module->notes, errand->findings[i]);
        else
            map_free(&errand->findings[i].rules);
        blame.cause_counts[cluster] = 0;
    }
    if (holds)
        rebase(search, module, result);
    module->is_confirming = false;
    module->unconfirmed = holds ? 0 : TRIALS_PER_CONFIRMATION;
    blame_free(&blame);
    map_free(&causes);
    free(errand->findings);
}

/* Some advice may crash a compiler. Advice that has compiled before does not, and nor does all. */
static void note_failure(struct search *search, const struct trial *trial, enum purpose purpose)
{
    if (trial->was_stopped || search->trials.is_interrupted || *search->breakdown.text)
        return;
    if (!*trial->failure.text) {
        search->failures_in_a_row = 0;
        search->has_explored |= purpose != PLAIN;
        return;
    }
    struct err failure;
    err_set(&failure, "%s: %s", search->corpus->modules.items[trial->module], trial->failure.text);
    if (purpose != PLAIN)
        search->last_failure = failure;
    if (process_blames_machine(trial->failure.text) || purpose == RESUME ||
        (purpose != PLAIN && ++search->failures_in_a_row >= MOST_FAILURES_IN_A_ROW))
        search->breakdown = failure;
}

static void on_done(void *owner, const struct trial *trial)
{
    struct search *search = owner;
    struct module *module = &search->modules[trial->module];
    struct errand *errand = trial->owner;
    if (search->model && *trial->model_problem.text) {
        say("going on without the model: %s", trial->model_problem.text);
        search->model = NULL;
    }
    struct snapshot *result = *trial->failure.text ? NULL : trial->snapshot;
    note_failure(search, trial, errand->purpose);
    module->running--;
    module->trials++;
    module->spent_ms += trial->snapshot->millis;
    if (errand->purpose == PLAIN && result) {
        snapshot_replace(&module->plain, result);
        snapshot_replace(&module->best, result);
        snapshot_replace(&module->resumed, result);
        rebase(search, module, result);
    } else if (errand->purpose == PLAIN && !trial->was_stopped && !*search->breakdown.text) {
        say("leaving out %s: %s", search->corpus->modules.items[trial->module],
            trial->failure.text);
    } else if (errand->purpose == RESUME && result) {
        if (!module->leader)
            rebase(search, module, result);
        snapshot_replace(&module->resumed, result);
        module->has_started = true;
    } else if (errand->purpose == SEED) {
        module->is_seeding = false;
        module->obeys_model = result && is_cheaper(search, module, result);
        if (module->obeys_model)
            rebase(search, module, result);
    } else if (errand->purpose == FOLLOW) {
        snapshot_replace(&module->best, result ? result : module->plain);
        if (!result)
            snapshot_replace(&module->leader->best, module->leader->plain);
    } else if (errand->purpose == EXPLORE && result) {
        batch_judge(&errand->batch, result, &search->experience, &module->notes);
        module->unconfirmed += module->notes.finding_count > 0;
    } else if (errand->purpose == CONFIRM) {
        take_confirmation(search, module, errand, result);
    }
    batch_free(&errand->batch);
    free(errand);
    snapshot_release(trial->snapshot);
}

static void start(struct search *search, struct module *module, struct errand errand,
                  const struct map *rules)
{
    struct trial trial = {.module = module->notes.module,
                          .snapshot = snapshot_new(rules),
                          .model = search->model,
                          .obeys_model = module->obeys_model,

                          .owner = mem_copy(&errand, sizeof errand)};
    if (errand.batch.moves)
        batch_apply(&errand.batch, &trial.snapshot->rules);
    for (size_t i = 0; i < errand.finding_count; i++)
        for (const struct map_slot *slot = errand.findings[i].rules.slots;
             slot < errand.findings[i].rules.slots + errand.findings[i].rules.capacity; slot++)
            if (slot->key)
                *map_at(&trial.snapshot->rules, slot->key) = slot->value;
    if (module->base)
        trial_bound(&trial, module->base);
    module->running++;
    trials_start(&search->trials, trial);
}

static void show_progress(struct search *search)
{
    uint64_t now = clock_millis();
    if (now < search->next_progress_ms || !search->plain.code)
        return;
    search->next_progress_ms =
        now +
        say_progress("%" PRId64 " bytes of code saved (%.1f%%), %" PRIu64 " trials, %" PRIu64
                     " s left",
                     search->plain.code - search->best.code,
                     search->curve[search->curve_count - 1].y, search->trials.finished,
                     now < search->deadline_ms ? (search->deadline_ms - now + 999) / 1000 : 0);
}

static bool serve(struct search *search, struct err *err)
{
    return trials_serve(&search->trials, on_done, search, err) &&
           (!*search->breakdown.text || FAIL(err, "%s", search->breakdown.text));
}

/* Until at most `left` are running. */
static bool wait_until(struct search *search, unsigned left, struct err *err)
{
    bool ok = true;
    struct err later;
    while (search->trials.running > left) {
        ok = serve(search, ok ? err : &later) && ok;
        if (!ok || search->trials.is_interrupted)
            trials_cancel(&search->trials);
    }
    return ok;
}

/* One compile for each module to which `rules_for` gives rules. */
static bool compile_each(struct search *search, enum purpose purpose,
                         const struct map *(*rules_for)(const struct module *module,
                                                        const void *data),
                         const void *data, struct err *err)
{
    bool ok = true;
    for (size_t i = 0; ok && !search->trials.is_interrupted && i < search->corpus->modules.count;
         i++) {
        const struct map *rules = rules_for(&search->modules[i], data);
        if (rules)
            start(search, &search->modules[i], (struct errand){purpose}, rules);
        ok = wait_until(search, search->trials.width - 1, err);
    }
    struct err later;
    return wait_until(search, 0, ok ? err : &later) && ok &&
           (!search->trials.is_interrupted || FAIL(err, "interrupted, with nothing written"));
}

static const struct map *no_rules(const struct module *module, const void *none)
{
    (void)module;
    return none;
}

static void find_leaders(struct search *search)
{
    struct map firsts = {0};
    for (struct module *module = search->modules;
         module < search->modules + search->corpus->modules.count; module++) {
        if (!module->plain || !module->plain->call_count)
            continue;
        uint64_t *first = map_at(
            &firsts, hash_bytes(module->plain->mark.first, module->source, strlen(module->source)));
        if (*first)
            module->leader = &search->modules[*first - 1];
        else
            *first = module->notes.module + 1;
    }
    map_free(&firsts);
}

bool search_open(struct search *search, const struct corpus *corpus, unsigned width,
                 uint64_t budget_ms, struct err *err)
{
    search->corpus = corpus;
    search->started_ms = clock_millis();
    search->deadline_ms = search->started_ms + budget_ms;
    search->modules = mem_alloc(corpus->modules.count * sizeof *search->modules);
    for (size_t i = 0; i < corpus->modules.count; i++)
        search->modules[i] =
            (struct module){.source = corpus_source(corpus, i), .notes.module = i, .promise = 1};
    if (!trials_open(&search->trials, corpus, width, err) ||
        !compile_each(search, PLAIN, no_rules, &(struct map){0}, err))
        return false;
    search->plain = search->best = tally_total(search, SIDE_PLAIN);
    find_leaders(search);
    tally_mark(search);
    tally_bases(search);
    return search->plain.code || FAIL(err, "no module of the corpus compiles to any code");
}

static const struct map *filed_rules(const struct module *module, const void *file)
{
    const struct advice_module *found =
        module->plain ? advice_find(file, module->source, module->plain->mark) : NULL;
    return found && found->rules.count ? &found->rules : NULL;
}

bool search_resume(struct search *search, const struct advice_file *file, struct err *err)
{
    size_t all = 0, matched = 0;
    if (!compile_each(search, RESUME, filed_rules, file, err))
        return false;
    tally_bases(search);
    for (size_t i = 0; i < file->count; i++)
        all += file->modules[i].rules.count;
    for (struct module *module = search->modules;
         module < search->modules + search->corpus->modules.count; module++) {
        if (!module->base)
            continue;
        matched += module->base->rules.count;
        /* A module that has lost most of its rules may be another program's, of the same name. */
        const struct advice_module *found = advice_find(file, module->source, module->plain->mark);
        if (found && (found->mark.first == module->plain->mark.first ||
                      2 * module->base->rules.count >= found->rules.count))
            module->earlier = found;
    }
    if (all)
        say("resuming, with %zu of the file's %zu rules still matching (%zu%%)", matched, all,
            100 * matched / all);
    return true;
}

static int by_gain(const void *a, const void *b)
{
    const struct finding *one = a, *other = b;
    return (one->gain > other->gain) - (one->gain < other->gain);
}

static void confirm(struct search *search, struct module *module)
{
    struct notes *notes = &module->notes;
    qsort(notes->findings, notes->finding_count, sizeof *notes->findings, by_gain);
    module->is_confirming = true;
    start(search, module,
          (struct errand){CONFIRM, .findings = notes->findings,
                          .finding_count = notes->finding_count},
          &module->base->rules);
    notes->findings = NULL;
    notes->finding_count = 0;
}

static void seed(struct search *search, struct module *module)
{
    module->has_started = module->is_seeding = module->obeys_model = true;
    start(search, module, (struct errand){SEED}, &(struct map){0});
}

static void explore(struct search *search, struct module *module)
{
    if (!module->moves)
        module->moves = moves_for(module->base, SCOPE_ALIKE);
    struct batch batch = batch_pack(&search->experience, &module->notes, module->moves);
    module->promise = batch.promise;
    if (batch.count)
        start(search, module, (struct errand){EXPLORE, batch}, &module->base->rules);
    else
        batch_free(&batch);
}

/* Each module gets time in proportion to its bytes and its promise. Trials stop early enough to
 * leave time for confirming every module's findings. */
static bool start_next(struct search *search)
{
    struct module *end = search->modules + search->corpus->modules.count, *neediest = NULL;
    double least = INFINITY, left = (double)search->deadline_ms - (double)clock_millis();
    for (struct module *module = search->modules; module < end; module++)
        if (module->base && (module->notes.finding_count || module->running))
            left -= 1.2 * (double)module->base->millis / search->trials.width;
    for (struct module *module = search->modules; module < end; module++) {
        if (!module->base || module->leader || module->is_seeding || !module->base->call_count)
            continue;
        double millis = (double)module->base->millis;
        bool is_late = left < 1.5 * millis ||
                       (search->most_trials && search->trials.finished >= search->most_trials);
        if (module->notes.finding_count && !module->is_confirming &&
            (is_late || module->unconfirmed >= TRIALS_PER_CONFIRMATION)) {
            confirm(search, module);
            return true;
        }
        double bytes = module->bytes + 64;
        double served = ((double)module->spent_ms + (1 + 2 * module->running) * millis) /
                        (bytes * sqrt(module->promise));
        if (!is_late && module->promise > 0 && served < least) {
            least = served;
            neediest = module;
        }
    }
    if (neediest && search->model && !neediest->has_started)
        seed(search, neediest);
    else if (neediest)
        explore(search, neediest);
    return neediest;
}

static const struct map *leaders_rules(const struct module *module, const void *unused)
{
    (void)unused;
    return module->leader && module->leader->best->rules.count ? &module->leader->best->rules
                                                               : NULL;
}

/* Every copy of a shared function has a price, even one that the link drops. Otherwise no module
 * would be the first to give one up. The price falls in steps, towards what the link really costs.
 */
static void lower_copy_price(struct search *search)
{
    static const double steps[] = {0.8, 0.5, 0.25, 0.08};
    double by_time = (double)(clock_millis() - search->started_ms) /
                     (double)(search->deadline_ms - search->started_ms);
    double progress = fmax(by_time, search->most_trials ? (double)search->trials.finished /
                                                              (double)search->most_trials
                                                        : 0);
    if (search->experience.ideas.copies)
        search->experience.prices.copy = steps[progress < 1 ? (size_t)(progress * 4) : 3];
}

bool search_run(struct search *search, struct err *err)
{

    struct trials *trials = &search->trials;
    struct err later;
    bool ok = true;
    lower_copy_price(search);
    while (ok && !trials->is_interrupted && clock_millis() < search->deadline_ms) {
        while (trials->running < trials->width && start_next(search))
            continue;
        if (!trials->running)
            break;
        for (uint64_t finished = trials->finished; ok && finished == trials->finished &&
                                                   !trials->is_interrupted &&
                                                   clock_millis() < search->deadline_ms;) {
            ok = serve(search, err);
            show_progress(search);
        }
        lower_copy_price(search);
        if (search->is_outdated && clock_millis() >= search->next_link_ms)
            tally_bases(search);
    }
    if (trials->is_interrupted)
        say("interrupted, so the best so far is kept");
    trials_cancel(trials);
    wait_until(search, 0, &later);
    tally_bases(search);
    trials->is_interrupted = false;
    for (size_t i = 0; i < search->corpus->modules.count; i++)
        if (search->modules[i].obeys_model)
            snapshot_freeze(search->modules[i].best);
    if (!search->has_explored && !*search->breakdown.text)
        search->breakdown = search->last_failure;
    if (!ok || !compile_each(search, FOLLOW, leaders_rules, NULL, &later)) {
        for (struct module *module = search->modules;
             module < search->modules + search->corpus->modules.count; module++) {
            if (module->leader) {
                snapshot_replace(&module->best, module->plain);
                snapshot_replace(&module->leader->best, module->leader->plain);
            }
        }
    }
    search->best = tally_total(search, SIDE_BEST);
    tally_mark(search);
    return *search->breakdown.text ? FAIL(err, "%s", search->breakdown.text) : ok;
}

void search_free(struct search *search)
{
    for (struct module *module = search->modules;
         module && module < search->modules + search->corpus->modules.count; module++) {
        for (size_t i = 0; i < module->notes.finding_count; i++)
            map_free(&module->notes.findings[i].rules);
        free(module->notes.findings);
        map_free(&module->notes.tried);
        map_free(&module->notes.losses);
        moves_release(module->moves);
        snapshot_release(module->plain);
        snapshot_release(module->base);
        snapshot_release(module->resumed);
        snapshot_release(module->best);
        free(module->source);
    }
    if (search->modules)
        trials_close(&search->trials);
    linkage_free(&search->experience.prices.linkage);
    map_free(&search->experience.prices.dead);
    free(search->modules);
    free(search->curve);
}
