#include "proto/job_message.h"

#include <math.h>
#include <string.h>

/* Paths and arguments are bytes, which JSON cannot carry, so they go in the data:
 * the directory, the compiler, the sources and then the command. */
enum { FIXED_STRINGS = 2 };

const char *const reward_names[] = {"none", "size", "command", NULL};

bool reward_from_name(const char *name, enum reward *reward)
{
    for (*reward = REWARD_COMMAND; *reward != REWARD_NONE; --*reward)
        if (!strcmp(name, reward_names[*reward]))
            return true;
    return !strcmp(name, reward_names[REWARD_NONE]);
}

void job_request_write(struct buf *out, const struct job_request *request)
{
    struct buf data = {0};
    buf_append(&data, request->directory, strlen(request->directory) + 1);
    buf_append(&data, request->compiler, strlen(request->compiler) + 1);
    strv_pack(&request->sources, &data);
    strv_pack(&request->command, &data);
    json_t *json =
        json_pack("{si so si so so sb so so sb}", "version", PROTOCOL_VERSION, "compiler_version",
                  json_text(request->compiler_version), "llvm", (int)request->llvm, "sources",
                  json_count(request->sources.count), "obstacle", json_text(request->obstacle),
                  "same_names", request->same_names, "agent", json_count(request->agent), "tag",
                  json_text(request->tag), "generator", request->is_generator);
    json_object_set_new(json, "output", json_text(request->output));
    json_object_update_new(json, json_pack("{si sb sb}", "stages", (int)request->stages, "for_size",
                                           request->is_for_size, "strict", request->is_strict));
    if (request->module)
        json_object_set_new(json, "module", json_text(request->module));
    if (request->streams > 1)
        json_object_update_new(
            json, json_pack("{si sb}", "streams", (int)request->streams, "link", request->is_link));
    if (request->kinds)
        json_object_set(json, "kinds", request->kinds);
    message_write(out, MESSAGE_JOB, json, data.data, data.size);
    buf_free(&data);
}

bool job_request_read(struct job_request *request, const struct message *message, struct err *err)
{
    enum { MOST_STRINGS = 1 << 18 };
    *request = (struct job_request){0};
    if (!message_check_version(message, err))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < message->size; i++)
        count += !message->data[i];
    uint64_t sources = json_get_count(message->json, "sources", 0);
    if (count <= FIXED_STRINGS + sources)
        return FAIL(err, "a job needs a directory, a compiler, its sources and a command");
    if (count > MOST_STRINGS)
        return FAIL(err, "a job may have at most %d arguments", MOST_STRINGS);

    struct strv strings = {0};
    strv_unpack(&strings, message->data, message->size);
    request->is_strict = json_get_flag(message->json, "strict");
    request->directory = mem_string(strings.items[0]);
    request->compiler = mem_string(strings.items[1]);
    for (size_t i = FIXED_STRINGS; i < strings.count; i++)
        strv_add(i < FIXED_STRINGS + sources ? &request->sources : &request->command,
                 strings.items[i]);
    strv_free(&strings);
    request->compiler_version = mem_string(json_get_text(message->json, "compiler_version", ""));
    request->llvm = (unsigned)json_get_count(message->json, "llvm", 0);
    request->obstacle = mem_string(json_get_text(message->json, "obstacle", NULL));
    request->output = mem_string(json_get_text(message->json, "output", NULL));
    request->module = mem_string(json_get_text(message->json, "module", NULL));
    request->kinds = json_incref(json_object_get(message->json, "kinds"));
    request->is_link = json_get_flag(message->json, "link");
    request->stages = (unsigned)json_get_count(message->json, "stages", 0);
    request->is_for_size = json_get_flag(message->json, "for_size");
    uint64_t streams = json_get_count(message->json, "streams", 1);
    request->streams = streams && streams <= JOB_MOST_STREAMS ? (unsigned)streams : 1;
    request->same_names = json_get_flag(message->json, "same_names");
    request->is_generator = json_get_flag(message->json, "generator");
    request->agent = json_get_count(message->json, "agent", 0);
    request->tag = mem_string(json_get_text(message->json, "tag", ""));
    return true;
}

void job_request_free(struct job_request *request)
{
    free(request->directory);
    free(request->compiler);
    free(request->compiler_version);
    free(request->obstacle);
    free(request->tag);
    free(request->output);
    free(request->module);
    json_decref(request->kinds);
    strv_free(&request->command);
    strv_free(&request->sources);
    *request = (struct job_request){0};
}

void job_grant_write(struct buf *out, const struct job_grant *grant)
{
    json_t *pairs = json_array();
    for (const struct job_pair *pair = grant->pairs; pair < grant->pairs + grant->pair_count;
         pair++)
        json_array_append_new(pairs, json_pack("{ss ss sf ss* sb}", "kind", pair->kind, "name",
                                               pair->name, "growth", pair->growth, "subjects",
                                               pair->subjects, "guarded", pair->is_guarded));
    json_t *json = json_pack("{ss* si so so ss sb so}", "advice", grant->advice, "link_askers",
                             (int)grant->link_askers, "job", json_count(grant->job), "warning",
                             json_text(grant->warning), "reward", reward_names[grant->reward],
                             "recording", grant->recording, "pairs", pairs);
    message_write(out, MESSAGE_GRANT, json, NULL, 0);
}

/* The name ends up in a compiler's option, so it may not be a path or hold a second option. */
static bool is_plain_name(const char *name)
{
    return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

bool job_grant_read(struct job_grant *grant, const struct message *message, struct err *err)
{
    const json_t *pairs = json_object_get(message->json, "pairs");
    if (message->type != MESSAGE_GRANT || json_array_size(pairs) > JOB_MOST_PAIRS)
        return FAIL(err, "the daemon's reply is not a grant");
    *grant =
        (struct job_grant){.job = json_get_count(message->json, "job", 0),
                           .recording = json_get_flag(message->json, "recording"),
                           .warning = json_get_text(message->json, "warning", NULL),
                           .advice = json_get_text(message->json, "advice", NULL),
                           .link_askers = (unsigned)json_get_count(message->json, "link_askers", 0),
                           .pair_count = json_array_size(pairs)};
    reward_from_name(json_get_text(message->json, "reward", ""), &grant->reward);
    for (size_t i = 0; i < grant->pair_count; i++) {
        const json_t *pair = json_array_get(pairs, i);
        grant->pairs[i] = (struct job_pair){
            json_get_text(pair, "kind", ""), json_get_text(pair, "name", ""),
            json_get_number(pair, "growth", 0), json_get_text(pair, "subjects", NULL),
            json_get_flag(pair, "guarded")};
        if (!is_plain_name(grant->pairs[i].name))
            return FAIL(err, "the daemon gave a pair an unusable name");
    }
    return true;
}

void job_exit_write(struct buf *out, const struct job_exit *ending)
{
    json_t *json = json_pack("{si si sb}", "code", ending->code, "signal", ending->signal,
                             "called_off", ending->called_off);
    if (ending->has_reward && isfinite(ending->reward))
        json_object_set_new(json, "reward", json_real(ending->reward));
    message_write(out, MESSAGE_EXIT, json, NULL, 0);
}

void job_exit_read(struct job_exit *ending, const struct message *message)
{
    *ending = (struct job_exit){
        .code = (int)(json_get_count(message->json, "code", 0) & 0xff),
        .signal = (int)(json_get_count(message->json, "signal", 0) & 0x7f),
        .called_off = json_get_flag(message->json, "called_off"),
        .has_reward = json_is_number(json_object_get(message->json, "reward")),
        .reward = json_get_number(message->json, "reward", 0),
    };
}

void job_exit_describe(const struct job_exit *ending, struct err *text)
{
    if (ending->signal)
        err_set(text, "the compiler died of signal %d (%s)", ending->signal,
                strsignal(ending->signal));
    else
        err_set(text, "the compiler exited with status %d", ending->code);
}

void job_result_write(struct buf *out, const struct job_result *result)
{
    json_t *json =
        json_pack("{so so so so so}", "episodes", json_count(result->episodes), "decisions",
                  json_count(result->decisions), "replaced", json_count(result->replaced), "error",
                  json_text(result->error), "record", json_text(result->record));
    message_write(out, MESSAGE_RESULT, json, NULL, 0);
}

void job_result_read(struct job_result *result, const struct message *message)
{
    *result = (struct job_result){.episodes = json_get_count(message->json, "episodes", 0),
                                  .decisions = json_get_count(message->json, "decisions", 0),
                                  .replaced = json_get_count(message->json, "replaced", 0),
                                  .error = json_get_text(message->json, "error", NULL),
                                  .record = json_get_text(message->json, "record", NULL)};
}
