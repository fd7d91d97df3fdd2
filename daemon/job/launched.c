#include "daemon/job/launched.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "daemon/agent/agent.h"
#include "daemon/config/rule.h"
#include "daemon/job/admission.h"
#include "daemon/job/channel.h"
#include "daemon/job/ending.h"
#include "daemon/loop/log.h"
#include "daemon/loop/metrics.h"
#include "daemon/loop/rundir.h"
#include "daemon/policy/builtin.h"
#include "daemon/policy/policy.h"
#include "daemon/policy/setup.h"
#include "proto/record_format.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>

/* Time counts by a launcher's pings, and so stands still while Ctrl-Z has stopped the build. */
enum { LONGEST_TICK_MS = 1000, RECORD_PATIENCE_MS = 2000 };

struct line {
    struct launched *launched;
    struct seat *seat;
    struct channel *channel;
};

struct launched {
    struct peer *peer;
    struct metrics *metrics[JOB_MOST_PAIRS]; /* of its environments, for a fallback after its end */
    size_t metrics_count;

    /* While the compiler runs. */
    struct job *job;
    struct account *account;
    const char *lack; /* until the grant: why the job goes without one of its kinds, or NULL */
    unsigned link_askers;
    int jobs_dir;
    char dir_name[48];
    struct line *lines;
    size_t line_count;
    uint64_t last_tick_ms, artifact_bytes;

    /* While its record is being committed. */
    struct record_listener listener;
    struct job_result result;
    char *error;
};

static struct seat *on_started(void *owner, const struct kind *kind, struct err *err)
{
    struct seat *seat = ((struct line *)owner)->seat;
    if (kind == seat->environment->kind)
        return seat;
    err_set(err, "the stream is %s, on a pair for %s", kind->name, seat->environment->kind->name);
    return NULL;
}

static void on_ended(void *owner, const char *failure, bool writer_left)
{
    const struct line *line = owner;
    struct launched *launched = line->launched;
    if (!failure)
        return;
    struct err err;
    err_set(&err, "its %s stream broke %s", line->seat->environment->kind->name, failure);
    job_fail(launched->job, err.text);
    /* A compiler that has left is about to exit, and how it does so is worth knowing. */
    if (!writer_left) {
        message_write_error(&launched->peer->out, err.text);
        peer_flush(launched->peer);
    }
}

static void remove_pairs(struct launched *launched)
{
    /* Names first: a compiler that has yet to open them then fails instead of blocking. */
    if (*launched->dir_name)
        file_remove(launched->jobs_dir, launched->dir_name);
    for (size_t i = 0; i < launched->line_count; i++)
        channel_close(launched->lines[i].channel);
    launched->line_count = 0;
    free(launched->lines);
    launched->lines = NULL;
}

static void end_job(struct launched *launched, const struct job_exit *ending,
                    struct record_listener *listener)
{
    remove_pairs(launched);
    job_close(launched->job, ending, listener);
    release_job(launched->account);
    launched->job = NULL;
}

static bool add_line(struct launched *launched, struct seat *seat, int dir, const char *name,
                     struct err *err)
{
    static const struct channel_events events = {on_started, on_ended, NULL};
    struct pair pair;
    if (!pair_create(dir, name, err) || !pair_find(&pair, dir, name, err))
        return false;
    if (!pair_open(&pair, err)) {
        pair_close(&pair);
        return false;
    }
    struct line *line = &launched->lines[launched->line_count++];
    *line = (struct line){launched, seat, channel_open(&pair, &events, line)};
    return true;
}

/* Returns its descriptor, or -1. Whoever has that can open a name in it, but cannot list it. */
static int make_dir(struct launched *launched, struct err *err)
{
    char *name = launched->dir_name;
    snprintf(name, sizeof launched->dir_name, RUNDIR_JOB_PREFIX "%" PRIu64, launched->job->id);
    int dir = -1;
    if (mkdirat(launched->jobs_dir, name, 0711) == 0 &&
        fchmodat(launched->jobs_dir, name, 0711, 0) == 0)
        dir = openat(launched->jobs_dir, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        err_system(err, "the daemon cannot make a directory for the job");
    return dir;
}

/* Without the options, the compiler makes its own decision, which no advice could reproduce. */
static bool needs_pair(const struct seat *seat, const char **subjects)
{
    const struct instance *instance = &seat->policy->instance;
    const struct job *job = seat->job;
    if (job->stages && instance->ops.wants_questions)
        return instance->ops.wants_questions(instance->data, job->stages, job->is_for_size,
                                             subjects);
    return seat->environment->kind->safe_is_default || !seat->policy->is_default;
}

static bool grant(struct launched *launched, const struct job_request *request, struct err *err)
{
    struct job *job = launched->job;
    const struct advice_identity identity = setup_identity();
    struct job_grant grant = {.job = job->id,
                              .recording = job->record,
                              .warning = launched->lack,
                              .advice = identity.text,
                              .link_askers = launched->link_askers};
    char names[JOB_MOST_PAIRS][64];
    /* A path can end up where other users see it, as in ps. It leads nowhere for them, and the
     * random name keeps a stray compiler from landing on a later job's pair. */
    uint64_t salt = 0;
    if (!request->same_names && getrandom(&salt, sizeof salt, GRND_NONBLOCK) < 0)
        salt = clock_nanos();
    int dir = make_dir(launched, err);
    bool ok = dir >= 0;
    launched->lines = mem_alloc(job->seat_count * request->streams * sizeof *launched->lines);
    for (struct seat *seat = job->seats; ok && seat < job->seats + job->seat_count; seat++) {
        if (seat->reward && (seat->policy->heeds_rewards || job->config->records.keep == KEEP_ALL))
            grant.reward = seat->reward;
        const char *subjects = NULL;
        if (!needs_pair(seat, &subjects))
            continue;
        const char *kind = seat->environment->kind->name;
        char *name = names[grant.pair_count];
        snprintf(name, sizeof names[0], "%s-%" PRIx64, kind, salt);
        grant.pairs[grant.pair_count++] = (struct job_pair){
            kind, name, seat->growth, subjects,
            seat->policy->is_replay && replay_is_guarded(seat->policy->instance.data)};
        for (unsigned i = 0; ok && i < request->streams; i++) {
            char *numbered = i ? mem_format("%s-%u", name, i) : mem_string(name);
            ok = add_line(launched, seat, dir, numbered, err);
            free(numbered);
        }
    }
    if (!ok) {
        file_close(&dir);
        return false;
    }
    job_grant_write(&launched->peer->out, &grant);
    launched->peer->passing = dir;
    return true;
}

static void record_request(struct record *record, const struct job_request *request)
{
    struct buf command = {0};
    strv_pack(&request->command, &command);
    record_append(record, RECORD_COMMAND, command.data, command.size);
    record_append(record, RECORD_DIRECTORY, request->directory, strlen(request->directory));
    record_append(record, RECORD_COMPILER, request->compiler, strlen(request->compiler));
    record_append(record, RECORD_COMPILER_VERSION, request->compiler_version,
                  strlen(request->compiler_version));
    buf_free(&command);
}

static void count_fallback(struct launched *launched)
{
    job_totals.fallbacks += launched->metrics_count > 0;
    while (launched->metrics_count)
        launched->metrics[--launched->metrics_count]->fallbacks++;
}

static bool start_job(struct launched *launched, uid_t uid, const struct job_request *request,
                      const struct route *route, struct agent *agent, struct err *err)
{
    if (request->obstacle)
        return FAIL(err, "%s", request->obstacle);
    launched->account = admit_job(uid, err);
    if (!launched->account)
        return false;
    struct job *job = launched->job =
        job_open(uid, request->sources.count ? request->sources.items[0] : "", false);
    job->llvm = request->llvm;
    job->stages = request->stages;
    job->is_for_size = request->is_for_size;
    strv_extend(&job->words, request->command.items);
    job->path = file_tidy(request->directory, job->source);
    job->directory = request->sources.count > 1 ? mem_string(request->directory) : NULL;
    job->output = request->output ? file_tidy(request->directory, request->output) : NULL;
    job->compiler = mem_copy(request->compiler_version, strnlen(request->compiler_version, 4096));
    job->tag = mem_copy(request->tag, strnlen(request->tag, 4096));
    job->module =
        request->module ? mem_copy(request->module, strnlen(request->module, 4096)) : NULL;
    for (size_t i = 0; i < route->count; i++)
        job_seat(job, route->environments[i], agent);
    if (job->record)
        record_request(job->record, request);
    if (grant(launched, request, err))
        return true;
    job_fail(job, err->text);
    end_job(launched, NULL, NULL);
    return false;
}

static void follow_policies(struct route *route)
{
    const struct config *config = setup_current();
    struct route wanted = {0};
    for (size_t i = 0; route->follows_policies && i < config->environment_count; i++) {
        const struct instance *instance = &config->environments[i].policy->instance;
        if (instance->ops.wants_jobs && instance->ops.wants_jobs(instance->data))
            wanted.environments[wanted.count++] = &config->environments[i];
    }
    if (wanted.count)
        *route = wanted;
}

/* Why the compiler cannot ask, or "" if it can, or NULL if the kind is for another sort. */
static const char *lack_of(const struct kind *kind, const struct job_request *request)
{
    const json_t *lack = json_object_get(request->kinds, kind->name);
    if (request->kinds)
        return json_string_value(json_is_object(lack) ? json_object_get(lack, "alone") : lack);
    return kind->asker & (request->is_generator ? ASKER_HALIDE : ASKER_ADVISOR) ? "" : NULL;
}

static unsigned link_askers_of(const struct route *route, const struct job_request *request)
{
    unsigned askers = 0;
    char *output = file_tidy(request->directory, request->output ? request->output : "");
    for (size_t i = 0; request->stages & CCGYM_LINK && i < route->count; i++) {
        const struct policy *policy = route->environments[i]->policy;
        if (policy->is_replay ? replay_has_rules(policy->instance.data, output)
                              : !policy->is_default || request->agent)
            askers |= route->environments[i]->kind->asker;
    }
    free(output);
    return askers;
}

/* Every job of a build would have the same. */
static void log_lack(const char *lack)
{
    static uint64_t last;
    uint64_t hash = hash_text(0, lack);
    log_at(hash == last ? CCGYM_LOG_DEBUG : CCGYM_LOG_WARNING, "%s; jobs go without that advice",
           lack);
    last = hash;
}

/* Returns why a kind had to go, or NULL if none did that had a policy. If all would, they stay, and
 * that is the job's obstacle. A kind for another family of compilers otherwise goes in silence.
 */
static const char *keep_what_it_asks(struct route *route, struct job_request *request)
{
    struct route able = {0}, unable = {0};
    for (size_t i = 0; i < route->count; i++) {
        const char *lack = lack_of(route->environments[i]->kind, request);
        struct route *side = lack && *lack ? &unable : &able;
        if (lack)
            side->environments[side->count++] = route->environments[i];
    }
    *route = able.count || request->is_link ? able : unable;
    if (!able.count && unable.count && !request->obstacle)
        request->obstacle = mem_string(lack_of(unable.environments[0]->kind, request));
    for (size_t i = 0; i < unable.count; i++) {
        const struct kind *kind = unable.environments[i]->kind;
        bool is_foreign = able.count && json_is_object(json_object_get(request->kinds, kind->name));
        struct policy *policy = unable.environments[i]->policy;
        if (is_foreign || (policy->is_default && !request->agent))
            continue;
        if (!(policy->instance.ops.flags & CCGYM_TAKES_ANY_KINDS) || request->agent ||
            request->is_strict)
            return lack_of(kind, request);
        log_lack(lack_of(kind, request));
    }
    return NULL;
}

struct launched *launched_open(struct peer *peer, uid_t uid, int jobs_dir,
                               const struct message *message)
{
    struct job_request request;
    struct err err;
    if (!job_request_read(&request, message, &err)) {
        message_write_error(&peer->out, err.text);
        return NULL;
    }
    struct route route = rules_match(setup_current(), &(struct job_facts){uid, &request, NULL});
    struct agent *agent = NULL;
    follow_policies(&route);
    if (request.agent)
        agent = agent_named(request.agent, uid, &route, &err);
    unsigned link_askers = link_askers_of(&route, &request);
    job_totals.unmatched += !route.count && !request.is_link;
    const char *lack = keep_what_it_asks(&route, &request);
    struct launched *launched = mem_alloc(sizeof *launched);
    *launched = (struct launched){.peer = peer,
                                  .jobs_dir = jobs_dir,
                                  .last_tick_ms = clock_millis(),
                                  .lack = lack,
                                  .link_askers = link_askers};
    for (size_t i = 0; i < route.count; i++)
        launched->metrics[launched->metrics_count++] = route.environments[i]->metrics;
    if (request.agent && !agent) {
        message_write_error(&peer->out, err.text);
    } else if (!route.count) {
        job_grant_write(&peer->out,
                        &(struct job_grant){.warning = lack, .link_askers = link_askers});
    } else if (!start_job(launched, uid, &request, &route, agent, &err)) {
        count_fallback(launched);
        message_write_error(&peer->out, err.text);
    }
    job_request_free(&request);
    if (launched->job)
        return launched;
    free(launched);
    return NULL;
}

static void send_result(struct record_listener *listener, const char *path)
{
    struct launched *launched = OWNER(listener, struct launched, listener);
    launched->result.record = path;
    job_result_write(&launched->peer->out, &launched->result);
    peer_flush(launched->peer);
}

static void take_exit(struct launched *launched, const struct message *message)
{
    struct job_exit ending;
    job_exit_read(&ending, message);
    for (size_t i = 0; i < launched->line_count; i++)
        channel_catch_up(launched->lines[i].channel);
    launched->result = job_result(launched->job);
    launched->result.error = launched->error = mem_string(launched->result.error);
    launched->listener.kept = send_result;
    launched->last_tick_ms = clock_millis();
    end_job(launched, &ending, &launched->listener);
    if (!launched->listener.record)
        send_result(&launched->listener, NULL);
}

static void take_ping(struct launched *launched)
{
    uint64_t now = clock_millis(), elapsed = now - launched->last_tick_ms;
    if (launched->listener.record && elapsed > RECORD_PATIENCE_MS) {
        record_stop_listening(&launched->listener);
        send_result(&launched->listener, NULL);
    }
    if (launched->job)
        launched->last_tick_ms = now;
    for (size_t i = 0; i < launched->line_count; i++)
        channel_tick(launched->lines[i].channel,
                     elapsed < LONGEST_TICK_MS ? elapsed : LONGEST_TICK_MS);
}

static void take_artifact(struct launched *launched, const struct message *message)
{
    /* The label becomes a file's name, so only these are taken. */
    const char *label = json_get_text(message->json, "label", "");
    launched->artifact_bytes += message->size;
    if (launched->job->record && text_among(label, NAMES(RECORD_STDERR, RECORD_STDIN)) &&
        launched->artifact_bytes <= RECORD_LARGEST_STDERR + RECORD_LARGEST_STDIN)
        record_append(launched->job->record, label, message->data, message->size);
}

bool launched_take(struct launched *launched, const struct message *message)
{
    if (message->type == MESSAGE_PING)
        take_ping(launched);
    else if (message->type == MESSAGE_ARTIFACT && launched->job)
        take_artifact(launched, message);
    else if (message->type == MESSAGE_EXIT && launched->job)
        take_exit(launched, message);
    else if (message->type == MESSAGE_FALLBACK && !launched->job)
        count_fallback(launched);
    else
        return false;
    return true;
}

void launched_close(struct launched *launched)
{
    if (launched->job)
        end_job(launched, &(struct job_exit){.called_off = true}, NULL);
    record_stop_listening(&launched->listener);
    free(launched->error);
    free(launched);
}
