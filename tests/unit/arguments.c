/* Command lines: our own options, text split into words, and what a compiler's command asks for. */
#include "base/flags.h"
#include "driver/compiler/compile.h"
#include "tests/unit/unit.h"

static struct strv split(const char *text)
{
    struct strv words = {0};
    ck_assert(words_split(text, QUOTING_SHELL, &words));
    return words;
}

static void put_words(struct buf *out, char *const *words)
{
    for (; words && *words; words++)
        buf_printf(out, "[%s]", *words);
}

TEST(options_take_every_usual_form)
{
    static const char *const cases[][2] = {
        {"a -j4 --fast b", "fast 4 / [a][b] / "},
        {"-j 2 --jobs=3 --with x --with=y=z -", "slow 3 [x][y=z]/ [-] / "},
        {"a -- cc --fast", "slow 1 / [a] / [cc][--fast]"},
        {"--jobs", "--jobs needs a value"},
        {"--jobs -- cc", "--jobs needs a value"},
        {"--jobs=", "--jobs needs a value"},
        {"--fast=1", "--fast takes no value"},
        {"--jobss=1", "unknown option --jobss (did you mean \"--jobs\"?)"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        bool is_fast = false;
        const char *jobs = "1";
        struct strv with = {0}, args = split(cases[i][0]);
        const struct flag flags[] = {{"--fast", .present = &is_fast},
                                     {"--jobs", .value = &jobs},
                                     {"-j", .value = &jobs},
                                     {"--with", .values = &with},
                                     {0}};
        struct command_line line = {.flags = flags};
        struct buf got = {0};
        struct err err;
        bool ok = flags_parse(&line, args.items, &err);
        buf_printf(&got, "%s %s ", is_fast ? "fast" : "slow", jobs);
        put_words(&got, with.items);
        buf_puts(&got, "/ ");
        put_words(&got, line.operands.items);
        buf_puts(&got, " / ");
        put_words(&got, line.command);
        ck_assert_str_eq(ok ? got.data : err.text, cases[i][1]);
        buf_free(&got);
        strv_free(&with);
        strv_free(&args);
        strv_free(&line.operands);
    }
}

TEST(text_splits_as_its_reader_would_split_it)
{
    static const struct {
        enum quoting quoting;
        const char *text, *words;
    } cases[] = {
        {QUOTING_SHELL, " a\\ b 'c\\d' \"e\\\"\\f\" '' g\\\nh", "[a b][c\\d][e\"\\f][][gh]"},
        {QUOTING_GNU, "'c\\d' \"e\\f\"\r\n-Dx=\"y z\"", "[cd][ef][-Dx=y z]"},
        {QUOTING_LINES, "a b\r\n\n'c'", "[a b][]['c']"},
        {QUOTING_SHELL, "a 'b", NULL}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct strv words = {0};
        struct buf got = {0};
        bool ok = words_split(cases[i].text, cases[i].quoting, &words);
        put_words(&got, words.items);
        ck_assert_pstr_eq(ok ? got.data : NULL, cases[i].words);
        strv_free(&words);
        buf_free(&got);
    }
}

TEST(a_quoted_word_splits_back_into_itself)
{
    const char *const odd[] = {"", "a b", "it's", "\"$x\\", "\n", "-DA=1"};
    for (size_t i = 0; i < COUNT(odd); i++) {
        struct buf text = {0};
        words_quote(&text, odd[i]);
        struct strv words = split(text.data);
        ck_assert_uint_eq(words.count, 1);
        ck_assert_str_eq(words.items[0], odd[i]);
        strv_free(&words);
        buf_free(&text);
    }
}

/* Each case is a command and "[SOURCE]... OUTPUT", "untouched" or a part of the obstacle. */
static void expect_readings(const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct strv argv = split(cases[i][0]);
        struct compile compile;
        struct buf got = {0};
        compile_read(&compile, argv.items, NULL);
        put_words(&got, compile.reading.sources.items);
        buf_printf(&got, " %s", compile.reading.output ? compile.reading.output : "none");
        if (*compile.obstacle.text)
            ASSERT_HAS(compile.obstacle.text, cases[i][1]);
        else
            ck_assert_str_eq(compile.reading.compiles ? got.data : "untouched", cases[i][1]);
        buf_free(&got);
        compile_free(&compile);
        strv_free(&argv);
    }
}

TEST(clang_commands_are_read)
{
    static const char *const cases[][2] = {
        {"clang -c a.c -o a.o", "[a.c] a.o"},
        {"arm-none-eabi-clang++-22 -oapp a.cpp b.cc c.o", "[a.cpp][b.cc] app"},
        {"zig cc -c a.c --output a.o", "[a.c] a.o"},
        {"clang -c a.c --output=a.o", "[a.c] a.o"},
        {"clang -include b.c -MF c.c -c a.c", "[a.c] none"},
        {"clang -c -x c a.txt -x none b.txt --language=c++ -", "[a.txt][-] none"},
        {"clang -c -- -a.c", "[-a.c] none"},
        {"clang -E a.c", "untouched"},
        {"clang -c a.s", "untouched"},
        {"clang -x c-header a.c", "untouched"},
        {"clang -c a.c -mllvm -inliner-interactive-channel-base=x", "untouched"},
        {"clang -c a.c -Xclang -fembed-bitcode=all", "allows no LLVM options"},
        {"clang-cl a.c", "clang-cl is not supported"}};
    expect_readings(cases, COUNT(cases));
}

TEST(rustc_commands_are_read)
{
    static const char *const cases[][2] = {
        {"rustc -O a.rs -o app", "[a.rs] app"},
        {"rustc --codegen opt-level=z --emit=dep-info,link a.rs", "[a.rs] none"},
        {"rustc -O a.rs --print native-static-libs", "[a.rs] none"},
        {"rustc a.rs", "untouched"},
        {"rustc -O -Copt-level=0 a.rs", "untouched"},
        {"rustc -O --emit metadata a.rs", "untouched"},
        {"rustc -O - --print=file-names", "untouched"}};
    expect_readings(cases, COUNT(cases));
}

TEST(opt_and_llc_commands_are_read)
{
    static const char *const cases[][2] = {{"opt-22 -Oz a.ll -o a.bc", "[a.ll] a.bc"},
                                           {"llc --o=a.s", "[-] a.s"},
                                           {"opt --help-hidden", "untouched"},
                                           {"llc -version", "untouched"}};
    expect_readings(cases, COUNT(cases));
}
