/* onnx: any network, through ONNX Runtime. docs/models.md is the reference.
 *
 * The loop only fills in a request. Threads of the plugin's own run it, and answer later. */
#include <pthread.h>
#include <stdlib.h>

#include "binding.h"

enum { MOST_THREADS = 256 };

/* It holds all that a run needs, because its episode may end before the run does. It is followed by
 * the data, the arguments and the legal flags. */
struct request {
    _Alignas(CCGYM_ALIGNMENT) struct request *next;
    const void *asker;
    size_t size;
    uint64_t ticket;
    double advice;
    struct ccgym_episode episode;
    struct argument *arguments;
    uint8_t *legal;
};

struct server {
    const struct ccgym_host *host;
    struct session session;
    pthread_t threads[MOST_THREADS];
    size_t thread_count;

    pthread_mutex_t lock;
    pthread_cond_t stirred;
    struct request *queue;
    bool is_stopping;
};

struct asker {
    struct server *server;
    const struct ccgym_episode *episode;
    struct binding binding;
};

static void release(const struct server *server, struct request *request)
{
    server->host->allocator->give(server->host->allocator->self, request, request->size);
}

/* NULL once it is time to stop. */
static struct request *next_request(struct server *server)
{
    pthread_mutex_lock(&server->lock);
    while (!server->queue && !server->is_stopping)
        pthread_cond_wait(&server->stirred, &server->lock);
    struct request *request = server->queue;
    if (request)
        server->queue = request->next;
    pthread_mutex_unlock(&server->lock);
    return request;
}

static void *serve(void *data)
{
    struct server *server = data;
    for (struct request *request; (request = next_request(server));) {
        struct ccgym_error error;
        if (session_run(&server->session, request->arguments, (char *)(request + 1),
                        &request->episode, request->legal, &request->advice, &error))
            server->host->answer(request->ticket, request->advice);
        else
            server->host->give_up(request->ticket, error.message);
        release(server, request);
    }
    return NULL;
}

/* Drops the asker's last request, if that has missed its deadline unstarted. `request` may be NULL.
 */
static void enqueue(const struct asker *asker, struct request *request)
{
    struct server *server = asker->server;
    struct request **link = &server->queue;
    pthread_mutex_lock(&server->lock);
    while (*link) {
        struct request *queued = *link;
        if (queued->asker == asker) {
            *link = queued->next;
            release(server, queued);
        } else {
            link = &queued->next;
        }
    }
    *link = request;
    pthread_mutex_unlock(&server->lock);
    pthread_cond_signal(&server->stirred);
}

static void destroy(void *instance)
{
    struct server *server = instance;
    pthread_mutex_lock(&server->lock);
    server->is_stopping = true;
    pthread_mutex_unlock(&server->lock);
    pthread_cond_broadcast(&server->stirred);
    session_interrupt(&server->session);
    for (size_t i = 0; i < server->thread_count; i++)
        pthread_join(server->threads[i], NULL);
    session_close(&server->session);
    free(server);
}

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    const char *path = ccgym_option(settings, "file"), *text = ccgym_option(settings, "threads");
    char *end = NULL;
    unsigned long threads = text ? strtoul(text, &end, 10) : 2;
    if (!path)
        return ccgym_fail(error, "it needs a model, as in onnx:FILE");
    if (text && (*end || !threads || threads > MOST_THREADS))
        return ccgym_bad_option(error, "threads", "must be a number from 1 to 256");
    struct server *server = *instance = malloc(sizeof *server);
    if (!server)
        return ccgym_fail(error, "out of memory");
    *server = (struct server){host, .lock = PTHREAD_MUTEX_INITIALIZER,
                              .stirred = PTHREAD_COND_INITIALIZER};
    bool is_open = session_open(&server->session, path, error);
    while (is_open && server->thread_count < threads &&
           pthread_create(&server->threads[server->thread_count], NULL, serve, server) == 0)
        server->thread_count++;
    if (server->thread_count)
        return CCGYM_OK;
    destroy(server);
    snprintf(error->option, sizeof error->option, "file");
    return is_open ? ccgym_fail(error, "cannot start a thread") : CCGYM_FAILED;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    (void)outcome;
    struct asker *asker = state;
    enqueue(asker, NULL);
    binding_free(&asker->binding);
    free(asker);
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    struct asker *asker = *state = malloc(sizeof *asker);
    if (!asker)
        return ccgym_fail(error, "out of memory");
    *asker = (struct asker){instance, episode};
    if (binding_open(&asker->binding, &asker->server->session, episode, error) == CCGYM_OK)
        return CCGYM_OK;
    end(asker, NULL);
    return CCGYM_FAILED;
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    const struct asker *asker = state;
    const struct ccgym_episode *episode = asker->episode;
    const struct ccgym_allocator *allocator = asker->server->host->allocator;
    size_t arguments_size = asker->server->session.input_count * sizeof(struct argument);
    size_t size =
        sizeof(struct request) + asker->binding.data_size + arguments_size + episode->choices;
    struct request *request = allocator->take(allocator->self, size);
    if (!request)
        return ccgym_fail(error, "out of memory");
    char *data = (char *)(request + 1), *arguments = data + asker->binding.data_size;
    *request = (struct request){
        .asker = asker,
        .size = size,
        .ticket = decision->ticket,
        .advice = *advice,
        .episode = {.choices = episode->choices, .low = episode->low, .high = episode->high},
        .arguments = memcpy(arguments, asker->binding.arguments, arguments_size),
        .legal = memcpy(arguments + arguments_size, decision->legal, episode->choices)};
    binding_fill(&asker->binding, decision->observation, data);
    enqueue(asker, request);
    return CCGYM_LATER;
}

const struct ccgym_policy ccgym_policy = {CCGYM_ABI_VERSION,
                                          sizeof ccgym_policy,
                                          (const char *const[]){"file", "threads", NULL},
                                          create,
                                          destroy,
                                          begin,
                                          decide,
                                          end,
                                          CCGYM_IGNORES_REWARDS};
