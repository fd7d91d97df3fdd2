/* The ranking of functions by heat, and the list of changes that goes by it. */
#include "base/hash.h"
#include "base/mem.h"
#include "tests/unit/unit.h"
#include "tuner/speed/repair.h"
#include "tuner/speed/settings.h"

#include <stdio.h>

static void add_step(struct snapshot *snapshot, const char *kind, const char *function,
                     const char *subject, int32_t advice)
{
    struct step step = {kind_named(kind), intern(function),     intern(subject), .ordinal = 1,
                        .advice = advice, .by_default = advice, .level = -1,     .by_name = true};
    step.keys[0] = advice_named_key(step.kind, subject, NULL, 0);
    step.keys[LEVEL_FUNCTION] = advice_named_key(step.kind, subject, function, 0);
    step.keys[LEVEL_ORDINAL] = advice_named_key(step.kind, subject, function, 1);
    step.legal = step.kind->is_about_calls ? NULL : "1111";
    snapshot_add_step(snapshot, &step);
}

static void add_function(struct snapshot *snapshot, struct counts *counts, const char *name,
                         int64_t bytes, uint64_t instructions)
{
    struct function *function = snapshot_function(snapshot, name);
    function->weight.code = bytes;
    function->is_emitted = bytes > 0;
    *map_at(&counts->functions, stem_hash(name)) += instructions;
    counts->all += (double)instructions;
    add_step(snapshot, "llvm-level", name, "level", 0);
}

TEST(what_is_inlined_into_hot_code_is_as_hot)
{
    struct snapshot *snapshot = snapshot_new();
    struct counts counts = {0};
    add_function(snapshot, &counts, "loop", 100, 9900);
    add_function(snapshot, &counts, "helper", 0, 0);
    add_function(snapshot, &counts, "leaf", 0, 0);
    add_function(snapshot, &counts, "start", 900, 100);
    add_function(snapshot, &counts, "error", 500, 0);
    add_step(snapshot, "llvm-inline", "helper", "leaf", 1);
    add_step(snapshot, "llvm-inline", "loop", "helper", 1);
    add_step(snapshot, "llvm-inline", "loop", "error", 0);
    snapshot_settle(snapshot);
    struct places places = places_of(&snapshot, 1, &counts);
    const struct ranking *functions = &places.functions;
    ck_assert_str_eq(functions->items[0].name, "error");
    ck_assert_str_eq(functions->items[1].name, "start");
    ck_assert_str_eq(functions->items[4].name, "loop");
    ck_assert_uint_eq(ranking_cut(functions, 0, 0), 1);
    ck_assert_uint_eq(ranking_cut(functions, 0, 0.5), 2);
    places_free(&places);
    counts_free(&counts);
    snapshot_release(snapshot);
}

/* No count shows it, and any try that has it is too slow. */
TEST(splitting_finds_the_one_function_that_must_stay)
{
    enum { FUNCTIONS = 40, SEEDS = 20, MOST_TRIES = 30 };
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct snapshot *snapshot = snapshot_new();
        struct counts counts = {0};
        uint64_t dice = seed;
        for (int i = 0; i < FUNCTIONS; i++) {
            char name[16];
            snprintf(name, sizeof name, "f%d", i);
            add_function(snapshot, &counts, name, 100 + (int64_t)(random_next(&dice) % 400), 0);
        }
        snapshot_settle(snapshot);
        struct places places = places_of(&snapshot, 1, &counts);
        struct changes changes = {&places, 1};
        struct map rules = {0}, kept = {0};
        const uint64_t hot = snapshot->steps[seed].keys[LEVEL_FUNCTION];
        int tries = 0;
        changes_add(&changes, smaller_settings, 0, FUNCTIONS);
        while (changes_next(&changes, &snapshot, &rules) && ++tries < MOST_TRIES) {
            const bool fits = !map_find(&rules, hot);
            for (size_t i = 0; fits && i < rules.capacity; i++)
                if (rules.slots[i].key)
                    map_at(&kept, rules.slots[i].key);
            changes_end(&changes, fits, 0.02, 0);
        }
        ck_assert_int_lt(tries, MOST_TRIES);
        ck_assert_uint_eq(kept.count, FUNCTIONS - 1);
        changes_free(&changes);
        places_free(&places);
        map_free(&rules);
        map_free(&kept);
        counts_free(&counts);
        snapshot_release(snapshot);
    }
}

static uint64_t key_of_call(const char *caller, const char *callee)
{
    return advice_named_key(kind_named("llvm-inline"), callee, caller, 0);
}

/* `loop` inlines `helper`, and calls `often` and `seldom`. `start` calls `often` too. */
static struct snapshot *loop_with_calls(struct counts *counts)
{
    struct snapshot *snapshot = snapshot_new();
    add_function(snapshot, counts, "loop", 300, 60000);
    add_function(snapshot, counts, "helper", 0, 0);
    add_function(snapshot, counts, "often", 100, 30000);
    add_function(snapshot, counts, "seldom", 100, 9990);
    add_function(snapshot, counts, "start", 900, 10);
    *map_at(&counts->entries, stem_hash("often")) = 1000;
    *map_at(&counts->entries, stem_hash("seldom")) = 3;
    add_step(snapshot, "llvm-inline", "loop", "helper", 1);
    add_step(snapshot, "llvm-inline", "loop", "often", 0);
    add_step(snapshot, "llvm-inline", "loop", "seldom", 0);
    add_step(snapshot, "llvm-inline", "start", "often", 0);
    snapshot_settle(snapshot);
    return snapshot;
}

TEST(a_function_that_is_called_often_is_inlined_into_hot_code_only)
{
    struct counts counts = {0};
    struct snapshot *snapshot = loop_with_calls(&counts);
    struct places places = places_of(&snapshot, 1, &counts);
    struct setting *settings = inlining_settings(&places);
    ck_assert_str_eq(settings[0].subject, "often");
    ck_assert_ptr_null(settings[1].kind);
    struct changes changes = {&places, 1};
    struct map rules = {0};
    changes_add(&changes, settings, ranking_cut(&places.functions, 0, 0.003),
                places.functions.count);
    ck_assert(changes_next(&changes, &snapshot, &rules));
    ck_assert_uint_eq(map_get(&rules, key_of_call("loop", "often")), 1);
    ck_assert_uint_eq(map_get(&rules, key_of_call("loop", "helper")), 1);
    ck_assert_ptr_null(map_find(&rules, key_of_call("loop", "seldom")));
    ck_assert_ptr_null(map_find(&rules, key_of_call("start", "often")));
    free(settings);
    map_free(&rules);
    changes_free(&changes);
    places_free(&places);
    counts_free(&counts);
    snapshot_release(snapshot);
}

TEST(a_level_that_is_too_slow_first_gets_its_hot_calls_inlined_again)
{
    struct counts counts = {0}, slower = {0};
    struct snapshot *snapshot = loop_with_calls(&counts), *tried = loop_with_calls(&slower);
    add_function(tried, &slower, "helper", 20, 8000);
    *map_at(&slower.entries, stem_hash("helper")) = 1000;
    struct outturn before = {places_of(&snapshot, 1, &counts), 1},
                   after = {places_of(&tried, 1, &slower), 1.08};
    struct changes changes = {&before.places, 1};
    struct map rules = {0};
    changes_add(&changes, smaller_settings, 0, before.places.functions.count);
    ck_assert(changes_next(&changes, &snapshot, &rules));
    const size_t levels = rules.count;
    ck_assert_ptr_null(map_find(&rules, key_of_call("loop", "helper")));
    ck_assert(changes_trim(&changes, &snapshot, &before, &after, 0.07));
    ck_assert(changes_next(&changes, &snapshot, &rules));
    ck_assert_uint_eq(map_get(&rules, key_of_call("loop", "helper")), 1);
    ck_assert_uint_gt(rules.count, levels);
    ck_assert_uint_eq(changes.refusals, 0);
    map_free(&rules);
    changes_free(&changes);
    places_free(&before.places);
    places_free(&after.places);
    counts_free(&counts);
    counts_free(&slower);
    snapshot_release(snapshot);
    snapshot_release(tried);
}
