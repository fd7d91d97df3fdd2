/* The socket's framing, and every message's reader. The input is taken as a stream, and also as the
 * JSON and data of one message, split at the first newline, which is easier to mutate. */
#include "proto/job_message.h"
#include "proto/policy_message.h"

static void read_as_everything(const struct message *message)
{
    struct job_request request;
    struct remote_episode episode;
    struct ccgym_decision decision;
    struct policy_advice advice;
    struct err err;
    if (job_request_read(&request, message, &err))
        job_request_free(&request);
    job_grant_read(&(struct job_grant){0}, message, &err);
    job_exit_read(&(struct job_exit){0}, message);
    job_result_read(&(struct job_result){0}, message);
    policy_end_read(&(struct ccgym_outcome){0}, message);
    policy_message_episode(message);
    for (size_t i = 0; policy_advice_read(&advice, message, i); i++)
        continue;
    if (policy_begin_read(&episode, message, &err)) {
        policy_observation_read(&decision, &episode.view, message, &err);
        policy_begin_free(&episode);
    }
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    struct message_reader reader = {0};
    struct message message;
    struct err err;
    const char *newline = memchr(bytes, '\n', size);
    if (newline) {
        size_t json_size = (size_t)(newline - bytes);
        message_write(&reader.input, MESSAGE_GRANT, json_loadb(bytes, json_size, 0, NULL),
                      newline + 1, size - json_size - 1);
    } else {
        buf_append(&reader.input, bytes, size);
    }
    while (message_take(&reader, &message, &err) == MESSAGE_TAKEN)
        read_as_everything(&message);
    message_reader_free(&reader);
    return 0;
}
