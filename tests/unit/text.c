/* Text on its way into a terminal or a command. */
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"
#include "driver/compiler/words.h"
#include "tests/unit/unit.h"

static void random_text(char text[12], uint64_t *dice)
{
    static const char letters[] = "a '\"\\$\n\033\x7f\xc2\x9b\xe2\x80\xae\xff";
    size_t length = random_next(dice) % 12;
    for (size_t i = 0; i < length; i++)
        text[i] = letters[random_next(dice) % (sizeof letters - 1)];
    text[length] = '\0';
}

TEST(escaped_text_has_no_controls_and_escapes_to_itself)
{
    for (uint64_t dice = 1, round = 0; round < 2000; round++) {
        char text[12];
        random_text(text, &dice);
        char *once = text_escaped(text), *twice = text_escaped(once);
        ck_assert(!strpbrk(once, "\n\033\x7f\xff") && !strstr(once, "\xc2\x9b"));
        ck_assert_str_eq(once, twice);
        free(once);
        free(twice);
    }
}

TEST(a_quoted_word_splits_back_to_itself)
{
    for (uint64_t dice = 2, round = 0; round < 2000; round++) {
        char word[12];
        struct buf line = {0};
        struct strv words = {0};
        random_text(word, &dice);
        words_quote(&line, word);
        ck_assert(words_split(line.data, QUOTING_SHELL, &words));
        ck_assert_uint_eq(words.count, 1);
        ck_assert_str_eq(words.items[0], word);
        strv_free(&words);
        buf_free(&line);
    }
}
