#include "clients/cli/trial/rollout.h"

#include "base/list.h"
#include "clients/cli/launcher/attempt.h"
#include "clients/cli/system/process.h"
#include "clients/cli/trial/baseline.h"

#include <math.h>

struct run {
    struct compile compile;
    struct rollout *rollout;
    struct err problem; /* with the reward */
};

static bool compile_plain(const void *owner, struct buf *object, struct err *err)
{
    const struct rollout *rollout = owner;
    return corpus_compile(rollout->corpus, rollout->module, object, err);
}

/* What the whole corpus's link saves, over the size of this module's plain object. */
static bool measure_linked(struct rollout *rollout, const struct buf *bytes, struct err *err)
{
    struct baseline baseline;
    struct object object;
    if (!object_measure(&object, bytes, err))
        return false;
    if (!baseline_load(&baseline, rollout->corpus, (ptrdiff_t)rollout->module, err)) {
        object_free(&object);
        return false;
    }
    const struct plain plain = baseline.modules[rollout->module];
    int64_t saved =
        plain.share - weight_total(linkage_share(&baseline.linkage, rollout->module, &object));
    rollout->score = (struct score){(double)saved / fmax((double)plain.total, 1),
                                    (double)(plain.total - saved), (double)plain.total, true};
    baseline_free(&baseline);
    object_free(&object);
    return plain.total >= 0 || FAIL(err, "the module has no baseline");
}

static bool measure(const struct compile *compile, const struct job_grant *grant,
                    const struct buf *object, double *reward)
{
    (void)grant;
    struct run *run = OWNER(compile, struct run, compile);
    struct rollout *rollout = run->rollout;
    if (!rollout->reward)
        return false;
    const struct plain_compile plain = {corpus_stamp(rollout->corpus, rollout->module),
                                        rollout->corpus->modules.items[rollout->module],
                                        compile_plain, rollout};
    struct err err;
    bool ok = rollout->reward == REWARD_SIZE && !rollout->unlinked
                  ? measure_linked(rollout, object, &err)
                  : reward_measure(rollout->reward, object, &plain, &rollout->score, &err);
    if (!ok)
        run->problem = err;
    *reward = rollout->score.reward;
    return ok;
}

static bool attempt_module(struct run *run, const struct job_grant *grant,
                           struct connection *connection, struct err *err)
{
    struct attempt attempt;
    attempt_run(&attempt, &run->compile, grant, connection);
    run->rollout->decisions = attempt.decisions;
    run->rollout->object = attempt.held.bytes[HELD_OUTPUT];
    attempt.held.bytes[HELD_OUTPUT] = (struct buf){0};
    if (attempt.verdict == VERDICT_VOID)
        *err = attempt.cause;
    else if (attempt.status)
        process_describe(run->compile.argv[0], attempt.status, &attempt.held.bytes[HELD_ERRORS],
                         err);
    else
        *err = run->problem;
    held_close(&attempt.held);
    return !*err->text;
}

bool rollout_run(struct rollout *rollout, struct err *err)
{
    struct strv argv = {0};
    if (!corpus_command(rollout->corpus, rollout->module, rollout->remarks, &argv, err)) {
        strv_free(&argv);
        return false;
    }
    struct run run = {.rollout = rollout};
    struct connection connection;
    struct job_grant grant;
    compile_read(&run.compile, argv.items, NULL);
    /* Policies know a module by its source, as they would in a build. */
    strv_free(&run.compile.reading.sources);
    strv_adopt(&run.compile.reading.sources,
               corpus_source(rollout->corpus, rollout->module, false));
    run.compile.reading.output = rollout->corpus->modules.items[rollout->module];
    run.compile.measure = measure;
    run.compile.output_is_data = run.compile.is_disposable = true;
    bool ok = connection_open(&connection, NULL, err) &&
              compile_request(&run.compile, &connection.out, err) &&
              connection_expect_grant(&connection, &grant, err) &&
              (grant.job || FAIL(err, "no rule of the daemon's config matches the module")) &&
              attempt_module(&run, &grant, &connection, err);
    connection_close(&connection);
    compile_free(&run.compile);
    strv_free(&argv);
    return ok;
}
