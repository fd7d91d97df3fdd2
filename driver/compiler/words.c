#include "driver/compiler/words.h"

#include "base/file.h"
#include "base/text.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

enum { LARGEST_FILE = 64 << 20, MOST_FILES = 1000 };

static void split_lines(const char *text, struct strv *words)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        strv_adopt(words, mem_copy(text, length - (length && text[length - 1] == '\r')));
        text += length + (text[length] != '\0');
    }
}

static bool is_escape(const char *at, char quote, enum quoting quoting)
{
    if (*at != '\\' || !at[1])
        return false;
    return quoting == QUOTING_GNU || !quote || (quote == '"' && strchr("\"\\$`\n", at[1]));
}

bool words_split(const char *text, enum quoting quoting, struct strv *words)
{
    static const char blanks[] = " \t\r\n";
    char quote = 0;
    if (quoting == QUOTING_LINES) {
        split_lines(text, words);
        return true;
    }
    while (*(text += strspn(text, blanks))) {
        struct buf word = {0};
        bool was_quoted = false;
        for (; *text && (quote || !strchr(blanks, *text)); text++) {
            if (is_escape(text, quote, quoting)) {
                if (*++text != '\n' || quoting == QUOTING_GNU)
                    buf_append(&word, text, 1);
            } else if (quote ? *text == quote : *text == '"' || *text == '\'') {
                quote = quote ? '\0' : *text;
                was_quoted = true;
            } else {
                buf_append(&word, text, 1);
            }
        }
        if (word.size || was_quoted)
            strv_adopt(words, buf_take(&word));
    }
    return !quote;
}

struct expansion {
    const char *dir;
    enum quoting quoting;
    struct strv *words;
    unsigned files;
};

static bool expand(struct expansion *expansion, char *const *args, struct err *err);

static bool expand_file(struct expansion *expansion, const char *path, struct err *err)
{
    struct buf text = {0};
    struct strv inner = {0};
    bool ok =
        (++expansion->files <= MOST_FILES || FAIL(err, "response files include each other")) &&
        file_read(path, LARGEST_FILE, &text, err) &&
        (strlen(buf_text(&text)) == text.size || FAIL(err, "%s is not UTF-8", path));
    if (ok) {
        const char *start = buf_text(&text);
        words_split(start + (text_starts(start, "\xef\xbb\xbf") ? 3 : 0), expansion->quoting,
                    &inner);
        ok = expand(expansion, inner.items, err);
    }
    strv_free(&inner);
    buf_free(&text);
    return ok;
}

/* The linker reads an @FILE that it gets through -Wl, and may find the objects there. */
static bool expand_for_linker(struct expansion *expansion, const char *word, struct err *err)
{
    struct strv parts = {0}, inner = {0};
    struct expansion own = *expansion;
    char *copy = mem_string(word + strlen("-Wl,")), *rest = copy;
    for (const char *part; (part = strsep(&rest, ","));)
        strv_add(&parts, part);
    own.words = &inner;
    bool ok = expand(&own, parts.items, err);
    expansion->files = own.files;
    for (size_t i = 0; i < inner.count; i++) {
        if (*inner.items[i] == '-' && !strchr(inner.items[i], ','))
            strv_adopt(expansion->words, mem_format("-Wl,%s", inner.items[i]));
        else
            STRV_ADD(expansion->words, "-Xlinker", inner.items[i]);
    }
    strv_free(&parts);
    strv_free(&inner);
    free(copy);
    return ok;
}

static bool expand(struct expansion *expansion, char *const *args, struct err *err)
{
    bool ok = true;
    for (; args && *args; args++) {
        if (ok && text_starts(*args, "-Wl,") && strstr(*args, ",@") && !strstr(*args, "rpath")) {
            ok = expand_for_linker(expansion, *args, err);
            continue;
        }
        struct stat status;
        char *path = ok && **args == '@' ? file_resolve(expansion->dir, *args + 1) : NULL;
        if (!path || stat(path, &status) < 0 || S_ISDIR(status.st_mode))
            strv_add(expansion->words, *args);
        else if (S_ISREG(status.st_mode))
            ok = expand_file(expansion, path, err);
        else
            ok = FAIL(err, "the response file %s can be read only once", *args + 1);
        free(path);
    }
    return ok;
}

bool words_expand(char *const *args, const char *dir, enum quoting quoting, struct strv *words,
                  struct err *err)
{
    return expand(&(struct expansion){dir, quoting, words, 0}, args, err);
}

void words_quote(struct buf *out, const char *word)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                               "_-+=/.,:@%";
    if (*word && !word[strspn(word, safe)]) {
        buf_puts(out, word);
        return;
    }
    buf_puts(out, "'");
    for (; *word; word++) {
        if (*word == '\'')
            buf_puts(out, "'\\''");
        else
            buf_append(out, word, 1);
    }
    buf_puts(out, "'");
}

static void add_for_link(struct strv *out, const char *word, bool is_passed_on)
{
    bool is_search = (text_starts(word, "-L") || text_starts(word, "-l")) && word[2] &&
                     !text_starts(word, "-lto-");
    const char *script = text_starts(word, "--script=") ? strchr(word, '=') + 1
                         : !fnmatch("-T!(|text|data|bss|text-segment|*=*)", word, FNM_EXTMATCH)
                             ? word + 2
                             : NULL;
    if (script) {
        strv_extend(out, (char *const *)(is_passed_on ? NAMES("-Xlinker", "-T", "-Xlinker", script)
                                                      : NAMES("-T", script)));
        return;
    }
    if (is_search) {
        strv_adopt(out, mem_copy(word, 2));
        strv_add(out, word + 2);
        return;
    }
    if (is_passed_on)
        strv_add(out, "-Xlinker");
    strv_add(out, word);
}

struct strv words_for_link(const struct strv *words)
{
    struct strv out = {0};
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        if (text_among(word, NAMES("-mllvm", "-Xclang", "-Xlinker", "-o")) &&
            i + 1 < words->count) {
            STRV_ADD(&out, word, words->items[++i]);
        } else if (text_starts(word, "-Wl,")) {
            char *copy = mem_string(word + strlen("-Wl,")), *rest = copy;
            for (const char *part, *last = ""; (part = strsep(&rest, ",")); last = part)
                if (!strcmp(last, "-mllvm"))
                    STRV_ADD(&out, "-Xlinker", part);
                else if (*part)
                    add_for_link(&out, part, true);
            free(copy);
        } else {
            add_for_link(&out, word, false);
        }
    }
    return out;
}
