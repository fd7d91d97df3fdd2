#include "tuner/trial/trial.h"

#include "base/clock.h"
#include "driver/compiler/request.h"

void workload_note_kinds(struct workload *workload, const struct compile *compile)
{
    struct err lack;
    for (size_t i = 0; i < kind_count; i++) {
        workload->asks[i] |= compile_can_ask(compile, kinds[i], &lack);
        if (*lack.text && kinds[i]->choice_name && !kinds[i]->is_only_for_corpus &&
            !*workload->lack.text && !compile_is_foreign(compile, kinds[i]))
            workload->lack = lack;
    }
}

bool workload_asks(const struct workload *workload, const struct kind *kind)
{
    size_t at = 0;
    while (kinds[at] != kind)
        at++;
    return workload->asks[at];
}

void trial_bound(struct trial *trial, const struct snapshot *base)
{
    trial->most_steps = 1000 + 4ULL * base->step_count;
    trial->most_millis = 20000 + 10 * base->millis;
}

bool trial_offer(struct trial *trial, struct runner *runner, uint32_t unit,
                 const struct compile *compile, struct buf *output)
{
    const struct kind *const *all = trial->kinds, *asked[JOB_MOST_PAIRS + 1] = {0};
    for (size_t i = 0, count = 0; all[i]; i++)
        if (all[i]->choice_name && compile_can_ask(compile, all[i], &(struct err){""}))
            asked[count++] = all[i];
    trial->kinds = asked;
    bool ok = trial_compile(trial, runner, unit, compile, output);
    trial->kinds = all;
    return ok;
}

bool trial_read_code(struct trial *trial)
{
    uint64_t started_ms = clock_millis();
    if (!trial->reads_code)
        return true;
    trial->code = trial->generated
                      ? binary_read(trial->generated, trial->generated_count, "", &trial->failure)
                      : binary_read(&trial->snapshot->bytes, 1, "", &trial->failure);
    trial->lap.reading_ms = clock_millis() - started_ms;
    return trial->code;
}

/* An LTO link's functions have theirs from its objects, which a trial with a focus has too. */
static void note_code(struct snapshot *snapshot, const struct binary *code)
{
    struct map hashes = {0};
    for (const struct label *label = code->labels; label < code->labels + code->label_count;
         label++)
        *map_at(&hashes, label->lasting) += code->routines[label->routine].code_hash;
    for (struct function *one = snapshot->functions;
         one < snapshot->functions + snapshot->function_count; one++)
        one->code = one->code ? one->code : map_get(&hashes, one->lasting_hash);
    map_free(&hashes);
}

void trial_run(struct trial *trial, const struct workload *workload, struct runner *runner)
{
    uint64_t started_ms = clock_millis();
    trial->snapshot = snapshot_new();
    trial->target = workload->target;
    if (workload->run(workload, runner, trial) &&
        (trial->snapshot->is_real || snapshot_weigh(trial->snapshot, &trial->failure)) &&
        trial_read_code(trial))
        snapshot_settle(trial->snapshot);
    if (trial->code)
        note_code(trial->snapshot, trial->code);
    trial->lap.all_ms = clock_millis() - started_ms;
    if (!trial->snapshot->link_millis)
        trial->snapshot->millis = trial->lap.all_ms + trial->lap.spared_ms;
}

bool trial_was_focused(const struct trial *trial)
{
    return trial->focus.size && trial->lap.late_ms;
}

void trial_free(struct trial *trial)
{
    binary_free(trial->code);
    while (trial->generated_count)
        buf_free(&trial->generated[--trial->generated_count]);
    free(trial->generated);
    buf_free(&trial->focus);
    map_free(&trial->rules);
    snapshot_release(trial->snapshot);
}
