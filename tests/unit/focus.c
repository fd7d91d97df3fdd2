/* Trials that generate only some functions. */
#include "tuner/search/focus.h"
#include "tests/unit/made_up.h"
#include "tests/unit/unit.h"

static const char *const names[] = {"f", "g", "h", "folded"};

/* Each function has one late gate. A size of 0 leaves the function out. */
static struct snapshot *compile(const int64_t *bytes, unsigned skipped)
{
    const struct kind *kind = kind_named("llvm-gate");
    struct snapshot *snapshot = snapshot_new();
    for (size_t i = 0; i < COUNT(names); i++) {
        if (!bytes[i])
            continue;
        struct function *function = snapshot_function(snapshot, names[i]);
        function->is_emitted = true;
        function->is_apart = strcmp(names[i], "folded") != 0;
        function->weight.code = function->own_bytes = bytes[i];
        snapshot_add_step(snapshot, &(struct step){kind,
                                                   intern(names[i]),
                                                   intern("pass"),
                                                   {advice_named_key(kind, "pass", NULL, 0),
                                                    advice_named_key(kind, "pass", names[i], 0),
                                                    advice_named_key(kind, "pass", names[i], 1)},
                                                   .advice = !(skipped >> i & 1),
                                                   .by_default = 1,
                                                   .level = -1,
                                                   .is_late = true});
    }
    snapshot_settle(snapshot);
    return snapshot;
}

static unsigned chosen(const double *gains, double most_ms)
{
    struct snapshot *base = compile((int64_t[]){940, 940, 940, 940}, 0);
    struct focus focus =
        focus_choose(base, gains, &(struct durations){{4500}, .late_ms = 4000, .most_ms = most_ms});
    unsigned set = 0;
    for (size_t i = 0; i < COUNT(names); i++)
        set |= (unsigned)focus.has[i] << i;
    ck_assert_double_eq_tol(focus.share, __builtin_popcount(set) / 4.0, 1e-9);
    free(focus.has);
    snapshot_release(base);
    return set;
}

TEST(a_focus_has_the_functions_that_promise_most_and_fit_in_the_time)
{
    ck_assert_uint_eq(chosen((double[]){90, 1, 100, 500}, 1e9), 0x5);
    ck_assert_uint_eq(chosen((double[]){90, 80, 100, 500}, 1e9), 0x7);
    ck_assert_uint_eq(chosen((double[]){90, 80, 100, 500}, 2000), 0x4);
}

TEST(only_a_function_that_shrank_and_has_not_changed_since_is_taken_from_a_focus)
{
    struct snapshot *base = compile((int64_t[]){100, 100, 100, 100}, 0);
    struct snapshot *part = compile((int64_t[]){90, 110, 80, 0}, 0x7);
    struct snapshot *now = compile((int64_t[]){100, 100, 85, 100}, 0x4);
    const struct focus focus = {(bool[]){true, true, true, false}};
    struct clusters clusters = focus_compare(&focus, made_up_prices(), 0, base, part);
    struct snapshot *merged = focus_merge(&clusters, now);
    const int64_t expected[] = {90, 100, 85, 100};
    for (size_t i = 0; i < COUNT(names); i++)
        ck_assert_int_eq(merged->functions[i].weight.code, expected[i]);
    ck_assert_double_eq(clusters.whole_gain[1], -10);
    ck_assert_uint_eq(merged->step_count, COUNT(names));
    ck_assert_uint_eq(merged->rules.count, 2);
    clusters_free(&clusters);
    snapshot_release(merged);
    snapshot_release(now);
    snapshot_release(part);
    snapshot_release(base);
}
