/* The search for passes to skip, against a made-up compiler in which most of them change nothing.
 */
#include "tests/unit/made_up.h"
#include "tests/unit/unit.h"
#include "tuner/search/search.h"

enum { PASSES = 48, PLAIN_BYTES = 400, SEEDS = 8 };

static const struct {
    int bytes;
    bool fails_guard;
} effects[PASSES] = {[5] = {-10}, [17] = {30}, [29] = {-6, true}, [40] = {4}};

static struct snapshot *compile(const struct map *rules, bool is_guarded)
{
    const struct kind *kind = kind_named("llvm-gate");
    struct snapshot *snapshot = snapshot_new();
    int64_t bytes = PLAIN_BYTES;
    bool fails = false;
    for (int i = 0; i < PASSES; i++) {
        char pass[24];
        snprintf(pass, sizeof pass, "pass-%d", i);
        struct step step = {kind,
                            intern("f"),
                            intern(pass),
                            {advice_named_key(kind, pass, NULL, 0),
                             advice_named_key(kind, pass, "f", 0),
                             advice_named_key(kind, pass, "f", 1)},
                            .ordinal = 1,
                            .advice = 1,
                            .by_default = 1,
                            .noted = {100},
                            .by_name = true};
        step.level = advice_look_up(rules, step.keys, &step.advice);
        bytes += step.advice ? 0 : effects[i].bytes;
        fails |= is_guarded && !step.advice && effects[i].fails_guard;
        snapshot_add_step(snapshot, &step);
    }
    struct function *function = snapshot_function(snapshot, "f");
    function->is_emitted = snapshot->is_real = true;
    function->weight.code = function->own_bytes = snapshot->object.own.code = bytes;
    function->code = (uint64_t)bytes;
    function->blame = fails ? BLAME_WHOLE : BLAME_NONE;
    snapshot->millis = 1;
    snapshot_settle(snapshot);
    return snapshot;
}

static void expect(bool is_guarded, uint64_t trials, int64_t bytes, size_t rules)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct search search = {.is_for_target = true,
                                .experience = {{true, true, true, true, true},
                                               .prices = *made_up_prices(),
                                               .dice = seed}};
        struct budget budget = {clock_millis(), clock_millis() + 86400000, 0, trials, 1};
        search_open(&search, 1, (const struct lever *[]){levers[1], NULL});
        for (struct trial *trial = search_start(&search, 0, NULL); trial;
             trial = search_next(&search, &budget)) {
            trial->snapshot = compile(&trial->rules, is_guarded);
            budget.trials++;
            search_take(&search, trial);
        }
        ck_assert_int_eq(search.modules->confirmed->object.own.code, bytes);
        ck_assert_uint_eq(search.modules->confirmed->rules.count, rules);
        search_free(&search);
    }
}

TEST(screening_finds_just_the_skips_that_pay_in_fewer_trials_than_there_are_passes)
{
    expect(false, PASSES - 1, PLAIN_BYTES - 16, 2);
}

TEST(a_skip_that_fails_a_guard_is_not_taken)
{
    expect(true, PASSES * 2, PLAIN_BYTES - 10, 1);
}
