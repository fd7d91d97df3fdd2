/* The policy interface over a socket, for policies in other processes.
 *
 *     daemon                       policy
 *                            <-    ATTACH, from an agent
 *     READY                  ->
 *     BEGIN                  ->    an episode's number and header
 *     OBSERVATION...         ->
 *                            <-    ADVICE for any tickets in any order, or GIVE_UP for one
 *     END                    ->
 *
 * Binary fields are native-endian, as the tensors are. What a `_read` function fills in points into
 * the message, except where it has a `_free`. */
#pragma once

#include "proto/job_message.h"
#include "proto/log_header.h"
#include "proto/message.h"

/* What an agent asks for. The last three hold for its own user's jobs. */
struct attachment {
    const char *environment, *kind; /* either may be NULL */
    bool is_private;                /* it wants only the jobs that name it */
    uint64_t window;                /* how many unanswered observations it takes */
    int64_t deadline_ms;            /* 0 for none; negative for the environment's */
    double growth;                  /* likewise */
    bool has_reward;
    enum reward reward;
};

bool attachment_read(struct attachment *attachment, const struct message *message, struct err *err);

/* An episode as its receiver holds it. */
struct remote_episode {
    uint64_t number;
    struct ccgym_episode view;
    struct log_header header;
    json_t *json;
};

void policy_begin_write(struct buf *out, uint64_t number, const struct ccgym_episode *episode);
bool policy_begin_read(struct remote_episode *episode, const struct message *message,
                       struct err *err);
void policy_begin_free(struct remote_episode *episode);

void policy_observation_write(struct buf *out, uint64_t number, const struct ccgym_episode *episode,
                              const struct ccgym_decision *decision);
/* The episode that an OBSERVATION or END is about, or 0 if it does not say. */
uint64_t policy_message_episode(const struct message *message);
bool policy_observation_read(struct ccgym_decision *decision, const struct ccgym_episode *episode,
                             const struct message *message, struct err *err);

/* An ADVICE message's data is any number of these. */
struct policy_advice {
    uint64_t ticket;
    double advice;
};

/* False past the last one. */
bool policy_advice_read(struct policy_advice *advice, const struct message *message, size_t index);
void policy_give_up_write(struct buf *out, uint64_t ticket, const char *cause);

void policy_end_write(struct buf *out, uint64_t number, const struct ccgym_outcome *outcome);
void policy_end_read(struct ccgym_outcome *outcome, const struct message *message);
const char *policy_ending_name(enum ccgym_ending ending);
