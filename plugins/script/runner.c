#include "runner.h"

#include "run.h"

#include <stdlib.h>

/* A decision, with its own copy of what the host only lends. */
struct question {
    struct ccgym_decision decision;
    struct buf context, subject, location, risk, observation, legal;
};

struct runner {
    struct list link;
    pthread_t thread;
    struct run run;

    /* The part of the episode that a run reads. The thread outlives the host's own. */
    struct ccgym_episode episode;
    struct ccgym_tensor *features;
    struct strv strings;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t changed;
    struct question waiting;
    bool has_question;
    atomic_bool has_ended;
    struct ccgym_outcome outcome;
};

static const char *keep(struct runner *runner, const char *text)
{
    if (!text)
        return NULL;
    strv_add(&runner->strings, text);
    return runner->strings.items[runner->strings.count - 1];
}

static void copy_episode(struct runner *runner, const struct ccgym_episode *episode)
{
    runner->features = mem_resize(NULL, episode->feature_count, sizeof *runner->features);
    for (size_t i = 0; i < episode->feature_count; i++) {
        const struct ccgym_tensor *feature = &episode->features[i];
        runner->features[i] = (struct ccgym_tensor){.name = keep(runner, feature->name),
                                                    .type = feature->type,
                                                    .count = feature->count,
                                                    .offset = feature->offset};
    }
    runner->episode = (struct ccgym_episode){.kind = keep(runner, episode->kind),
                                             .source = keep(runner, episode->source),
                                             .features = runner->features,
                                             .feature_count = episode->feature_count,
                                             .observation_size = episode->observation_size,
                                             .choices = episode->choices};
}

static void *refill(struct buf *buf, const void *bytes, size_t size)
{
    buf_clear(buf);
    buf_append(buf, bytes, size);
    return buf->data;
}

static const char *refill_text(struct buf *buf, const char *text)
{
    return text ? refill(buf, text, strlen(text) + 1) : "";
}

static void free_question(struct question *question)
{
    buf_free(&question->context);
    buf_free(&question->subject);
    buf_free(&question->location);
    buf_free(&question->observation);
    buf_free(&question->risk);
    buf_free(&question->legal);
}

/* Swaps `question` for the next one. False once the episode has ended. */
static bool take_question(struct runner *runner, struct question *question)
{
    pthread_mutex_lock(&runner->lock);
    while (!runner->has_question && !runner->has_ended)
        pthread_cond_wait(&runner->changed, &runner->lock);
    const struct question next = runner->waiting;
    runner->waiting = *question;
    *question = next;
    runner->has_question = false;
    bool goes_on = !runner->has_ended;
    pthread_mutex_unlock(&runner->lock);
    return goes_on;
}

static void *serve(void *data)
{
    struct runner *runner = data;
    struct run *run = &runner->run;
    const struct ccgym_host *host = run->script->host;
    struct question question = {0};
    struct ccgym_error error;
    bool is_loaded = run_open(run, &runner->has_ended, &error), ok = is_loaded;
    while (take_question(runner, &question)) {
        double advice = question.decision.safe_advice;
        ok = ok && run_decide(run, &question.decision, &advice, &error);
        if (ok)
            host->answer(question.decision.ticket, advice);
        else
            host->give_up(question.decision.ticket, error.message);
    }
    if (is_loaded)
        run_finish(run, &runner->outcome);
    run_close(run);
    free_question(&question);
    return NULL;
}

static void free_runner(struct runner *runner)
{
    pthread_cond_destroy(&runner->changed);
    pthread_mutex_destroy(&runner->lock);
    free_question(&runner->waiting);
    strv_free(&runner->strings);
    free(runner->features);
    free(runner);
}

static void join_ended(struct script *script, int (*join)(pthread_t, void **))
{
    LIST_EACH (link, &script->ended) {
        struct runner *runner = OWNER(link, struct runner, link);
        if (join(runner->thread, NULL) == 0) {
            list_remove(link);
            free_runner(runner);
        }
    }
}

enum ccgym_status runner_begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    join_ended(instance, pthread_tryjoin_np);
    struct runner *runner = *state = mem_alloc(sizeof *runner);
    copy_episode(runner, episode);
    runner->run = (struct run){.script = instance, .episode = &runner->episode};
    pthread_mutex_init(&runner->lock, NULL);
    pthread_cond_init(&runner->changed, NULL);
    int failure = pthread_create(&runner->thread, NULL, serve, runner);
    if (!failure)
        return CCGYM_OK;
    free_runner(runner);
    return ccgym_fail(error, "cannot start a thread for the script: %s (lower limits.jobs)",
                      strerror(failure));
}

/* A question that is still waiting has missed its deadline, so the new one takes its place. */
enum ccgym_status runner_decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)advice;
    (void)error;
    struct runner *runner = state;
    struct question *question = &runner->waiting;
    pthread_mutex_lock(&runner->lock);
    question->decision = *decision;
    question->decision.context = refill_text(&question->context, decision->context);
    question->decision.subject = refill_text(&question->subject, decision->subject);
    question->decision.location = refill_text(&question->location, decision->location);
    question->decision.risk = refill_text(&question->risk, decision->risk);
    question->decision.observation =
        refill(&question->observation, decision->observation, runner->episode.observation_size);
    question->decision.legal = refill(&question->legal, decision->legal, runner->episode.choices);
    runner->has_question = true;
    pthread_mutex_unlock(&runner->lock);
    pthread_cond_signal(&runner->changed);
    return CCGYM_LATER;
}

void runner_end(void *state, const struct ccgym_outcome *outcome)
{
    struct runner *runner = state;
    struct script *script = runner->run.script;
    join_ended(script, pthread_tryjoin_np);
    pthread_mutex_lock(&runner->lock);
    runner->outcome = *outcome;
    runner->outcome.cause = keep(runner, outcome->cause);
    runner->has_ended = true;
    pthread_mutex_unlock(&runner->lock);
    pthread_cond_signal(&runner->changed);
    list_append(&script->ended, &runner->link);
}

void runners_close(struct script *script)
{
    script->is_closing = true;
    join_ended(script, pthread_join);
}
