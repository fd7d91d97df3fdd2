/* A plugin for tests. It answers ANSWER, which is set when it is built, or the option "answer". In
 * a job whose source's name holds one of these words, it does something else:
 *
 *     crash, hang   just that
 *     silent        promises an answer that never comes
 *     later         answers from another thread
 *     fail          reports a failure
 *
 * With the option "file", it appends how each episode ended to FILE.ends. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "ccgym_policy.h"

#ifndef ANSWER
#define ANSWER 1
#endif

struct faulty {
    const struct ccgym_host *host;
    double answer;
    char journal[4096];
    const char *source;
    uint64_t ticket;
    pthread_t thread;
};

static enum ccgym_status create(const struct ccgym_host *host,
                                const struct ccgym_settings *settings, void **instance,
                                struct ccgym_error *error)
{
    const char *answer = ccgym_option(settings, "answer"), *file = ccgym_option(settings, "file");
    struct faulty *faulty = *instance = malloc(sizeof *faulty);
    if (!faulty)
        return ccgym_fail(error, "out of memory");
    *faulty = (struct faulty){.host = host, .answer = answer ? strtod(answer, NULL) : ANSWER};
    if (file)
        snprintf(faulty->journal, sizeof faulty->journal, "%s.ends", file);
    return CCGYM_OK;
}

static enum ccgym_status begin(void *instance, const struct ccgym_episode *episode, void **state,
                               struct ccgym_error *error)
{
    struct faulty *faulty = *state = malloc(sizeof *faulty);
    if (!faulty)
        return ccgym_fail(error, "out of memory");
    *faulty = *(struct faulty *)instance;
    faulty->source = episode->source;
    return CCGYM_OK;
}

static void *answer_later(void *state)
{
    const struct faulty *faulty = state;
    usleep(2000);
    faulty->host->answer(faulty->ticket, faulty->answer);
    return NULL;
}

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    struct faulty *faulty = state;
    if (strstr(faulty->source, "crash")) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    while (strstr(faulty->source, "hang"))
        pause();
    if (strstr(faulty->source, "fail"))
        return ccgym_fail(error, "asked to fail");
    if (strstr(faulty->source, "later")) {
        if (faulty->ticket)
            pthread_join(faulty->thread, NULL);
        faulty->ticket = decision->ticket;
        pthread_create(&faulty->thread, NULL, answer_later, faulty);
    }
    *advice = faulty->answer;
    return faulty->ticket || strstr(faulty->source, "silent") ? CCGYM_LATER : CCGYM_OK;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    struct faulty *faulty = state;
    FILE *journal = *faulty->journal ? fopen(faulty->journal, "ae") : NULL;
    if (journal) {
        fprintf(journal, "%s ending=%d decisions=%d reward=%.4f %s\n", faulty->source,
                outcome->ending, (int)outcome->decisions, outcome->reward, outcome->cause);
        fclose(journal);
    }
    if (faulty->ticket)
        pthread_join(faulty->thread, NULL);
    free(faulty);
}

const struct ccgym_policy ccgym_policy = {
    CCGYM_ABI_VERSION, sizeof ccgym_policy, NULL, create, free, begin, decide, end};
