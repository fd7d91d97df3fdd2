#include "clients/host/host.h"

#include "base/file.h"
#include "kinds/questions.h"
#include "proto/job_message.h"
#include "proto/policy_message.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { PATIENCE_MS = 50, MOST_EVENTS = 64, STEP = 65536 };

struct served {
    int number, observations, advice;
    struct message_reader greeting;
    struct strv words; /* empty until the JOB message has come */
    char *compiler, *source;
    unsigned llvm;
    struct log_reader reader;
    struct questions questions;
    struct ccgym_episode view; /* its size is 0 before the episode's first question */
    uint64_t decisions;
    double safe_advice;
    bool is_waiting;
};

struct host {
    int poller;
    struct served **pairs;
    size_t count;
    struct buf news;
    char bytes[STEP];
};

struct host *host_open(void)
{
    const int poller = epoll_create1(EPOLL_CLOEXEC);
    struct host *host = poller < 0 ? NULL : mem_alloc(sizeof *host);
    if (host)
        host->poller = poller;
    return host;
}

int host_fd(const struct host *host)
{
    return host->poller;
}

char *const *host_news(const struct host *host)
{
    return &host->news.data;
}

/* The newest is the likeliest. */
static struct served **find(const struct host *host, uint64_t number)
{
    for (size_t i = host->count; i--;)
        if ((uint64_t)host->pairs[i]->number == number)
            return &host->pairs[i];
    return NULL;
}

static void adopt_job(struct served *pair, const struct strv *words, const char *compiler,
                      const char *source, unsigned llvm)
{
    strv_extend(&pair->words, words->items);
    pair->compiler = mem_string(compiler);
    pair->source = mem_string(source);
    pair->llvm = llvm;
}

void host_add(struct host *host, int number, int observations, int advice, int like)
{
    struct served *pair = mem_alloc(sizeof *pair), **model = find(host, (uint64_t)like);
    *pair = (struct served){number, observations, advice};
    if (model)
        adopt_job(pair, &(*model)->words, (*model)->compiler, (*model)->source, (*model)->llvm);
    log_reader_init(&pair->reader, LOG_DEFAULT_LIMITS);
    fcntl(observations, F_SETFL, O_NONBLOCK);
    epoll_ctl(host->poller, EPOLL_CTL_ADD, observations, &(struct epoll_event){EPOLLIN, {pair}});
    MEM_PUSH(host->pairs, host->count) = pair;
}

static void stop_listening(const struct host *host, const struct served *pair)
{
    epoll_ctl(host->poller, EPOLL_CTL_DEL, pair->observations, NULL);
}

static void free_pair(struct served *pair)
{
    file_close(&pair->observations);
    file_close(&pair->advice);
    message_reader_free(&pair->greeting);
    strv_free(&pair->words);
    free(pair->compiler);
    free(pair->source);
    log_reader_reset(&pair->reader);
    questions_free(&pair->questions);
    free(pair);
}

void host_drop(struct host *host, int number)
{
    struct served **place = find(host, (uint64_t)number);
    if (!place)
        return;
    stop_listening(host, *place);
    free_pair(*place);
    *place = host->pairs[--host->count];
}

void host_close(struct host *host)
{
    while (host->count)
        host_drop(host, host->pairs[host->count - 1]->number);
    close(host->poller);
    free(host->pairs);
    buf_free(&host->news);
    free(host);
}

void host_answer(struct host *host, const char *answers, int size)
{
    struct policy_advice given;
    const struct message message = {.data = answers, .size = (size_t)size};
    for (size_t i = 0; policy_advice_read(&given, &message, i); i++) {
        struct served **place = find(host, given.ticket), *pair = place ? *place : NULL;
        if (!pair || !pair->is_waiting)
            continue;
        const struct questions *questions = &pair->questions;
        const bool is_legal = kind_allows(&questions->binding, questions->legal, given.advice);
        char bytes[sizeof(double)];
        pair->is_waiting = false;
        file_write_fd(pair->advice, bytes,
                      tensor_store(questions->kind->advice_type,
                                   is_legal ? given.advice : pair->safe_advice, bytes));
    }
}

/* A stream that breaks before its first question has an episode too, for its END to name. */
static void begin(struct host *host, struct served *pair, const char *observation)
{
    static const int64_t one = 1;
    static const struct ccgym_tensor none = {"none", CCGYM_INT64, 1, &one, 1};
    char tag[16];
    snprintf(tag, sizeof tag, "%d", pair->number);
    pair->view = observation ? questions_begin(&pair->questions, observation, pair->llvm)
                             : (struct ccgym_episode){sizeof pair->view, "", .advice = &none};
    struct ccgym_episode told = pair->view;
    told.environment = told.kind;
    told.path = told.output = "";
    told.source = pair->source;
    told.compiler = pair->compiler;
    told.tag = tag;
    policy_begin_write(&host->news, (uint64_t)pair->number, &told);
}

static void end(struct host *host, struct served *pair, const char *failure)
{
    if (failure && !pair->view.size)
        begin(host, pair, NULL);
    if (pair->view.size)
        policy_end_write(&host->news, (uint64_t)pair->number,
                         &(struct ccgym_outcome){sizeof(struct ccgym_outcome),
                                                 failure ? CCGYM_BROKEN : CCGYM_COMPLETE,
                                                 failure ? failure : "", pair->decisions});
    questions_free(&pair->questions);
    pair->view = (struct ccgym_episode){0};
    pair->decisions = 0;
    pair->is_waiting = false;
}

static void ask(struct host *host, struct served *pair)
{
    if (!pair->view.size)
        begin(host, pair, pair->reader.tensors.data);
    struct ccgym_decision decision = questions_pose(&pair->questions, &pair->reader);
    decision.ticket = (uint64_t)pair->number;
    decision.index = pair->decisions++;
    pair->safe_advice = decision.safe_advice;
    pair->is_waiting = true;
    policy_observation_write(&host->news, decision.ticket, &pair->view, &decision);
}

static bool take_log(struct host *host, struct served *pair, const char *bytes, size_t size,
                     struct err *err)
{
    while (size) {
        const enum log_event_type event = log_reader_next(&pair->reader, &bytes, &size, err);
        if (event == LOG_BROKEN)
            return false;
        if (event == LOG_OBSERVATION)
            ask(host, pair);
        if (event != LOG_HEADER)
            continue;
        end(host, pair, NULL);
        const struct kind *kind = kind_of(&pair->reader.header, err);
        if (!kind || !questions_open(&pair->questions, kind, &pair->reader.header, err))
            return false;
        pair->questions.words = &pair->words;
    }
    return true;
}

static bool take_greeting(struct host *host, struct served *pair, size_t size, struct err *err)
{
    struct message_reader *greeting = &pair->greeting;
    struct message message;
    struct job_request job;
    buf_append(&greeting->input, host->bytes, size);
    const enum message_status status = message_take(greeting, &message, err);
    if (status != MESSAGE_TAKEN || !job_request_read(&job, &message, err))
        return status == MESSAGE_INCOMPLETE;
    adopt_job(pair, &job.command, job.compiler_version,
              job.sources.count ? job.sources.items[0] : "", job.llvm);
    job_request_free(&job);
    return take_log(host, pair, greeting->input.data + greeting->taken,
                    greeting->input.size - greeting->taken, err);
}

int host_read(struct host *host)
{
    struct epoll_event events[MOST_EVENTS];
    const int count = epoll_wait(host->poller, events, MOST_EVENTS, PATIENCE_MS);
    buf_clear(&host->news);
    for (int i = 0; i < count; i++) {
        struct served *pair = events[i].data.ptr;
        struct err err;
        const ssize_t got = read(pair->observations, host->bytes, STEP);
        if (got < 0 && (errno == EAGAIN || errno == EINTR))
            continue;
        const bool ok =
            got <= 0 || (pair->words.count ? take_log(host, pair, host->bytes, (size_t)got, &err)
                                           : take_greeting(host, pair, (size_t)got, &err));
        if (got > 0 && ok)
            continue;
        end(host, pair, ok ? NULL : err.text);
        stop_listening(host, pair);
    }
    return (int)host->news.size;
}
