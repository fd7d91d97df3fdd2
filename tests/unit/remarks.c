/* How calls get their names from LLVM's remarks. */
#include "tuner/trial/remarks.h"
#include "tests/unit/unit.h"

/* Each letter is a call or a remark: it is the callee's name, and also stands for its features. A
 * capital has the features of its small letter. Returns the callees, with ? for an unnamed one. */
static void expect_names(const char *calls, const char *remarks, const char *wanted)
{
    const struct kind *kind = kind_named("llvm-inline");
    struct snapshot *snapshot = snapshot_new();
    struct buf yaml = {0}, names = {0};
    for (const char *at = calls; *at; at++)
        snapshot_add_step(snapshot, &(struct step){kind, "", "", .noted = {*at | ' ', 1}});
    for (const char *at = remarks; *at; at++)
        buf_printf(&yaml,
                   "--- !Passed\nPass: inline-ml\nDebugLoc: { File: 'a: b.c', Line: 1 }\n"
                   "Function: 'it''s'\nArgs:\n  - Callee: %c\n  - %s: '%d'\n  - %s: '1'\n...\n",
                   *at, kind->noted[0], *at | ' ', kind->noted[1]);
    remarks_name_calls(snapshot, &yaml);
    for (uint32_t i = 0; i < snapshot->step_count; i++) {
        const struct step *step = &snapshot->steps[i];
        bool is_named = strlen(step->subject) == 1;
        ck_assert_str_eq(step->context, is_named ? "it's" : "");
        buf_puts(&names, is_named ? step->subject : "?");
    }
    ck_assert_str_eq(buf_text(&names), wanted);
    buf_free(&yaml);
    buf_free(&names);
    snapshot_release(snapshot);
}

TEST(each_call_gets_its_remark)
{
    expect_names("abAc", "abAc", "abAc");
    expect_names("ab", "", "??");
}

TEST(a_remark_with_no_question_is_passed_over)
{
    expect_names("abc", "zaAAbBc", "abc");
}

TEST(a_missing_remark_leaves_later_calls_named)
{
    expect_names("abcd", "acd", "a?cd");
    expect_names("abcdB", "acdB", "a?cdB");
}

TEST(missing_remarks_in_a_row_leave_later_calls_named)
{
    expect_names("abcdeB", "adeB", "a??deB");
}

TEST(a_missing_remark_among_unasked_ones_leaves_later_calls_named)
{
    expect_names("abcdB", "aAcdB", "a?cdB");
    expect_names("abcdBe", "acdBeEEEE", "a?cdBe");
}
