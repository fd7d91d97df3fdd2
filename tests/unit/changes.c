/* The ranking of functions by heat, and the list of changes that goes by it. */
#include "base/hash.h"
#include "base/mem.h"
#include "tests/unit/unit.h"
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
    map_free(&counts.functions);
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
        map_free(&counts.functions);
        snapshot_release(snapshot);
    }
}
