/* The search, against a made-up compiler whose best result is known by trying everything. */
#include "tuner/search/search.h"
#include "tests/unit/made_up.h"
#include "tests/unit/unit.h"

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
    unsigned inlined;                  /* in the end */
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

static void finish(struct session *session, struct trial *trial)
{
    const struct module *module = session->search.modules;
    int64_t before = search_purpose(trial) > RESUME ? bytes_of(module->confirmed) : INT64_MAX;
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
