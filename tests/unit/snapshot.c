/* The rules that a snapshot works out from its decisions. */
#include "tests/unit/made_up.h"
#include "tests/unit/unit.h"

static const struct program program = {
    {{"a", "x"}, {"a", "x"}, {"b", "x"}, {"b", "y", .by_default = true}, {"c", "y"}, {"c", "x"}}};

TEST(rules_make_every_decision_as_it_was_made)
{
    for (unsigned inlined = 0; inlined < 64; inlined++) {
        struct snapshot *first = made_up_choose(&program, inlined);
        struct snapshot *second = made_up_compile(&program, &first->rules);
        struct snapshot *third = made_up_compile(&program, &second->rules);
        ck_assert_uint_eq(made_up_inlined(second), inlined);
        ck_assert_uint_eq(made_up_inlined(third), inlined);
        snapshot_release(first);
        snapshot_release(second);
        snapshot_release(third);
    }
}

TEST(a_rule_is_as_general_as_it_can_be)
{
    static const struct {
        unsigned inlined, rules;
        int level; /* of the first call */
    } cases[] = {{0x08, 0, -1},
                 {0x2f, 1, LEVEL_SUBJECT},
                 {0x0b, 1, LEVEL_FUNCTION},
                 {0x09, 1, LEVEL_ORDINAL},
                 {0x0d, 2, LEVEL_ORDINAL}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct snapshot *snapshot = made_up_choose(&program, cases[i].inlined);
        ck_assert_uint_eq(snapshot->rules.count, cases[i].rules);
        ck_assert_int_eq(snapshot->steps[0].level, cases[i].level);
        snapshot_release(snapshot);
    }
}

TEST(a_key_differs_between_units_and_keeps_its_level)
{
    uint64_t key = advice_named_key(kinds[0], "x", "a", 0);
    ck_assert_uint_eq(step_key_in_unit(key, 0), key);
    for (uint32_t unit = 1; unit < 100; unit++) {
        uint64_t moved = step_key_in_unit(key, unit);
        ck_assert_uint_ne(moved, key);
        ck_assert_int_eq(advice_level_of(moved), LEVEL_FUNCTION);
        ck_assert_uint_eq(step_key_in_unit(moved, unit), key);
    }
}
