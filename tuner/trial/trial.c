#include "tuner/trial/trial.h"

#include "base/clock.h"
#include "driver/compiler/request.h"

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

bool trial_read_code(struct trial *trial, const struct buf *files, size_t count)
{
    uint64_t started_ms = clock_millis();
    if (!trial->reads_code || trial->code)
        return true;
    trial->code = binary_read(files, count, "", &trial->failure);
    trial->lap.reading_ms = clock_millis() - started_ms;
    return trial->code;
}

void trial_run(struct trial *trial, const struct workload *workload, struct runner *runner)
{
    uint64_t started_ms = clock_millis();
    trial->snapshot = snapshot_new();
    trial->target = workload->target;
    if (workload->run(workload, runner, trial) &&
        (trial->snapshot->is_real || snapshot_weigh(trial->snapshot, &trial->failure)) &&
        trial_read_code(trial, &trial->snapshot->bytes, 1))
        snapshot_settle(trial->snapshot);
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
    buf_free(&trial->focus);
    map_free(&trial->rules);
    snapshot_release(trial->snapshot);
}
