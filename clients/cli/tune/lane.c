#include "clients/cli/tune/lane.h"

#include "base/clock.h"
#include "base/file.h"
#include "clients/cli/process.h"
#include "proto/allocator.h"
#include "proto/model/executor.h"
#include "proto/policy_message.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

struct run {
    struct lane *lane;
    struct trial *trial;
    char *object, *remarks;
    pid_t pid;
    int leash, output;
    struct buf said;
    struct remote_episode episode;
    struct advice_keyer keyer;
    const struct ccgym_tensor *cost, *users, *external;
    struct executor *executor;
    struct map verdicts; /* the model's, by the highest key, plus 1 */
};

void trial_bound(struct trial *trial, const struct snapshot *base)
{
    trial->most_decisions = 1000 + 4ULL * base->call_count;
    trial->most_millis = 20000 + 10 * base->millis;
}

bool lane_open(struct lane *lane, struct err *err)
{
    struct message ready;
    lane->connection = (struct connection){.fd = -1, .passed = -1};
    if (!private_start(&lane->daemon, &(struct daemon_settings){.log_level = "error"}, err) ||
        !connection_open(&lane->connection, lane->daemon.dir, err))
        return false;
    /* The daemon empties pipes/ when it stops, however this process ends. */
    lane->scratch = mem_format("%s/pipes/trials", lane->daemon.dir);
    attachment_write(
        &lane->connection.out,
        &(struct attachment){.kind = "llvm-inline", .is_private = true, .has_reward = true});
    if (!file_make_dirs(lane->scratch, 0700, err) ||
        !connection_expect(&lane->connection, MESSAGE_READY, &ready, err))
        return false;
    lane->agent = mem_format("CCGYM_AGENT=%" PRIu64, json_get_count(ready.json, "agent", 0));
    return true;
}

static void start(struct run *run)
{
    const struct corpus *corpus = run->lane->corpus;
    struct strv argv = {0};
    strv_adopt(&argv, process_own_path());
    STRV_ADD(&argv, "rollout", "--leash", "--reward=none", "--compiler", corpus->compiler.path,
             "-o", run->object, corpus->dir);
    strv_adopt(&argv, mem_format("./%s", corpus->modules.items[run->trial->module]));

    STRV_ADD(&argv, "--remarks", run->remarks);
    /* A short compile spends much of its time on the page faults of a growing heap. */
    char *heap = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:glibc.malloc."
                 "trim_threshold=1073741824";
    char *environment[] = {run->lane->daemon.variable, run->lane->agent,
                           getenv("GLIBC_TUNABLES") ? NULL : heap, NULL};
    int leash[2] = {-1, -1}, output[2] = {-1, -1};
    if (pipe2(leash, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0)
        err_system(&run->trial->failure, "cannot start a trial");
    else
        run->pid = process_start(&(struct process_setup){.argv = argv.items,
                                                         .environment = environment,
                                                         .input = leash[0],
                                                         .output = output[1],
                                                         .own_group = true},
                                 &run->trial->failure);
    run->leash = leash[1];
    run->output = output[0];
    file_close(&leash[0]);
    file_close(&output[1]);
    strv_free(&argv);
}

static void abandon(struct run *run, const char *cause)
{
    if (!*run->trial->failure.text) {
        err_set(&run->trial->failure, "%s", cause);
        run->trial->was_stopped = true;
    }
    file_close(&run->leash);
}

/* The last trial's episode may begin late, if it was called off before its first question. */
static void begin(struct run *run, const struct message *message)
{
    executor_close(run->executor);
    run->executor = NULL;
    policy_begin_free(&run->episode);
    free(run->keyer.terms);
    run->episode = (struct remote_episode){0};
    policy_begin_read(&run->episode, message, &run->trial->failure);
    const struct ccgym_episode *view = &run->episode.view;
    run->keyer = advice_keyer_for(view);
    run->cost = ccgym_feature(view, "cost_estimate");
    run->users = ccgym_feature(view, "callee_users");
    run->external = ccgym_feature(view, "is_callee_avail_external");
    if (run->trial->model && view->kind)
        run->executor =
            executor_open(run->trial->model, view, &allocator_caching, &run->trial->model_problem);
}

static int64_t number_in(const struct ccgym_tensor *feature, const void *observation)
{
    return feature && feature->count ? (int64_t)ccgym_value(feature, observation, 0) : 0;
}

/* Calls that no key tells apart get one answer, so that rules can stand for the model. */
static bool ask_model(struct run *run, struct call *call, const struct ccgym_decision *decision)
{
    uint64_t *verdict = map_at(&run->verdicts, call->keys[ADVICE_LEVELS - 1]);
    bool inlines = executor_decide(run->executor, decision) != 0;
    const float *scores = run->executor->outputs;
    call->lean =
        fmaxf(fminf(run->executor->output_count > 1 ? scores[1] - scores[0] : scores[0], 50), -50);
    if (!*verdict)
        *verdict = 1 + inlines;
    return run->trial->obeys_model ? *verdict - 1 : call->by_default;
}

static void keep_observation(struct run *run, const void *observation)
{
    struct snapshot *snapshot = run->trial->snapshot;
    if (!snapshot->header)
        snapshot->header = log_header_to_json(&run->episode.header);
    buf_append(&snapshot->observations, observation, run->episode.view.observation_size);
}

static void decide(struct run *run, const struct message *message)
{
    struct snapshot *snapshot = run->trial->snapshot;
    struct ccgym_decision decision;
    if (!policy_observation_read(&decision, &run->episode.view, message, &run->trial->failure))
        return;
    if (!snapshot->call_count)
        snapshot->mark = advice_mark_of(&run->episode.view, decision.observation);
    struct call *call = snapshot_add_call(snapshot);
    *call = (struct call){.is_inlined = decision.safe_advice != 0,
                          .by_default = decision.safe_advice != 0,
                          .is_external = number_in(run->external, decision.observation),
                          .cost = number_in(run->cost, decision.observation),
                          .users = number_in(run->users, decision.observation)};
    advice_keys(&run->keyer, decision.observation, call->keys);
    if (run->executor)
        call->is_inlined = ask_model(run, call, &decision);
    if (run->lane->keeps_observations)
        keep_observation(run, decision.observation);
    call->level = advice_look_up(&snapshot->rules, call->keys, &call->is_inlined);
    const struct policy_advice answer = {decision.ticket, call->is_inlined};
    message_write(&run->lane->connection.out, MESSAGE_ADVICE, NULL, &answer, sizeof answer);
    if (run->trial->most_decisions && snapshot->call_count > run->trial->most_decisions)
        abandon(run, "its inlining ran away");
}

static bool hear_daemon(struct run *run, struct err *err)
{
    struct message message;
    enum arrival arrival;
    while ((arrival = connection_take(&run->lane->connection, &message, err)) == ARRIVED) {
        if (message.type == MESSAGE_BEGIN)
            begin(run, &message);
        else if (message.type == MESSAGE_OBSERVATION &&
                 policy_message_episode(&message) == run->episode.number)
            decide(run, &message);
    }
    return arrival != LOST && connection_send(&run->lane->connection, err);
}

/* Until the rollout's output ends. */
static bool serve(struct run *run, uint64_t started_ms, struct err *err)
{
    enum { STEP = 4096 };
    struct connection *connection = &run->lane->connection;
    bool ok = true;
    for (ssize_t got = 1; got > 0;) {
        struct pollfd fds[] = {{ok ? connection->fd : -1, POLLIN, 0}, {run->output, POLLIN, 0}};
        bool is_quiet = poll(fds, COUNT(fds), CONNECTION_TICK_MS) == 0;
        ok = ok && (is_quiet ? connection_tick(connection, err)
                             : !fds[0].revents || hear_daemon(run, err));
        if (fds[1].revents && (got = read(run->output, buf_reserve(&run->said, STEP), STEP)) > 0)
            buf_commit(&run->said, (size_t)got);
        if (!ok || run->lane->is_cancelled)
            abandon(run, "it was called off");
        if (run->trial->most_millis && clock_millis() > started_ms + run->trial->most_millis)
            abandon(run, "it took too long");
    }
    return ok;
}

static void collect(struct run *run)
{
    struct trial *trial = run->trial;
    json_t *result = json_loads(buf_text(&run->said), 0, NULL);
    struct buf text = {0};
    struct err ignored;
    int status = process_wait(run->pid);
    if (status && !*trial->failure.text && json_get_text(result, "error", NULL))
        err_set(&trial->failure, "%s", json_get_text(result, "error", ""));
    else if (status && !*trial->failure.text)
        process_describe("a trial", status, &run->said, &trial->failure);
    if (!*trial->failure.text &&
        file_read(run->object, SIZE_MAX / 2, &trial->snapshot->bytes, &trial->failure) &&
        snapshot_weigh(trial->snapshot, &trial->failure)) {
        file_read(run->remarks, SIZE_MAX / 2, &text, &ignored);
        snapshot_name(trial->snapshot, text.data);
    }
    unlink(run->object);
    unlink(run->remarks);
    buf_free(&text);
    json_decref(result);
}

bool lane_run(struct lane *lane, struct trial *trial, struct err *err)
{
    struct run run = {lane, trial, mem_format("%s/module.o", lane->scratch),
                      mem_format("%s/remarks.yaml", lane->scratch)};
    uint64_t started_ms = clock_millis();
    start(&run);
    bool ok = run.pid <= 0 || serve(&run, started_ms, err);
    if (run.pid > 0)
        collect(&run);
    trial->snapshot->millis = clock_millis() - started_ms;
    file_close(&run.leash);
    file_close(&run.output);
    buf_free(&run.said);
    executor_close(run.executor);
    map_free(&run.verdicts);
    policy_begin_free(&run.episode);
    free(run.keyer.terms);
    free(run.object);
    free(run.remarks);
    return ok;
}

void lane_close(struct lane *lane)
{
    connection_close(&lane->connection);
    private_stop(&lane->daemon);
    free(lane->scratch);
    free(lane->agent);
}
