/* The search for passes to skip, against a made-up compiler in which most of them change nothing.
 */
#include "clients/cli/tune/search.h"
#include "tests/unit/unit.h"

enum { PASSES = 48, PLAIN_BYTES = 400, PLAIN_STACK = 16, SEEDS = 8 };

static const struct {
    int bytes, stack;
} effects[PASSES] = {[5] = {-10}, [17] = {30}, [29] = {-6, 8}, [40] = {4}};

static struct snapshot *compile(const struct map *rules)
{
    const struct kind *kind = kind_named("llvm-gate");
    struct snapshot *snapshot = snapshot_new();
    int64_t bytes = PLAIN_BYTES, stack = PLAIN_STACK;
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
        stack += step.advice ? 0 : effects[i].stack;
        snapshot_add_step(snapshot, &step);
    }
    struct function *function = snapshot_function(snapshot, "f");
    function->is_emitted = snapshot->is_real = true;
    function->weight.code = function->own_bytes = snapshot->object.own.code = bytes;
    function->stack = stack;
    snapshot->millis = 1;
    snapshot_settle(snapshot);
    return snapshot;
}

static void expect(struct stacks stacks, uint64_t trials, int64_t bytes, size_t rules)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct search search = {
            .is_for_target = true,
            .experience = {{true, true, true, true, true}, .prices.stacks = stacks, .dice = seed}};
        struct budget budget = {clock_millis(), clock_millis() + 86400000, 0, trials, 1};
        search_open(&search, 1, (const struct lever *[]){levers[1], NULL});
        for (struct trial *trial = search_start(&search, 0, NULL); trial;
             trial = search_next(&search, &budget)) {
            trial->snapshot = compile(&trial->rules);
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
    expect((struct stacks){0}, PASSES - 1, PLAIN_BYTES - 16, 2);
}

TEST(a_skip_that_grows_a_frame_past_its_limit_is_not_taken)
{
    expect((struct stacks){true, 7}, PASSES * 2, PLAIN_BYTES - 10, 1);
    expect((struct stacks){true, 8}, PASSES * 2, PLAIN_BYTES - 16, 2);
}
