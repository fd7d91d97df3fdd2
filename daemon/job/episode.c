#include "daemon/job/episode.h"

#include "base/clock.h"
#include "base/hash.h"
#include "daemon/log.h"
#include "daemon/metrics.h"
#include "daemon/policy/policy.h"
#include "daemon/policy/ticket.h"
#include "daemon/record/trajectory.h"

#include <inttypes.h>
#include <math.h>

/* A policy that is this late this often in a row would hold up each of thousands of decisions. */
enum { MOST_MISSES = 3 };

struct episode {
    struct seat *seat;
    const struct kind *kind;
    struct binding binding;
    struct log_header header;   /* once it has begun, without the hidden feature */
    struct ccgym_tensor hidden; /* where that is in the stream; a count of 0 if there is none */
    struct ccgym_episode view;
    uint8_t *legal;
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

static struct advice encode(const struct kind *kind, double value)
{
    struct advice advice;
    advice.size = tensor_store(kind->advice_type, value, advice.bytes);
    return advice;
}

static struct advice conclude(struct episode *episode, double value)
{
    struct ccgym_decision *decision = &episode->decision;
    struct advice advice = encode(episode->kind, value);
    if (episode->trajectory)
        trajectory_step(episode->trajectory, decision->context, decision->observation, advice.bytes,
                        decision->reward);
    metrics_decided(episode->seat->environment->metrics, episode->asked_nanos, clock_nanos());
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
    episode->misses = 0;
    /* Where nothing is legal, the safe advice is still the best there is. */
    if (kind_allows(&episode->binding, episode->legal, value) ||
        value == episode->decision.safe_advice)
        return conclude(episode, value);
    if (!episode->replaced) {
        struct err detail;
        err_set(&detail, " (first %g, at decision %" PRIu64 ")", value, episode->decision.index);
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

struct episode *episode_open(struct seat *seat, const struct kind *kind,
                             const struct log_header *header, episode_answered *answered,
                             void *owner, struct err *err)
{
    struct binding binding;
    if (!kind->bind(&binding, header, err))
        return NULL;
    episode_close(seat, &(struct ccgym_outcome){.size = sizeof(struct ccgym_outcome), .cause = ""});
    struct episode *episode = seat->episode = mem_alloc(sizeof *episode);
    *episode = (struct episode){.seat = seat,
                                .kind = kind,
                                .binding = binding,
                                .header = log_header_copy(header),
                                .view.index = seat->episodes++,
                                .legal = mem_alloc(binding.choices),
                                .answered = answered,
                                .owner = owner};
    ticket_init(&episode->ticket, deliver);
    return episode;
}

static unsigned known_version(const struct episode *episode)
{
    const struct seat *seat = episode->seat;
    return seat->job->llvm ? seat->job->llvm : (unsigned)seat->environment->llvm;
}

bool episode_wants_version(struct episode *episode, const char *observation)
{
    return !episode->has_begun && episode->kind->recognise &&
           !episode->kind->recognise(&episode->binding, observation, known_version(episode));
}

static void hide_feature(struct episode *episode, const char *name)
{
    struct log_header all = episode->header;
    episode->hidden = kind_feature(&all, name);
    episode->header = (struct log_header){.advice = tensor_copy(&all.advice)};
    for (size_t i = 0; i < all.feature_count; i++)
        if (&all.features[i] != log_header_find(&all, name))
            log_header_add(&episode->header, &all.features[i]);
    log_header_free(&all);
}

/* Waits for the first observation, which may show that a feature has to be hidden. */
static void begin(struct episode *episode, const char *observation)
{
    const struct seat *seat = episode->seat;
    const struct binding *binding = &episode->binding;
    if (observation && episode->kind->recognise)
        episode->kind->recognise(&episode->binding, observation, known_version(episode));
    if (binding->hidden)
        hide_feature(episode, binding->hidden);
    if (binding->warning)
        complain(episode, binding->warning, "");
    episode->view =
        (struct ccgym_episode){.size = sizeof episode->view,
                               .kind = episode->kind->name,
                               .environment = seat->environment->name,
                               .source = seat->job->source,
                               .job = seat->job->id,
                               .index = episode->view.index,
                               .uid = seat->job->uid,
                               .features = episode->header.features,
                               .feature_count = episode->header.feature_count,
                               .observation_size = episode->header.observation_size,
                               .advice = &episode->header.advice,
                               .choices = binding->choices,
                               .low = binding->low,
                               .high = binding->high,
                               .tag = seat->job->tag ? seat->job->tag : "",
                               .compiler = seat->job->compiler ? seat->job->compiler : ""};
    episode->has_begun = true;
    if (seat->job->record)
        episode->trajectory = trajectory_open(seat->job->record, &episode->view);
    struct ccgym_error error;
    episode->is_accepted =
        instance_begin(&seat->policy->instance, &episode->view, &episode->state, &error);
    if (!episode->is_accepted)
        give_up_on_policy(episode, error.message);
}

static void pose(struct episode *episode, const char *context, char *observation)
{
    double safe_advice = episode->kind->observe(&episode->binding, observation, episode->legal);
    if (episode->hidden.count)
        memmove(observation + episode->hidden.offset,
                observation + episode->hidden.offset + tensor_size(&episode->hidden),
                episode->view.observation_size - episode->hidden.offset);
    ticket_issue(&episode->ticket);
    episode->decision = (struct ccgym_decision){.size = sizeof episode->decision,
                                                .ticket = episode->ticket.number,
                                                .index = episode->decision.index,
                                                .context = context,
                                                .observation = observation,
                                                .legal = episode->legal,
                                                .safe_advice = safe_advice,
                                                .reward = episode->last_reward};
}

bool episode_observe(struct episode *episode, const char *context, char *observation,
                     struct advice *advice)
{
    const struct seat *seat = episode->seat;
    if (!episode->has_begun)
        begin(episode, observation);
    episode->asked_nanos = clock_nanos();
    pose(episode, context, observation);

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
    return episode ? encode(episode->kind, episode->binding.blind_advice)
                   : encode(&kind_evict, SUITS_ANY_LLVM_KIND);
}

void episode_close(struct seat *seat, const struct ccgym_outcome *given)
{
    struct episode *episode = seat->episode;
    if (!episode)
        return;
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
    log_header_free(&episode->header);
    free(episode->legal);
    free(episode);
    seat->episode = NULL;
}
