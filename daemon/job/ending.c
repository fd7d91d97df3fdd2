#include "daemon/job/ending.h"

#include "base/clock.h"
#include "base/version.h"
#include "daemon/config/parse.h"
#include "daemon/job/episode.h"
#include "daemon/loop/log.h"
#include "daemon/loop/metrics.h"
#include "daemon/policy/builtin.h"
#include "daemon/policy/policy.h"
#include "proto/policy_message.h"
#include "proto/record_format.h"

#include <inttypes.h>

static struct ccgym_outcome outcome_of(const struct job *job, const struct job_exit *ending,
                                       struct err *cause)
{
    struct ccgym_outcome outcome = {.size = sizeof outcome, .cause = cause->text};
    *cause->text = '\0';
    if (ending && ending->called_off) {
        outcome.ending = CCGYM_ABANDONED;
        err_set(cause, "the compile was called off");
    } else if (job->error || (ending && (ending->code || ending->signal))) {
        outcome.ending = CCGYM_BROKEN;
        if (ending && (ending->code || ending->signal))
            job_exit_describe(ending, cause);
        if (job->error && *cause->text)
            err_prefix(cause, "%s; then", job->error);
        else if (job->error)
            err_set(cause, "%s", job->error);
    } else if (ending) {
        outcome.has_reward = ending->has_reward;
        outcome.reward = ending->reward;
    }
    return outcome;
}

static json_t *seat_to_json(const struct seat *seat)
{
    const struct environment *environment = seat->environment;
    return json_pack("{so ss? so so sf so so so}", "name", json_text(environment->name), "kind",
                     environment->kind ? environment->kind->name : NULL, "policy",
                     json_text(seat->has_agent ? "agent" : environment->spec.name), "seed",
                     json_count(environment->spec.seed), "growth", seat->growth, "episodes",
                     json_count(seat->episodes), "decisions", json_count(seat->decisions),
                     "replaced", json_count(seat->replaced));
}

static void write_manifest(const struct job *job, const struct job_exit *ending,
                           const struct ccgym_outcome *outcome)
{
    json_t *environments = json_array();
    for (size_t i = 0; i < job->seat_count; i++)
        json_array_append_new(environments, seat_to_json(&job->seats[i]));
    json_t *manifest = json_pack(
        "{si ss so so so sb so so ss so so so so so}", "format", RECORD_FORMAT, "ccgym",
        CCGYM_VERSION, "job", json_count(job->id), "uid", json_count(job->uid), "source",
        json_text(job->source), "bare", job->is_bare, "ended", json_count((uint64_t)time(NULL)),
        "milliseconds", json_count(clock_millis() - job->started_ms), "ending",
        policy_ending_name(outcome->ending), "cause", json_text(outcome->cause), "exit_code",
        ending ? json_integer(ending->code) : json_null(), "signal",
        ending ? json_integer(ending->signal) : json_null(), "reward",
        outcome->has_reward ? json_real(outcome->reward) : json_null(), "environments",
        environments);
    if (job->module)
        json_object_set_new(manifest, "module", json_text(job->module));
    struct buf text = {0};
    json_append(&text, manifest, JSON_INDENT(2));
    buf_puts(&text, "\n");
    record_append(job->record, RECORD_MANIFEST, text.data, text.size);
    buf_free(&text);
    json_decref(manifest);
}

void job_close(struct job *job, const struct job_exit *ending, struct record_listener *listener)
{
    struct err cause, summary;
    const struct ccgym_outcome outcome = outcome_of(job, ending, &cause);
    bool failed = outcome.ending == CCGYM_BROKEN;
    job_totals.failures += failed;
    episodes_close(job, &outcome);
    for (struct seat *seat = job->seats; seat < job->seats + job->seat_count; seat++) {
        seat->environment->metrics->running--;
        seat->environment->metrics->failures += failed;
    }
    replay_end_job(job->id, outcome.ending == CCGYM_COMPLETE);
    for (size_t i = 0; i < job->seat_count; i++)
        policy_release(job->seats[i].policy);

    err_set(&summary, "job %" PRIu64 " (%.300s) %s: %s", job->id, job->source,
            failed ? "failed" : "ended", *cause.text ? cause.text : "complete");
    if (job->record && (failed || job->config->records.keep == KEEP_ALL)) {
        write_manifest(job, ending, &outcome);
        record_commit(job->record, failed ? summary.text : NULL, listener);
    } else if (job->record) {
        record_cancel(job->record);
    }
    /* A launcher tells its own user, and an ordinary compile error is no news. */
    if (!failed)
        log_debug("%s", summary.text);
    else if (!job->record)
        log_at(job->error ? CCGYM_LOG_WARNING : CCGYM_LOG_INFO, "%s", summary.text);

    list_remove(&job->link);
    config_release(job->config);
    strv_free(&job->words);
    free(job->source);
    free(job->tag);
    free(job->module);
    free(job->path);
    free(job->directory);
    free(job->output);
    free(job->compiler);
    free(job->error);
    free(job);
}
