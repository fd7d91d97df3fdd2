/* Which differences between two compiles belong together, and which side of each is kept. */
#include "tuner/search/clusters.h"
#include "base/hash.h"
#include "tests/unit/made_up.h"
#include "tests/unit/unit.h"

static struct clusters compare(const struct program *program, unsigned base, unsigned result)
{
    return clusters_between(made_up_prices(), 0, made_up_choose(program, base),
                            made_up_choose(program, result));
}

static void release(struct clusters *clusters, struct snapshot *merged)
{
    snapshot_release(merged);
    snapshot_release(clusters->base);
    snapshot_release(clusters->result);
    clusters_free(clusters);
}

static const struct function *named(const struct snapshot *snapshot, const char *name)
{
    return snapshot_find(snapshot, hash_text(0, name));
}

static uint32_t cluster_of(const struct clusters *clusters, const char *name)
{
    return clusters->cluster[named(clusters->base, name) - clusters->base->functions];
}

TEST(unrelated_changes_are_judged_apart)
{
    const struct program program = {{{"a", "x", 40, 10}, {"b", "y", 30, 90}, {"c", "z", 20, 10}}};
    struct clusters clusters = compare(&program, 0, 3);
    uint32_t winner = cluster_of(&clusters, "a"), loser = cluster_of(&clusters, "b");
    ck_assert_uint_eq(cluster_of(&clusters, "x"), winner);
    ck_assert_uint_eq(cluster_of(&clusters, "y"), loser);
    ck_assert_uint_eq(cluster_of(&clusters, "c"), NONE);
    ck_assert_double_eq(clusters.whole_gain[winner], 40 + CALL_BYTES - 10);
    ck_assert_double_eq(clusters.whole_gain[loser], 30 + CALL_BYTES - 90);
    ck_assert_double_eq(clusters.gain[loser], 0);

    struct snapshot *merged = clusters_merge(&clusters);
    ck_assert(!merged->is_real && !named(merged, "x")->is_emitted);
    ck_assert(named(merged, "y")->is_emitted);
    struct snapshot *confirmed = made_up_compile(&program, &merged->rules);
    ck_assert_uint_eq(made_up_inlined(confirmed), 1);
    snapshot_release(confirmed);
    release(&clusters, merged);
}

TEST(callers_that_drop_a_function_between_them_are_one_cluster)
{
    const struct program program = {{{"a", "x", 40, 15}, {"b", "x", 40, 15}}};
    struct clusters clusters = compare(&program, 0, 3);
    ck_assert_uint_eq(cluster_of(&clusters, "a"), cluster_of(&clusters, "b"));
    ck_assert_double_eq(clusters.gain[cluster_of(&clusters, "a")], 40 - 2 * (15 - CALL_BYTES));
    struct snapshot *merged = clusters_merge(&clusters);
    ck_assert_ptr_eq(merged, clusters.result);
    release(&clusters, merged);
}

TEST(a_losing_cluster_still_gives_the_caller_that_gained)
{
    const struct program program = {{{"a", "x", 40, 1}, {"b", "x", 40, 90}}};
    struct clusters clusters = compare(&program, 0, 3);
    ck_assert_double_lt(clusters.whole_gain[cluster_of(&clusters, "a")], 0);
    struct snapshot *merged = clusters_merge(&clusters);
    ck_assert_int_eq(named(merged, "a")->weight.code, 101);
    ck_assert_int_eq(named(merged, "b")->weight.code, 100 + CALL_BYTES);
    ck_assert(named(merged, "x")->is_emitted);
    release(&clusters, merged);
}

TEST(a_caller_pays_for_the_function_that_it_brings_back)
{
    const struct program program = {{{"a", "x", 40, 20}}};
    struct clusters clusters = compare(&program, 1, 0);
    struct snapshot *merged = clusters_merge(&clusters);
    ck_assert_ptr_eq(merged, clusters.base);
    release(&clusters, merged);
}

TEST(a_cluster_with_a_fault_goes_back_whole)
{
    const struct program program = {{{"a", "x", 40, 1}, {"b", "x", 40, 1}}};
    struct snapshot *faulty = made_up_choose(&program, 3);
    snapshot_function(faulty, "b")->blame = BLAME_WHOLE;
    struct clusters clusters =
        clusters_between(made_up_prices(), 0, faulty, made_up_choose(&program, 0));
    struct snapshot *merged = clusters_merge(&clusters);
    ck_assert_uint_eq(made_up_inlined(merged), 0);
    release(&clusters, merged);
}
