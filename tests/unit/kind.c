/* What each kind allows, and what it falls back on. */
#include <math.h>

#include "kinds/kind.h"
#include "tests/unit/unit.h"

static struct binding bind(const struct kind *kind, const char *const names[2], size_t count)
{
    struct log_header header = {0};
    struct binding binding;
    struct err err;
    for (size_t i = 0; i < 2; i++)
        log_header_add(&header, &(struct ccgym_tensor){.name = names[i],
                                                       .type = CCGYM_INT64,
                                                       .rank = 1,
                                                       .shape = &(int64_t){(int64_t)count},
                                                       .count = count});
    ck_assert(kind->bind(&binding, &header, &err));
    log_header_free(&header);
    return binding;
}

TEST(eviction_allows_only_the_mask_and_falls_back_within_it)
{
    struct binding binding = bind(kind_named("llvm-evict"), (const char *[]){"mask", "is_free"}, 4);
    for (unsigned bits = 0; bits < 256; bits++) {
        int64_t observation[8];
        uint8_t legal[4];
        for (unsigned i = 0; i < 8; i++)
            observation[i] = bits >> i & 1;
        double safe = kind_named("llvm-evict")->observe(&binding, (char *)observation, legal);
        ck_assert(!(bits & 15) || kind_allows(&binding, legal, safe));
        for (int choice = -1; choice <= 4; choice++)
            ck_assert_int_eq(kind_allows(&binding, legal, choice),
                             choice >= 0 && choice < 4 && observation[choice]);
        ck_assert(!kind_allows(&binding, legal, 0.5) && !kind_allows(&binding, legal, NAN));
    }
}

TEST(a_priority_fits_uint32_even_as_a_float)
{
    struct binding binding =
        bind(kind_named("llvm-priority"), (const char *[]){"li_size", "stage"}, 1);
    double safe =
        kind_named("llvm-priority")->observe(&binding, (char *)(int64_t[]){INT64_MAX, 0}, NULL);
    ck_assert(kind_allows(&binding, NULL, safe) && (float)safe < 0x1p32F);
    ck_assert(kind_allows(&binding, NULL, 0.5));
    ck_assert(!kind_allows(&binding, NULL, UINT32_MAX) && !kind_allows(&binding, NULL, -1));
    ck_assert(!kind_allows(&binding, NULL, INFINITY) && !kind_allows(&binding, NULL, NAN));
}

TEST(the_default_is_found_in_either_slot)
{
    static const struct {
        unsigned llvm;
        int64_t blocks, sent_default;
        bool is_sure, is_hidden;
        double safe;
    } cases[] = {{22, 1, 0, true, false, 0}, {22, 1, 1, true, false, 1}, {19, 1, 0, true, true, 1},
                 {19, 0, 0, true, true, 0},  {0, 0, 0, true, true, 0},   {0, 5, 0, true, false, 0},
                 {19, 5, 1, true, false, 1}, {0, 1, 0, false, true, 0},  {21, 0, 0, true, true, 0}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct binding binding =
            bind(kind_named("llvm-inline"),
                 (const char *[]){"callee_basic_block_count", "inlining_default"}, 1);
        int64_t observation[] = {cases[i].blocks, cases[i].sent_default};
        uint8_t legal[2];
        ck_assert_int_eq(kind_named("llvm-inline")->recognise(&binding, observation, cases[i].llvm),
                         cases[i].is_sure);
        ck_assert_int_eq(binding.hidden != NULL, cases[i].is_hidden);
        ck_assert_double_eq(
            kind_named("llvm-inline")->observe(&binding, (char *)observation, legal),
            cases[i].safe);
    }
}

TEST(a_stream_that_belies_its_version_is_followed_from_then_on)
{
    struct binding binding =
        bind(kind_named("llvm-inline"),
             (const char *[]){"callee_basic_block_count", "inlining_default"}, 1);
    uint8_t legal[2];
    ck_assert(kind_named("llvm-inline")->recognise(&binding, (int64_t[]){1, 0}, 21));
    ck_assert_double_eq(
        kind_named("llvm-inline")->observe(&binding, (char *)(int64_t[]){0, 0}, legal), 0);
    ck_assert_double_eq(
        kind_named("llvm-inline")->observe(&binding, (char *)(int64_t[]){1, 0}, legal), 1);
}
