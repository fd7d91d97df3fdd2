/* The parts of running a user's link again that need no linker. */
#include "base/text.h"
#include "driver/compiler/words.h"
#include "driver/system/archive.h"
#include "tests/unit/unit.h"
#include "tuner/capture/regions.h"
#include "tuner/trial/weighing.h"

static void expect_words(const char *command, const char *wanted)
{
    struct strv words = {0};
    struct buf text = {0};
    words_split(command, QUOTING_SHELL, &words);
    struct strv split = words_for_link(&words);
    for (size_t i = 0; i < split.count; i++)
        buf_printf(&text, i ? " %s" : "%s", split.items[i]);
    ck_assert_str_eq(text.data, wanted);
    strv_free(&words);
    strv_free(&split);
    buf_free(&text);
}

TEST(a_links_words_stand_apart)
{
    expect_words("cc -Wl,--whole-archive,a.a -Llib -lm -Wl,-Lother,-lz",
                 "cc -Xlinker --whole-archive -Xlinker a.a -L lib -l m -L other -l z");
    expect_words("cc -Tboard.ld -Wl,--script=b.ld,-Ttext=0 -Tdata 4",
                 "cc -T board.ld -Xlinker -T -Xlinker b.ld -Xlinker -Ttext=0 -Tdata 4");
    expect_words("cc -mllvm -lsr-x -Wl,-mllvm,-lsr-y,-lto-O2 -o -lx",
                 "cc -mllvm -lsr-x -Xlinker -mllvm -Xlinker -lsr-y -Xlinker -lto-O2 -o -lx");
}

static void expect_widened(const char *script, const char *wanted)
{
    struct buf wide = {0};
    regions_widen(script, &wide);
    ck_assert_str_eq(wide.data, wanted);
    buf_free(&wide);
}

TEST(only_the_lengths_of_regions_are_widened)
{
    expect_widened("a : ORIGIN = 0, LENGTH = 8K - 4 b : o = 1,\r\n l=2\ntop = LENGTH(a);",
                   "a : ORIGIN = 0, LENGTH = 64K + 2 *  8K - 4 b : o = 1,\r\n l= 64K + 2 * 2\ntop "
                   "= LENGTH(a);");
    expect_widened("a : ORIGIN = 0, len = DEFINED(n) ? n : 4M /* most */ }",
                   "a : ORIGIN = 0, len = 64K + 2 * ( DEFINED(n) ? n : 4M )/* most */ }");
}

static void add_member(struct buf *archive, const char *name, const char *bytes, size_t size)
{
    buf_printf(archive, "%-48s%-10zu`\n", name, size);
    buf_append(archive, bytes, size);
    buf_puts(archive, size % 2 ? "\n" : "");
}

static struct buf archive_with(const char *first, char offset_of_second)
{
    struct buf archive = {0};
    buf_puts(&archive, "!<arch>\n");
    add_member(&archive, "/",
               (char[]){0, 0, 0, 2, 0, 0, 0, 84, 0, 0, 0, offset_of_second, 'f', 0, 'g', 0}, 16);
    add_member(&archive, "one.o/", first, strlen(first));
    add_member(&archive, "two.o/", "second", strlen("second"));
    return archive;
}

static const struct buf *swap_first(void *longer, const struct buf *member)
{
    return strcmp(member->data, "old") != 0 ? member : longer;
}

TEST(an_archives_index_follows_members_that_move)
{
    struct buf before = archive_with("old", (char)148),
               wanted = archive_with("a longer one", (char)156);
    struct buf longer = {0}, after = {0};
    struct err err;
    buf_puts(&longer, "a longer one");
    ck_assert(archive_rewrite(&before, "", swap_first, &longer, &after, &err));
    ck_assert_uint_eq(after.size, wanted.size);
    ck_assert_mem_eq(after.data, wanted.data, wanted.size);
    buf_free(&before);
    buf_free(&wanted);
    buf_free(&longer);
    buf_free(&after);
}

TEST(a_links_suffixes_leave_a_name)
{
    for (const char *const *pair =
             NAMES("f.123", "f", "f.llvm.99", "f", "f.cold", "f.cold", "f.", "f.", "f1", "f1");
         *pair; pair += 2) {
        char *name = lasting_name(pair[0]);
        ck_assert_str_eq(name, pair[1]);
        free(name);
    }
}
