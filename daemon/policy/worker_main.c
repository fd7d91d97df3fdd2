/* The worker process: loads the plugin, and serves messages until the daemon hangs up. */
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "daemon/loop/log.h"
#include "daemon/policy/instance.h"
#include "daemon/policy/plugin.h"
#include "daemon/policy/worker.h"
#include "kinds/kind.h"
#include "model/allocator.h"
#include "proto/policy_message.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

struct hosted {
    struct list link;
    struct remote_episode episode;
    void *state;
    char *refusal; /* why `begin` failed, or NULL */
};

static struct plugin plugin = {.copy = WORKER_PLUGIN_FD};
static struct instance instance;
static struct list episodes = LIST_EMPTY_AT(episodes);

/* The plugin's own threads send too. */
static void send_and_free(struct buf *out)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    file_write_fd(WORKER_SOCKET_FD, out->data, out->size);
    pthread_mutex_unlock(&lock);
    buf_free(out);
}

static void answer(uint64_t ticket, double advice)
{
    struct buf out = {0};
    const struct policy_advice pair = {ticket, advice};
    message_write(&out, MESSAGE_ADVICE, NULL, &pair, sizeof pair);
    send_and_free(&out);
}

static void give_up(uint64_t ticket, const char *message)
{
    struct buf out = {0};
    policy_give_up_write(&out, ticket, message);
    send_and_free(&out);
}

static const struct ccgym_host host = {
    CCGYM_ABI_VERSION, sizeof host,        log_for_policy,   answer,
    give_up,           &allocator_caching, kind_choice_named};

static bool create(const struct strv *strings, struct ccgym_error *error)
{
    enum { FIXED = 3 };
    struct err err = {"the daemon's first message is not what a worker expects"};
    if (strings->count < FIXED || !plugin_open(&plugin, &err)) {
        ccgym_fail(error, "%s", err.text);
        return false;
    }
    struct ccgym_settings settings = {.size = sizeof settings,
                                      .environment = strings->items[0],
                                      .kind = strings->items[1],
                                      .option_count = (strings->count - FIXED) / 2};
    text_to_count(strings->items[2], &settings.seed);
    struct ccgym_option *options = mem_resize(NULL, settings.option_count, sizeof *options);
    for (size_t i = 0; i < settings.option_count; i++)
        options[i] =
            (struct ccgym_option){strings->items[FIXED + 2 * i], strings->items[FIXED + 2 * i + 1]};
    settings.options = options;
    bool ok = instance_create(&instance, &plugin.ops, &host, &settings, error);
    free(options);
    return ok;
}

static bool attach(const struct message *message)
{
    struct strv strings = {0};
    struct ccgym_error error = {0};
    struct buf out = {0};
    log_open((enum ccgym_log_level)json_get_count(message->json, "log_level", CCGYM_LOG_INFO));
    strv_unpack(&strings, message->data, message->size);
    bool ok = create(&strings, &error);
    strv_free(&strings);
    message_write(
        &out, ok ? MESSAGE_READY : MESSAGE_ERROR,
        json_pack("{so so so sb}", "error", json_text(error.message), "option",
                  json_text(error.option), "flags", json_count(instance.ops.flags), "wants_jobs",
                  ok && instance.ops.wants_jobs && instance.ops.wants_jobs(instance.data)),
        NULL, 0);
    send_and_free(&out);
    return ok;
}

static bool begin(const struct message *message)
{
    struct hosted *hosted = mem_alloc(sizeof *hosted);
    struct ccgym_error error;
    struct err err;
    if (!policy_begin_read(&hosted->episode, message, &err)) {
        free(hosted);
        return false;
    }
    list_append(&episodes, &hosted->link);
    if (!instance_begin(&instance, &hosted->episode.view, &hosted->state, &error))
        hosted->refusal = mem_string(error.message);
    return true;
}

static bool decide(const struct hosted *hosted, const struct message *message)
{
    struct ccgym_decision decision;
    struct ccgym_error error;
    struct err err;
    double advice = 0;
    if (!policy_observation_read(&decision, &hosted->episode.view, message, &err))
        return false;
    enum ccgym_status status =
        hosted->refusal ? CCGYM_FAILED
                        : instance_decide(&instance, hosted->state, &decision, &advice, &error);
    if (status == CCGYM_OK)
        answer(decision.ticket, advice);
    else if (status == CCGYM_FAILED)
        give_up(decision.ticket, hosted->refusal ? hosted->refusal : error.message);
    return true;
}

static void end(struct hosted *hosted, const struct ccgym_outcome *outcome)
{
    if (!hosted->refusal)
        instance_end(&instance, hosted->state, outcome);
    list_remove(&hosted->link);
    policy_begin_free(&hosted->episode);
    free(hosted->refusal);
    free(hosted);
}

static bool handle(const struct message *message)
{
    if (!instance.ops.decide)
        return message->type == MESSAGE_ATTACH && attach(message);
    if (message->type == MESSAGE_BEGIN)
        return begin(message);
    uint64_t number = policy_message_episode(message);
    LIST_EACH (link, &episodes) {
        struct hosted *hosted = OWNER(link, struct hosted, link);
        if (hosted->episode.number != number)
            continue;
        if (message->type == MESSAGE_OBSERVATION)
            return decide(hosted, message);
        struct ccgym_outcome outcome;
        policy_end_read(&outcome, message);
        end(hosted, &outcome);
        return true;
    }
    return false;
}

static void serve(struct worker_progress *progress)
{
    enum { STEP = 65536 };
    struct message_reader reader = {0};
    for (bool going = true; going;) {
        struct message message;
        struct err err;
        enum message_status status = message_take(&reader, &message, &err);
        if (status == MESSAGE_INCOMPLETE) {
            ssize_t got = read(WORKER_SOCKET_FD, buf_reserve(&reader.input, STEP), STEP);
            going = got > 0 || (got < 0 && errno == EINTR);
            buf_commit(&reader.input, got > 0 ? (size_t)got : 0);
        } else if ((going = status == MESSAGE_TAKEN)) {
            progress->episode = policy_message_episode(&message);
            going = handle(&message);
            progress->episode = 0;
            progress->handled++;
        }
    }
    message_reader_free(&reader);
}

/* A plugin that hangs must not outlive a daemon that was killed. PR_SET_PDEATHSIG would not do,
 * because it also fires when the daemon's spawning thread ends. */
static void *exit_after_hangup(void *unused)
{
    struct pollfd hangup = {.fd = WORKER_SOCKET_FD};
    while (poll(&hangup, 1, -1) < 0)
        continue;
    sleep(3);
    _exit(1);
    return unused;
}

int worker_main(void)
{
    struct worker_progress *progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_PROGRESS_FD, 0);
    pthread_t watcher;
    if (progress == MAP_FAILED || pthread_create(&watcher, NULL, exit_after_hangup, NULL) != 0) {
        fputs("ccgymd: --worker is for the daemon's own use\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0); /* so that a crash does not take the plugin's last lines */
    prctl(PR_SET_NAME, "ccgymd-worker");
    /* These reach the whole process group, and the daemon needs its workers while it drains. */
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    serve(progress);

    const struct ccgym_outcome outcome = {
        .size = sizeof outcome, .ending = CCGYM_ABANDONED, .cause = "the daemon is gone"};
    LIST_EACH (link, &episodes)
        end(OWNER(link, struct hosted, link), &outcome);
    instance_destroy(&instance);
    return 0;
}
