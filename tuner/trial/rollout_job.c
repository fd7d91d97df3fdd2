#include "tuner/trial/rollout_job.h"

#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "driver/client/attempt.h"
#include "driver/client/pairs.h"
#include "driver/compiler/plugin.h"
#include "driver/compiler/request.h"
#include "driver/system/process.h"
#include "tuner/trial/scoring.h"

#include <fcntl.h>

struct run {
    struct compile compile;
    struct rollout *rollout;
    struct err problem; /* with the reward */
};

static bool measure(const struct compile *compile, const struct job_grant *grant,
                    const struct buf *object, double *reward)
{
    (void)grant;
    struct run *run = OWNER(compile, struct run, compile);
    struct rollout *rollout = run->rollout;
    if (!rollout->reward)
        return false;
    struct err err;
    bool ok = scoring_measure(rollout, object, &err);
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

static struct strv plugin_settings(const struct rollout *rollout)
{
    const char *settings[][2] = {{"FUNCTION", rollout->function},
                                 {"EMIT", rollout->view},
                                 {"CONTROL", rollout->control},
                                 {"TALLY", rollout->tally}};
    struct strv environment = {0};
    for (size_t i = 0; i < COUNT(settings); i++)
        if (settings[i][1])
            strv_adopt(&environment, mem_format("CCGYM_%s=%s", settings[i][0], settings[i][1]));
    return environment;
}

bool rollout_check(const struct rollout *rollout, struct err *err)
{
    const struct corpus *corpus = rollout->corpus;
    if (corpus->compiler.plugin ||
        !(rollout->function || rollout->view || rollout->control || rollout->tally))
        return true;
    if (corpus->is_for_gcc)
        return FAIL(err, "the corpus is for gcc, which has no LLVM IR");
    plugin_explain_lack(&corpus->compiler, err);
    return false;
}

static void ask_for_texts(const struct rollout *rollout, struct strv *argv)
{
    for (size_t i = 0; rollout->makes_assembly && i < argv->count; i++)
        if (text_among(argv->items[i], NAMES("-c", "-emit-obj")))
            mem_replace(&argv->items[i], "-S");
    if (rollout->all_remarks && rollout->corpus->is_for_gcc)
        strv_adopt(argv, mem_format("-fopt-info-optimized-missed=%s", rollout->all_remarks));
    else if (rollout->all_remarks && strv_contains(argv, "-cc1"))
        STRV_ADD(argv, "-opt-record-file", rollout->all_remarks);
    else if (rollout->all_remarks)
        strv_adopt(argv, mem_format("-foptimization-record-file=%s", rollout->all_remarks));
}

/* The agent gets the job's request at the start of its stream, which ends when this process does.
 */
static bool attempt_with_agent(struct run *run, struct err *err)
{
    const char *pair = run->rollout->pair, *name = text_basename(pair);
    const struct kind *kind = kind_named(name);
    const struct job_grant grant = {.pair_count = 1, .pairs = {{name, name, run->rollout->growth}}};
    char *dir = mem_copy(pair, (size_t)(name - pair)), *fifo = mem_format("%s.out", pair);
    struct connection connection = {.fd = -1,
                                    .passed = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    const int stream = open(fifo, O_RDWR | O_CLOEXEC);
    bool ok =
        ((kind && stream >= 0) || FAIL(err, "%s is no pair that is named after a kind", pair)) &&
        compile_request(&run->compile, &connection.out, err) &&
        (!*run->compile.obstacle.text || FAIL(err, "%s", run->compile.obstacle.text)) &&
        (compile_can_ask(&run->compile, kind, err) ||
         FAIL(err, "%s", *err->text ? err->text : "this compiler has no such decisions")) &&
        file_write_fd(stream, connection.out.data, connection.out.size) &&
        attempt_module(run, &grant, &connection, err);
    if (kind && stream >= 0)
        pairs_remove(&connection);
    connection_close(&connection);
    free(fifo);
    free(dir);
    return ok;
}

static bool attempt_with_daemon(struct run *run, struct err *err)
{
    struct connection connection;
    struct job_grant grant;
    bool ok = connection_open(&connection, NULL, err) &&
              compile_request(&run->compile, &connection.out, err) &&
              connection_expect_grant(&connection, &grant, err) &&
              (grant.job || FAIL(err, "no rule of the daemon's config matches the module")) &&
              attempt_module(run, &grant, &connection, err);
    connection_close(&connection);
    return ok;
}

bool rollout_run(struct rollout *rollout, struct err *err)
{
    struct strv argv = {0};
    if (!corpus_command(rollout->corpus, rollout->module, rollout->remarks, &argv, err)) {
        strv_free(&argv);
        return false;
    }
    ask_for_texts(rollout, &argv);
    struct run run = {.rollout = rollout};
    struct strv environment = plugin_settings(rollout);
    compile_read(&run.compile, argv.items, NULL);
    /* Policies know a module by its source, as they would in a build. */
    strv_free(&run.compile.reading.sources);
    strv_adopt(&run.compile.reading.sources,
               corpus_source(rollout->corpus, rollout->module, false));
    run.compile.reading.output = rollout->corpus->modules.items[rollout->module];
    run.compile.module = rollout->name ? rollout->name : run.compile.reading.output;
    run.compile.environment = environment.items;
    run.compile.needs_plugin = environment.count;
    run.compile.measure = measure;
    run.compile.output_is_data = run.compile.is_disposable = true;
    bool ok = rollout->pair ? attempt_with_agent(&run, err) : attempt_with_daemon(&run, err);
    compile_free(&run.compile);
    strv_free(&environment);
    strv_free(&argv);
    return ok;
}
