#include "daemon/job/episode.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "daemon/loop/log.h"
#include "daemon/loop/metrics.h"
#include "daemon/policy/builtin.h"
#include "daemon/policy/policy.h"
#include "daemon/policy/ticket.h"
#include "daemon/record/trajectory.h"

#include <inttypes.h>
#include <math.h>

/* A policy that is this late this often in a row would hold up each of thousands of decisions. */
enum { MOST_MISSES = 3 };

struct episode {
    struct list link;
    char *source, *path;
    struct seat *seat;
    struct questions questions;
    struct ccgym_episode view;
    struct trajectory *trajectory;

    /* `state` is the policy's, and needs `end`, only if it accepted the episode. */
    bool has_begun, is_accepted, policy_failed;
    void *state;
    unsigned misses;
    uint64_t replaced;
    bool has_rewards;
    double last_reward; /* earned since the last decision */

    struct ccgym_decision decision;
    uint64_t asked_nanos;
    struct ticket ticket;
    episode_answered *answered;
    void *owner;
};

/* Every job of a build would make the same complaint, so a repeat is only for debugging. */
static void complain(const struct episode *episode, const char *topic, const char *detail)
{
    const struct seat *seat = episode->seat;
    uint64_t hash = hash_bytes(0, topic, strlen(topic));
    log_at(hash == seat->policy->last_complaint ? CCGYM_LOG_DEBUG : CCGYM_LOG_WARNING,
           "job %" PRIu64 " (%s), environment \"%s\": %s%s", seat->job->id, seat->job->source,
           seat->environment->name, topic, detail);
    seat->policy->last_complaint = hash;
}

static void give_up_on_policy(struct episode *episode, const char *cause)
{
    struct err topic;
    err_set(&topic, "the policy failed: %s", cause);
    complain(episode, topic.text, "; the rest of the episode gets safe advice");
    episode->policy_failed = true;
}

static struct advice encode(enum ccgym_type type, double value)
{
    struct advice advice;
    advice.size = tensor_store(type, value, advice.bytes);
    return advice;
}

static struct advice conclude(struct episode *episode, double value)
{
    struct ccgym_decision *decision = &episode->decision;
    struct advice advice = encode(episode->questions.kind->advice_type, value);
    if (episode->trajectory)
        trajectory_step(episode->trajectory, decision, advice.bytes);
    metrics_decided(episode->seat->environment->metrics, episode->asked_nanos, clock_nanos());
    episode->seat->environment->metrics->departures += value != decision->safe_advice;
    episode->seat->decisions++;
    decision->index++;
    episode->last_reward = 0;
    return advice;
}

static struct advice replace(struct episode *episode, enum replacement cause)
{
    episode->replaced++;
    episode->seat->replaced++;
    episode->seat->environment->metrics->replaced[cause]++;
    return conclude(episode, episode->decision.safe_advice);
}

static struct advice check(struct episode *episode, double value)
{
    enum risk risk = value == episode->decision.safe_advice
                         ? RISK_NONE
                         : questions_risk(&episode->questions, value);
    episode->misses = 0;
    if (risk && episode->seat->policy->is_replay && !replay_may_risk(episode->state, risk))
        return conclude(episode, episode->decision.safe_advice);
    /* Where nothing is legal, the safe advice is still the best there is. */
    if (kind_allows(&episode->questions.binding, episode->questions.legal, value) ||
        value == episode->decision.safe_advice)
        return conclude(episode, value);
    episode->seat->environment->metrics->masked +=
        value >= 0 && value < (double)episode->view.choices && value == floor(value);
    if (!episode->replaced) {
        struct err detail;
        err_set(&detail, " (first %g, at decision %" PRIu64 "%s%s)", value, episode->decision.index,
                risk ? ", which could " : "", risk_text(risk));
        complain(episode, "the policy's illegal advice is replaced", detail.text);
    }
    return replace(episode, REPLACED_ILLEGAL);
}

static void deliver(struct ticket *ticket, double value, const char *failure)
{
    struct episode *episode = OWNER(ticket, struct episode, ticket);
    if (failure)
        give_up_on_policy(episode, failure);
    episode->answered(episode->owner,
                      failure ? replace(episode, REPLACED_FAILED) : check(episode, value));
}

/* A job may compile several sources, and link them too. */
static void name_source(struct episode *episode, const char *unit)
{
    const struct job *job = episode->seat->job;
    if (unit && !*unit && job->output) {
        episode->source = mem_string(text_basename(job->output));
        episode->path = mem_string(job->output);
    } else if (unit && job->directory) {
        episode->source = mem_copy(unit, strnlen(unit, 4096));
        episode->path = file_tidy(job->directory, episode->source);
    } else {
        episode->source = mem_string(job->source);
        episode->path = mem_string(job->path ? job->path : "");
    }
}

static void close_episode(struct episode *episode, const struct ccgym_outcome *given);

struct episode *episode_open(struct seat *seat, const struct kind *kind,
                             const struct log_header *header, episode_answered *answered,
                             void *owner, struct err *err)
{
    struct questions questions;
    if (!questions_open(&questions, kind, header, err))
        return NULL;
    questions.words = &seat->job->words;
    questions.is_guarded = questions.is_section_guarded = seat->policy->is_replay;
    LIST_EACH (link, &seat->job->episodes) {
        struct episode *last = OWNER(link, struct episode, link);
        if (last->seat == seat && last->owner == owner)
            close_episode(
                last, &(struct ccgym_outcome){.size = sizeof(struct ccgym_outcome), .cause = ""});
    }
    struct episode *episode = mem_alloc(sizeof *episode);
    *episode = (struct episode){
        .seat = seat,
        .questions = questions,
        .view = {.index = seat->episodes++, .stage = questions_stage(header, seat->job->stages)},
        .answered = answered,
        .owner = owner};
    ticket_init(&episode->ticket, deliver);
    name_source(episode, header->unit);
    list_append(&seat->job->episodes, &episode->link);
    return episode;
}

static unsigned known_version(const struct episode *episode)
{
    const struct seat *seat = episode->seat;
    return seat->job->llvm ? seat->job->llvm : (unsigned)seat->environment->llvm;
}

bool episode_wants_version(struct episode *episode, const char *observation)
{
    const struct kind *kind = episode->questions.kind;
    return !episode->has_begun && kind->recognise &&
           !kind->recognise(&episode->questions.binding, observation, known_version(episode));
}

/* Waits for the first observation, which may show that a feature has to be hidden. */
static void begin(struct episode *episode, const char *observation)
{
    const struct seat *seat = episode->seat;
    const struct job *job = seat->job;
    struct ccgym_episode view =
        questions_begin(&episode->questions, observation, known_version(episode));
    if (episode->questions.binding.warning)
        complain(episode, episode->questions.binding.warning, "");
    view.environment = seat->environment->name;
    view.source = episode->source;
    view.job = job->id;
    view.index = episode->view.index;
    view.stage = episode->view.stage;
    view.is_for_size = job->is_for_size;
    view.uid = job->uid;
    view.tag = job->tag ? job->tag : "";
    view.compiler = job->compiler ? job->compiler : "";
    view.path = episode->path;
    view.output = job->output ? job->output : "";
    episode->view = view;
    episode->has_begun = true;
    if (seat->job->record)
        episode->trajectory = trajectory_open(seat->job->record, &episode->view);
    struct ccgym_error error;
    episode->is_accepted =
        instance_begin(&seat->policy->instance, &episode->view, &episode->state, &error);
    if (!episode->is_accepted)
        give_up_on_policy(episode, error.message);
}

bool episode_observe(struct episode *episode, struct log_reader *reader, struct advice *advice)
{
    const struct seat *seat = episode->seat;
    if (!episode->has_begun)
        begin(episode, reader->tensors.data);
    episode->asked_nanos = clock_nanos();
    uint64_t index = episode->decision.index;
    ticket_issue(&episode->ticket);
    episode->decision = questions_pose(&episode->questions, reader);
    episode->decision.ticket = episode->ticket.number;
    episode->decision.index = index;
    episode->decision.reward = episode->last_reward;

    if (seat->decisions >= seat->environment->most_decisions) {
        if (seat->decisions == seat->environment->most_decisions)
            complain(episode, "past limits.decisions, the rest of the job gets safe advice", "");
        *advice = replace(episode, REPLACED_BUDGET);
        return true;
    }
    if (episode->policy_failed) {
        *advice =
            replace(episode, episode->misses >= MOST_MISSES ? REPLACED_LATE : REPLACED_FAILED);
        return true;
    }
    double value;
    struct ccgym_error error;
    enum ccgym_status status = instance_decide(&seat->policy->instance, episode->state,
                                               &episode->decision, &value, &error);
    if (status == CCGYM_LATER) {
        ticket_wait(&episode->ticket);
        return false;
    }
    if (status == CCGYM_FAILED)
        give_up_on_policy(episode, error.message);
    *advice = status == CCGYM_OK ? check(episode, value) : replace(episode, REPLACED_FAILED);
    return true;
}

struct advice episode_expire(struct episode *episode)
{
    episode_stop_waiting(episode);
    if (++episode->misses >= MOST_MISSES)
        give_up_on_policy(episode, "it missed limits.deadline three times in a row");
    else if (!episode->replaced)
        complain(episode, "an answer missed limits.deadline, and was replaced", "");
    return replace(episode, REPLACED_LATE);
}

void episode_stop_waiting(struct episode *episode)
{
    ticket_cancel(&episode->ticket);
}

void episode_reward(struct episode *episode, double reward)
{
    if (!isfinite(episode->last_reward + reward))
        return;
    episode->has_rewards = true;
    episode->last_reward += reward;
}

struct advice episode_blind_advice(const struct episode *episode)
{
    /* With no header to go by: "inline", "evict nothing", and two priorities near 0. */
    enum { SUITS_ANY_LLVM_KIND = 32 };
    return episode ? encode(episode->questions.kind->advice_type,
                            episode->questions.binding.blind_advice)
                   : encode(CCGYM_INT64, SUITS_ANY_LLVM_KIND);
}

static void close_episode(struct episode *episode, const struct ccgym_outcome *given)
{
    const struct seat *seat = episode->seat;
    episode_stop_waiting(episode);
    if (!episode->has_begun)
        begin(episode, NULL);
    if (given->has_reward)
        episode_reward(episode, given->reward);
    struct ccgym_outcome outcome = *given;
    outcome.decisions = episode->decision.index;
    outcome.replaced = episode->replaced;
    outcome.has_reward = episode->has_rewards;
    outcome.reward = episode->last_reward;
    if (episode->is_accepted)
        instance_end(&seat->policy->instance, episode->state, &outcome);
    if (episode->trajectory)
        trajectory_close(episode->trajectory, episode->last_reward);
    questions_free(&episode->questions);
    list_remove(&episode->link);
    free(episode->source);
    free(episode->path);
    free(episode);
}

void episodes_close(struct job *job, const struct ccgym_outcome *outcome)
{
    LIST_EACH (link, &job->episodes)
        close_episode(OWNER(link, struct episode, link), outcome);
}
