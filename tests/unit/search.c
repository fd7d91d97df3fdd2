/* The search, against a made-up compiler whose best result is known by trying everything. */
#include "tuner/search/search.h"
#include "tests/unit/made_up.h"
#include "tests/unit/unit.h"
#include "tuner/trial/transfer.h"

enum { SEEDS = 8, MOST_TRIALS = 60, WIDEST = 3 };

/* `once` pays by vanishing, `tiny` everywhere, `big` nowhere, and `mixed` in only one of its calls.
 */
static const struct program varied = {{{"a", "once", 40, 35},
                                       {"a", "tiny", 8, 2},
                                       {"b", "tiny", 8, 2},
                                       {"b", "big", 50, 45, true},
                                       {"c", "big", 50, 45, true},
                                       {"d", "big", 50, 45, true},
                                       {"c", "mixed", 30, 1},
                                       {"d", "mixed", 30, 60},
                                       {"d", "mixed", 30, 3}}};

/* Each call is worth inlining, but the first two together cost more than all of them save. */
static const struct program spoilt = {
    {{"a", "x", 40, 10}, {"b", "y", 30, 10}, {"c", "z", 20, 10}}, .clash = 3, .clash_bytes = 200};

struct session {
    const struct program *program;
    uint64_t seed;
    unsigned width;
    unsigned crash;                    /* a set of calls that cannot all be inlined */
    const struct map *resume;          /* or NULL */
    const struct objective *objective; /* or NULL for size */
    struct constraint *constraint;     /* or NULL */
    bool uses_messages;
    unsigned inlined; /* in the end */
    struct search search;
    struct budget budget;
};

static int64_t bytes_of(const struct snapshot *snapshot)
{
    return snapshot->object.own.code;
}

static int64_t bytes_with(const struct program *program, unsigned inlined)
{
    struct snapshot *snapshot = made_up_choose(program, inlined);
    int64_t bytes = bytes_of(snapshot);
    snapshot_release(snapshot);
    return bytes;
}

static int64_t optimum(const struct program *program)
{
    int64_t least = INT64_MAX;
    unsigned count = 0;
    while (program->calls[count].caller)
        count++;
    for (unsigned inlined = 0; inlined < 1U << count; inlined++) {
        int64_t bytes = bytes_with(program, inlined);
        least = bytes < least ? bytes : least;
    }
    return least;
}

static void run_elsewhere(const struct program *program, struct trial *trial)
{
    enum { DIGEST = 77 };
    struct buf request = {0}, result = {0};
    struct map modules = {0};
    struct received received;
    struct err err;
    transfer_write_request(&request, trial, DIGEST);
    ck_assert(!transfer_read_request(&received, &request, &modules, NULL, &err));
    ck_assert_str_eq(err.text, "this runner does not have the trial's inputs");
    trial_free(&received.trial);
    *map_at(&modules, DIGEST) = 5;
    ck_assert(transfer_read_request(&received, &request, &modules, NULL, &err));
    ck_assert_uint_eq(received.trial.module, 4);
    ck_assert_ptr_eq(received.trial.kinds[0], trial->kinds[0]);
    received.trial.snapshot = made_up_compile(program, &received.trial.rules);
    transfer_write_result(&result, &received.trial);
    trial_free(&received.trial);
    transfer_read_result(trial, &result);

    struct trial damaged = {0};
    result.data[result.size / 2] ^= 1;
    transfer_read_result(&damaged, &result);
    ck_assert_ptr_nonnull(strstr(damaged.failure.text, "damaged"));
    trial_free(&damaged);
    buf_free(&request);
    buf_free(&result);
    map_free(&modules);
}

static void finish(struct session *session, struct trial *trial)
{
    const struct module *module = session->search.modules;
    int64_t before = search_purpose(trial) > RESUME ? bytes_of(module->confirmed) : INT64_MAX;
    if (session->uses_messages)
        run_elsewhere(session->program, trial);
    else
        trial->snapshot = made_up_compile(session->program, &trial->rules);
    if (session->crash && (made_up_inlined(trial->snapshot) & session->crash) == session->crash)
        err_set(&trial->failure, "it crashed");
    session->budget.trials++;
    search_take(&session->search, trial);
    ck_assert(module->confirmed->is_real);
    ck_assert(session->objective || bytes_of(module->confirmed) <= before);
}

/* Trials that run at once end in the opposite order. Returns what the rules found come to. */
static int64_t search_with(struct session *session, uint64_t most_trials)
{
    struct search *search = &session->search;
    session->budget =
        (struct budget){clock_millis(), clock_millis() + 86400000, 0, most_trials, session->width};
    search->experience = (struct experience){
        {true, true, true, true, true},
        .prices = {session->objective ? session->objective : made_up_prices()->objective},
        .dice = session->seed};
    search->constraints[0] = session->constraint;
    search_open(search, 1, (const struct lever *[]){levers[0], NULL});
    finish(session, search_start(search, 0, NULL));
    if (session->resume)
        finish(session, search_start(search, 0, session->resume));
    for (unsigned count = 1; count;) {
        struct trial *running[WIDEST];
        for (count = 0;
             count < session->width && (running[count] = search_next(search, &session->budget));)
            count++;
        for (unsigned i = count; i--;)
            finish(session, running[i]);
        ck_assert_uint_le(session->budget.trials, most_trials + 10);
    }
    struct snapshot *rebuilt =
        made_up_compile(session->program, &search->modules->confirmed->rules);
    int64_t bytes = bytes_of(rebuilt);
    ck_assert_int_eq(bytes, bytes_of(search->modules->confirmed));
    session->inlined = made_up_inlined(rebuilt);
    snapshot_release(rebuilt);
    search_free(search);
    return bytes;
}

static void expect_always(struct session session, int64_t bytes)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        for (unsigned width = 1; width <= WIDEST; width++) {
            struct session one = session;
            one.seed = seed;
            one.width = width;
            int64_t found = search_with(&one, MOST_TRIALS);
            ck_assert_msg(found == bytes, "%d bytes and not %d, with seed %d and width %u",
                          (int)found, (int)bytes, (int)seed, width);
        }
    }
}

TEST(the_search_finds_the_optimum)
{
    expect_always((struct session){&varied}, optimum(&varied));
}

TEST(it_does_so_too_with_trials_that_go_as_messages)
{
    expect_always((struct session){&varied, .uses_messages = true}, optimum(&varied));
}

static void keep_a_call_in_b(struct constraint *constraint, struct trial *trial,
                             bool is_confirmation)
{
    (void)constraint, (void)is_confirmation;
    struct function *b = snapshot_function(trial->snapshot, "b");
    b->blame = b->weight.data ? BLAME_NONE : BLAME_WHOLE;
}

TEST(a_constraint_costs_only_the_moves_that_break_it)
{
    const struct program program = {{{"a", "x", 40, 10}, {"b", "y", 30, 10}, {"c", "z", 20, 10}}};
    expect_always((struct session){&program, .constraint = &(struct constraint){keep_a_call_in_b}},
                  bytes_with(&program, 5));
}

TEST(the_search_recovers_from_moves_that_spoil_each_other)
{
    ck_assert_int_gt(bytes_with(&spoilt, 7), bytes_with(&spoilt, 0));
    expect_always((struct session){&spoilt}, optimum(&spoilt));
}

TEST(the_search_gets_around_a_move_that_crashes_the_compiler)
{
    const struct program program = {{{"a", "x", 40, 10}, {"b", "y", 30, 10}, {"c", "z", 20, 10}}};
    expect_always((struct session){&program, .crash = 2}, bytes_with(&program, 5));
}

TEST(one_compile_judges_moves_in_different_functions)
{
    const struct program program = {
        {{"a", "w", 40, 10}, {"b", "x", 30, 90}, {"c", "y", 20, 10}, {"d", "z", 20, 90}}};
    struct session session = {&program, .width = 1};
    ck_assert_int_eq(search_with(&session, 2), optimum(&program));
    ck_assert_uint_eq(session.budget.trials, 3); /* plain, the batch, and its confirmation */
}

/* A toy objective, of time. Code takes a little to load, and a call takes long where it is hot. */
static double noise;

static struct cost time_of_function(const struct objective *objective, size_t module,
                                    const struct function *function)
{
    (void)objective, (void)module;
    double per_call = !strcmp(function->name, "hot") ? 200 : 0;
    double time = per_call * (double)function->weight.data + (double)function->weight.code / 4;
    return (struct cost){time, time, .error = noise};
}

static struct cost time_of_module(const struct objective *objective, size_t module,
                                  const struct snapshot *snapshot)
{
    double time = 0;
    for (uint32_t i = 0; i < snapshot->function_count; i++)
        time += time_of_function(objective, module, &snapshot->functions[i]).alone;
    return (struct cost){time, time, .error = noise};
}

TEST(another_objective_leads_the_same_search_to_its_own_optimum)
{
    const struct objective time = {time_of_function, time_of_module};
    /* Each call is larger inlined, but for the last. */
    const struct program program = {
        {{"hot", "x", 20, 80}, {"hot", "y", 20, 90}, {"cold", "z", 20, 80}, {"cool", "w", 20, 5}}};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct session small = {&program, seed, 2}, fast = small, unsure = small;
        fast.objective = unsure.objective = &time;
        noise = 0;
        search_with(&small, MOST_TRIALS);
        search_with(&fast, MOST_TRIALS);
        ck_assert_uint_eq(small.inlined, 0x8);
        ck_assert_uint_eq(fast.inlined, 0xb);
        noise = 1000;
        search_with(&unsure, MOST_TRIALS);
        ck_assert_uint_eq(unsure.inlined, 0);
    }
}

TEST(a_function_has_changed_only_if_its_code_has)
{
    const struct prices prices = {&(struct objective){time_of_function, time_of_module}};
    const struct function before = {"hot", .is_emitted = true, .code = 1};
    struct function after = before;
    noise = 1;
    ck_assert_double_eq(clusters_discount(&prices, 0, 50, &before, &after), 0);
    after.code = 2;
    ck_assert_double_eq(clusters_discount(&prices, 0, 50, &before, &after), 50);
}

TEST(a_resumed_search_starts_from_its_rules)
{
    struct snapshot *earlier = made_up_choose(&varied, 0x47);
    struct session session = {&varied, .width = 1, .resume = &earlier->rules};
    ck_assert_int_eq(search_with(&session, 2), bytes_of(earlier));
    snapshot_release(earlier);
}

TEST(no_trial_starts_from_a_base_that_the_models_of_passes_are_about_to_replace)
{
    struct search search = {.models = &(struct models){0},
                            .experience = {.ideas.batches = true, .prices = *made_up_prices()}};
    const struct budget budget = {clock_millis(), clock_millis() + 86400000, .width = 2};
    search_open(&search, 1, (const struct lever *[]){levers[0], NULL});
    search.seeds = OBEYS_PASSES;
    struct trial *trial = search_start(&search, 0, NULL), *seed = search_start_seed(&search, 0);
    for (int i = 0; i < 3; i++) {
        trial->snapshot = made_up_compile(&varied, &trial->rules);
        trial->snapshot->millis = trial->snapshot->link_millis = 10;
        search_take(&search, trial);
        if (i == 0)
            ck_assert_ptr_null(search_next(&search, &budget));
        if (i < 2)
            ck_assert_ptr_nonnull(trial = i ? search_next(&search, &budget) : seed);
    }
    search_free(&search);
}

TEST(a_small_move_that_showed_nothing_gets_another_try_once_all_are_spent)
{
    struct move items[2];
    struct offer offers[COUNT(items)];
    for (size_t i = 0; i < COUNT(items); i++)
        items[i] = (struct move){
            .id = i + 1, .likely_gain = 1, .likely_odds = 0.1, .scale = 1, .phase = PHASE_MIDDLE};
    const struct moves moves = {.base = made_up_choose(&varied, 0), .items = items, .count = 2};
    struct experience experience = {.ideas = {.ordering = true, .bundles = true},
                                    .prices = *made_up_prices()};
    struct history history = {0};
    for (uint32_t i = 0; i < COUNT(items); i++) {
        ck_assert_uint_eq(offers_make(offers, &experience, &history, &moves), 2 - i);
        const struct move *move = &items[offers[0].move];
        offer_note_tried(&offers[0], move, &history);
        offer_learn(&offers[0], move, (struct outcome){-5.0 * i, -5.0 * i, 1}, &experience,
                    &history);
    }
    ck_assert_uint_eq(offers_make(offers, &experience, &history, &moves), 2);
    ck_assert(offers[0].is_spent && offers[1].is_spent);
    history_free(&history);
    experience_free(&experience);
    snapshot_release(moves.base);
}
