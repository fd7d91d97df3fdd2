/* Whatever a policy does, each observation gets one legal answer. */
#include "daemon/job/episode.h"
#include "daemon/loop/metrics.h"
#include "daemon/policy/policy.h"
#include "daemon/policy/ticket.h"
#include "tests/unit/unit.h"

#include <math.h>

enum { SAFE = 1, WAITS = -1 };

/* Each test has a process of its own. */
static struct {
    enum ccgym_status status;
    double advice;
    unsigned asked, ended;
    struct ccgym_decision decision;
    struct ccgym_outcome outcome;
} script;
static int64_t delivered = WAITS;

static enum ccgym_status decide(void *state, const struct ccgym_decision *decision, double *advice,
                                struct ccgym_error *error)
{
    (void)state;
    (void)error;
    script.asked++;
    script.decision = *decision;
    *advice = script.advice;
    return script.status;
}

static void end(void *state, const struct ccgym_outcome *outcome)
{
    (void)state;
    script.ended++;
    script.outcome = *outcome;
}

static struct metrics metrics;
static struct job job = {.source = "a.c", .llvm = 22, .episodes = {&job.episodes, &job.episodes}};
static struct environment environment = {"test", .most_decisions = 100, .metrics = &metrics};
static struct policy policy = {{{.decide = decide, .end = end}}};
static struct seat seat = {&job, &environment, &policy};
static struct episode *episode;

static int64_t value_of(struct advice advice)
{
    int64_t value;
    ck_assert_uint_eq(advice.size, sizeof value);
    memcpy(&value, advice.bytes, sizeof value);
    return value;
}

static void answered(void *owner, struct advice advice)
{
    (void)owner;
    delivered = value_of(advice);
}

static void open_episode(void)
{
    struct ccgym_tensor tensor = {"inlining_decision", CCGYM_INT64, 1, &(int64_t){1}, 1};
    struct log_header header = {.advice = tensor_copy(&tensor)};
    struct err err;
    for (const char *const *name =
             (const char *[]){"callee_basic_block_count", "inlining_default", NULL};
         (tensor.name = *name); name++)
        log_header_add(&header, &tensor);
    if (!seat.episodes)
        tickets_open();
    episode = episode_open(&seat, kind_named("llvm-inline"), &header, answered, NULL, &err);
    ck_assert_ptr_nonnull(episode);
    log_header_free(&header);
}

static int64_t ask(enum ccgym_status status, double value)
{
    static int64_t observation[] = {3, SAFE};
    static struct log_reader reader = {.tensors = {(char *)observation, sizeof observation}};
    struct advice advice;
    script.status = status;
    script.advice = value;
    return episode_observe(episode, &reader, &advice) ? value_of(advice) : WAITS;
}

static void close_episode(uint64_t decisions, uint64_t replaced)
{
    episodes_close(&job, &(struct ccgym_outcome){.cause = ""});
    ck_assert_uint_eq(script.ended, seat.episodes);
    ck_assert_uint_eq(script.outcome.decisions, decisions);
    ck_assert_uint_eq(script.outcome.replaced, replaced);
}

TEST(illegal_advice_is_replaced_and_the_policy_goes_on)
{
    open_episode();
    const double illegal[] = {2, -1, 0.5, NAN, INFINITY};
    for (size_t i = 0; i < COUNT(illegal); i++)
        ck_assert_int_eq(ask(CCGYM_OK, illegal[i]), SAFE);
    ck_assert_int_eq(ask(CCGYM_OK, 0), 0);
    ck_assert_uint_eq(metrics.replaced[REPLACED_ILLEGAL], COUNT(illegal));
    close_episode(6, 5);
}

TEST(a_policy_that_fails_is_left_alone_until_the_next_episode)
{
    open_episode();
    ck_assert_int_eq(ask(CCGYM_FAILED, 0), SAFE);
    ck_assert_int_eq(ask(CCGYM_OK, 0), SAFE);
    ck_assert_uint_eq(script.asked, 1);
    open_episode();
    ck_assert_int_eq(ask(CCGYM_OK, 0), 0);
    close_episode(1, 0);
}

TEST(a_later_answer_counts_once_and_only_in_time)
{
    open_episode();
    ck_assert_int_eq(ask(CCGYM_LATER, 0), WAITS);
    ticket_deliver(script.decision.ticket, 0, NULL);
    ticket_deliver(script.decision.ticket, 1, NULL);
    ck_assert_int_eq(delivered, 0);

    delivered = WAITS;
    ck_assert_int_eq(ask(CCGYM_LATER, 0), WAITS);
    ck_assert_int_eq(value_of(episode_expire(episode)), SAFE);
    ticket_deliver(script.decision.ticket, 0, NULL);
    ck_assert_int_eq(delivered, WAITS);
    close_episode(2, 1);
}

TEST(three_missed_deadlines_in_a_row_end_the_waiting)
{
    open_episode();
    for (unsigned i = 0; i < 6; i++) {
        ck_assert_int_eq(ask(i == 2 ? CCGYM_OK : CCGYM_LATER, 0), i == 2 ? 0 : WAITS);
        if (i != 2)
            episode_expire(episode);
    }
    ck_assert_int_eq(ask(CCGYM_LATER, 0), SAFE);
    ck_assert_uint_eq(metrics.replaced[REPLACED_LATE], 6);
    close_episode(7, 6);
}

TEST(the_limit_on_decisions_spans_a_jobs_episodes)
{
    environment.most_decisions = 1;
    open_episode();
    ck_assert_int_eq(ask(CCGYM_OK, 0), 0);
    open_episode();
    ck_assert_int_eq(ask(CCGYM_OK, 0), SAFE);
    ck_assert_uint_eq(metrics.replaced[REPLACED_BUDGET], 1);
    close_episode(1, 1);
}

TEST(a_reward_comes_with_the_next_decision_or_the_end)
{
    open_episode();
    ask(CCGYM_OK, 0);
    episode_reward(episode, 2);
    episode_reward(episode, NAN);
    ask(CCGYM_OK, 0);
    ck_assert_double_eq(script.decision.reward, 2);
    episode_reward(episode, 5);
    close_episode(2, 0);
    ck_assert_double_eq(script.outcome.reward, 5);
}
