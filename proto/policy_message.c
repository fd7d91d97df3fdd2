#include "proto/policy_message.h"
#include "base/text.h"

#include <math.h>

/* Then the tensors, a flag for each choice, and the context with its NUL. */
struct observation_head {
    uint64_t episode, ticket, index;
    double safe_advice, reward;
};

static const char *const endings[] = {
    [CCGYM_COMPLETE] = "complete", [CCGYM_BROKEN] = "broken", [CCGYM_ABANDONED] = "abandoned"};

const char *policy_ending_name(enum ccgym_ending ending)
{
    return endings[ending];
}

bool attachment_read(struct attachment *attachment, const struct message *message, struct err *err)
{
    enum { DEFAULT_WINDOW = 256 };
    const json_t *json = message->json;
    const char *reward = json_get_text(json, "reward", NULL);
    uint64_t window = json_get_count(json, "window", 0);
    double deadline_ms = json_get_number(json, "deadline_ms", -1),
           growth = json_get_number(json, "growth", -1);
    *attachment = (struct attachment){.environment = json_get_text(json, "environment", NULL),
                                      .kind = json_get_text(json, "kind", NULL),
                                      .is_private = json_get_flag(json, "private"),
                                      .window = window ? window : DEFAULT_WINDOW,
                                      .deadline_ms = deadline_ms < 0      ? -1
                                                     : deadline_ms < 1e15 ? (int64_t)deadline_ms
                                                                          : 0,
                                      .growth = growth,
                                      .has_reward = reward};
    return message_check_version(message, err) &&
           (attachment->environment || attachment->kind ||
            FAIL(err, "an agent names an \"environment\" or a \"kind\"")) &&
           (growth <= 0 || (growth >= 1 && growth <= 1e9) ||
            FAIL(err, "\"growth\" must be a factor of 1 or more, or 0 for no limit")) &&
           (!reward || reward_from_name(reward, &attachment->reward) ||
            FAIL(err, "unknown reward \"%.100s\"%s", reward, text_hint(reward, reward_names).text));
}

void policy_begin_write(struct buf *out, uint64_t number, const struct ccgym_episode *episode)
{
    const struct log_header header = {.features = (struct ccgym_tensor *)episode->features,
                                      .feature_count = episode->feature_count,
                                      .advice = *episode->advice};
    json_t *json = json_pack(
        "{so so so so so ss so so so so so so sf sf so}", "episode", json_count(number), "path",
        json_text(episode->path), "output", json_text(episode->output), "compiler",
        json_text(episode->compiler), "tag", json_text(episode->tag), "kind", episode->kind,
        "environment", json_text(episode->environment), "source", json_text(episode->source), "job",
        json_count(episode->job), "index", json_count(episode->index), "uid",
        json_count(episode->uid), "choices", json_count(episode->choices), "low", episode->low,
        "high", episode->high, "header", log_header_to_json(&header));
    json_object_update_new(
        json, json_pack("{si sb}", "stage", (int)episode->stage, "for_size", episode->is_for_size));
    message_write(out, MESSAGE_BEGIN, json, NULL, 0);
}

bool policy_begin_read(struct remote_episode *episode, const struct message *message,
                       struct err *err)
{
    json_t *json = message->json;
    if (!log_header_from_json(&episode->header, json_object_get(json, "header"), MESSAGE_LIMIT,
                              err))
        return false;
    episode->json = json_incref(json);
    episode->number = json_get_count(json, "episode", 0);
    episode->view = (struct ccgym_episode){.size = sizeof episode->view,
                                           .kind = json_get_text(json, "kind", ""),
                                           .environment = json_get_text(json, "environment", ""),
                                           .source = json_get_text(json, "source", ""),
                                           .job = json_get_count(json, "job", 0),
                                           .index = json_get_count(json, "index", 0),
                                           .uid = (uint32_t)json_get_count(json, "uid", 0),
                                           .features = episode->header.features,
                                           .feature_count = episode->header.feature_count,
                                           .observation_size = episode->header.observation_size,
                                           .advice = &episode->header.advice,
                                           .choices = json_get_count(json, "choices", 0),
                                           .low = json_get_number(json, "low", 0),
                                           .high = json_get_number(json, "high", 0),
                                           .tag = json_get_text(json, "tag", ""),
                                           .path = json_get_text(json, "path", ""),
                                           .output = json_get_text(json, "output", ""),
                                           .compiler = json_get_text(json, "compiler", ""),
                                           .stage = (uint32_t)json_get_count(json, "stage", 0),
                                           .is_for_size = json_get_flag(json, "for_size")};
    return true;
}

void policy_begin_free(struct remote_episode *episode)
{
    log_header_free(&episode->header);
    json_decref(episode->json);
}

void policy_observation_write(struct buf *out, uint64_t number, const struct ccgym_episode *episode,
                              const struct ccgym_decision *decision)
{
    const struct observation_head head = {number, decision->ticket, decision->index,
                                          decision->safe_advice, decision->reward};
    size_t context_size = strlen(decision->context) + 1;
    const struct log_details details = {decision->subject, decision->location,
                                        decision->callee_leaves, decision->risk};
    message_start(out, MESSAGE_OBSERVATION, log_details_to_json(&details),
                  sizeof head + episode->observation_size + episode->choices + context_size);
    buf_append(out, &head, sizeof head);
    buf_append(out, decision->observation, episode->observation_size);
    buf_append(out, decision->legal, episode->choices);
    buf_append(out, decision->context, context_size);
}

uint64_t policy_message_episode(const struct message *message)
{
    uint64_t number = json_get_count(message->json, "episode", 0);
    if (message->type == MESSAGE_OBSERVATION && message->size >= sizeof number)
        memcpy(&number, message->data, sizeof number);
    return number;
}

bool policy_observation_read(struct ccgym_decision *decision, const struct ccgym_episode *episode,
                             const struct message *message, struct err *err)
{
    struct observation_head head;
    size_t legal_at = sizeof head + episode->observation_size;
    if (message->size <= legal_at + episode->choices || message->data[message->size - 1])
        return FAIL(err, "an observation does not fit its episode's header");
    memcpy(&head, message->data, sizeof head);
    const struct log_details details = log_details_from_json(message->json);
    *decision = (struct ccgym_decision){.size = sizeof *decision,
                                        .ticket = head.ticket,
                                        .index = head.index,
                                        .context = message->data + legal_at + episode->choices,
                                        .observation = message->data + sizeof head,
                                        .legal = (const uint8_t *)message->data + legal_at,
                                        .safe_advice = head.safe_advice,
                                        .reward = head.reward,
                                        .subject = details.subject,
                                        .location = details.location,
                                        .callee_leaves = details.callee_leaves,
                                        .risk = details.risk};
    return true;
}

bool policy_advice_read(struct policy_advice *advice, const struct message *message, size_t index)
{
    if (index >= message->size / sizeof *advice)
        return false;
    memcpy(advice, message->data + index * sizeof *advice, sizeof *advice);
    return true;
}

void policy_give_up_write(struct buf *out, uint64_t ticket, const char *cause)
{
    json_t *json = json_pack("{so so}", "ticket", json_count(ticket), "error", json_text(cause));
    message_write(out, MESSAGE_GIVE_UP, json, NULL, 0);
}

void policy_end_write(struct buf *out, uint64_t number, const struct ccgym_outcome *outcome)
{
    json_t *json =
        json_pack("{so ss so so so}", "episode", json_count(number), "ending",
                  endings[outcome->ending], "cause", json_text(outcome->cause), "decisions",
                  json_count(outcome->decisions), "replaced", json_count(outcome->replaced));
    if (outcome->has_reward && isfinite(outcome->reward))
        json_object_set_new(json, "reward", json_real(outcome->reward));
    message_write(out, MESSAGE_END, json, NULL, 0);
}

void policy_end_read(struct ccgym_outcome *outcome, const struct message *message)
{
    const json_t *json = message->json;
    *outcome = (struct ccgym_outcome){.size = sizeof *outcome,
                                      .ending = CCGYM_BROKEN,
                                      .cause = json_get_text(json, "cause", ""),
                                      .decisions = json_get_count(json, "decisions", 0),
                                      .replaced = json_get_count(json, "replaced", 0),
                                      .has_reward = json_is_number(json_object_get(json, "reward")),
                                      .reward = json_get_number(json, "reward", 0)};
    for (size_t i = 0; i < COUNT(endings); i++)
        if (!strcmp(json_get_text(json, "ending", ""), endings[i]))
            outcome->ending = (enum ccgym_ending)i;
}
