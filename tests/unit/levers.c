/* The levers of options, added passes and gcc's gates, each against a made-up compiler. */
#include "tests/unit/made_up.h"
#include "tests/unit/unit.h"
#include "tuner/search/search.h"

enum { PLAIN_BYTES = 400, SEEDS = 4, MOST_TRIALS = 300 };

/* Returns the answer, which is the question's default unless a rule matches. */
static int32_t ask(struct snapshot *snapshot, const struct map *rules, struct step step)
{
    step.context = intern(step.context);
    step.subject = intern(step.subject);
    step.keys[0] = advice_named_key(step.kind, step.subject, NULL, 0);
    step.keys[LEVEL_FUNCTION] = advice_named_key(step.kind, step.subject, step.context, 0);
    step.keys[LEVEL_ORDINAL] =
        advice_named_key(step.kind, step.subject, step.context, step.ordinal);
    step.advice = step.by_default;
    step.by_name = true;
    step.level = advice_look_up(rules, step.keys, &step.advice);
    return snapshot_add_step(snapshot, &step)->advice;
}

/* Each of these asks its questions, and returns what the answers add to the function f. */
static int with_gcc_gates(struct snapshot *snapshot, const struct map *rules)
{
    static const struct {
        const char *pass;
        int bytes;
    } skips[] = {{"tree-pre", -12}, {"tree-ivopts", 20}, {"rtl-cse1", -3}, {"rtl-hoist", 0}};
    int bytes = 0;
    for (size_t i = 0; i < COUNT(skips); i++)
        if (!ask(snapshot, rules,
                 (struct step){kind_named("gcc-gate"), "f", skips[i].pass, .ordinal = 1,
                               .by_default = 1}))
            bytes += skips[i].bytes;
    return bytes;
}

static int with_options(struct snapshot *snapshot, const struct map *rules)
{
    struct step step = {kind_named("options"), "", "machine-licm", .ordinal = 1, .noted = {0, 3}};
    int bytes = (int[]){0, 9, -7}[ask(snapshot, rules, step)];
    step.subject = "loop-reduce";
    return bytes + (int[]){0, -5, 4}[ask(snapshot, rules, step)];
}

/* One pass pays, but only once, and one costs. */
static int with_added_passes(struct snapshot *snapshot, const struct map *rules)
{
    const struct kind *kind = kind_named("llvm-order");
    struct step step = {kind, "f", "", .noted = {100}};
    int bytes = 0, pays = -10;
    for (int32_t pass; step.ordinal++, (pass = ask(snapshot, rules, step));) {
        bool is_good = !strcmp(kind->choice_name("", (size_t)pass), "loop-rotate");
        bytes += is_good ? pays : !strcmp(kind->choice_name("", (size_t)pass), "gvn") ? 6 : 0;
        pays = is_good ? 0 : pays;
    }
    return bytes;
}

static void expect(const char *kind, int (*compile)(struct snapshot *, const struct map *),
                   int saved, size_t rules)
{
    const struct lever *const *lever = levers;
    while (strcmp((*lever)->kind, kind) != 0)
        lever++;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct search search = {.is_for_target = true,
                                .experience = {{true, true, true, true, true},
                                               .prices = *made_up_prices(),
                                               .dice = seed}};
        struct budget budget = {clock_millis(), clock_millis() + 86400000, 0, MOST_TRIALS, 1};
        search_open(&search, 1, (const struct lever *[]){*lever, NULL});
        for (struct trial *trial = search_start(&search, 0, NULL); trial;
             trial = search_next(&search, &budget)) {
            struct snapshot *snapshot = trial->snapshot = snapshot_new();
            snapshot->object.own.code = PLAIN_BYTES + compile(snapshot, &trial->rules);
            struct function *function = snapshot_function(snapshot, "f");
            function->weight.code = function->own_bytes = snapshot->object.own.code;
            function->code = (uint64_t)function->own_bytes;
            function->is_emitted = snapshot->is_real = true;
            snapshot->millis = 1;
            snapshot_settle(snapshot);
            budget.trials++;
            search_take(&search, trial);
        }
        ck_assert_int_eq(search.modules->confirmed->object.own.code, PLAIN_BYTES - saved);
        ck_assert_uint_eq(search.modules->confirmed->rules.count, rules);
        search_free(&search);
    }
}

TEST(the_gates_of_gcc_that_pay_are_skipped)
{
    expect("gcc-gate", with_gcc_gates, 15, 2);
}

TEST(each_option_gets_its_best_value)
{
    expect("options", with_options, 12, 2);
}

TEST(the_pass_that_pays_is_added_once)
{
    expect("llvm-order", with_added_passes, 10, 1);
}
