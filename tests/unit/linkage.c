/* What objects weigh in a link that keeps the first copy of each group. */
#include "tuner/measure/linkage.h"
#include "tests/unit/unit.h"

static struct group groups[][2] = {
    {{1, {10, 1}}, {2, {20, 2}}}, {{1, {11, 1}}, {3, {30, 3}}}, {{1, {12, 1}}, {3, {33, 3}}}};
static const struct object objects[] = {
    {{100, 0}, groups[0], 2}, {{200, 0}, groups[1], 2}, {{300, 7}, groups[2], 2}};

TEST(a_link_keeps_the_first_copy)
{
    struct weight total = linkage_total(objects, COUNT(objects));
    ck_assert_int_eq(total.code, 600 + 10 + 20 + 30);
    ck_assert_int_eq(total.data, 7 + 1 + 2 + 3);
    ck_assert_int_eq(weight_total(linkage_total(objects, 0)), 0);
}

TEST(a_share_is_what_the_link_grows_by)
{
    struct linkage linkage = linkage_of(objects, COUNT(objects));
    for (size_t place = 0; place < COUNT(objects); place++) {
        for (size_t joiner = 0; joiner < COUNT(objects); joiner++) {
            struct object link[COUNT(objects)];
            memcpy(link, objects, sizeof link);
            link[place] = (struct object){0};
            struct weight without = linkage_total(link, COUNT(link));
            link[place] = objects[joiner];
            struct weight with = linkage_total(link, COUNT(link));
            struct weight share = linkage_share(&linkage, place, &objects[joiner]);
            ck_assert_int_eq(share.code, with.code - without.code);
            ck_assert_int_eq(share.data, with.data - without.data);
        }
    }
    linkage_free(&linkage);
}
