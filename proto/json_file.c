#include "proto/json_file.h"

#include "base/file.h"
#include "base/text.h"

#include <iconv.h>
#include <string.h>

enum { LARGEST_FILE = 1 << 30 };

/* As a redirection in Windows's shell writes it. Text that does not convert stays as it is. */
static void convert_utf16(struct buf *text)
{
    const char *start = buf_text(text);
    if (!text_starts(start, "\xff\xfe") && !text_starts(start, "\xfe\xff"))
        return;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return;
    struct buf converted = {0};
    size_t left = text->size, room = 2 * text->size;
    char *from = text->data, *to = buf_reserve(&converted, room);
    if (iconv(converter, &from, &left, &to, &room) != (size_t)-1) {
        buf_clear(text);
        buf_append(text, converted.data, (size_t)(to - converted.data));
    }
    buf_free(&converted);
    iconv_close(converter);
}

/* jansson's own words, except where they do not name the cause. */
static const char *cause_of(const json_error_t *problem, const char *text)
{
    if (!text[strspn(text, " \t\r\n")])
        return "the file is empty";
    if (json_error_code(problem) == json_error_null_character)
        return "a string holds \\u0000 (remove it)";
    if (json_error_code(problem) == json_error_invalid_utf8)
        return "a byte is not UTF-8 (save the file as UTF-8)";
    if (text_among(problem->text,
                   NAMES("unexpected token near ']'", "string or '}' expected near '}'")))
        return "a comma comes before the closing bracket (remove it)";
    if (text_ends(problem->text, "near '/'") || text_ends(problem->text, "near '#'"))
        return "JSON has no comments (remove this one)";
    return problem->text;
}

json_t *json_file_read(const char *path, struct err *err)
{
    struct buf text = {0};
    json_t *json = NULL;
    if (file_read(path, LARGEST_FILE, &text, err)) {
        json_error_t problem;
        convert_utf16(&text);
        size_t skipped = text_starts(buf_text(&text), "\xef\xbb\xbf") ? 3 : 0;
        json = json_loadb(buf_text(&text) + skipped, text.size - skipped, 0, &problem);
        if (!json)
            err_set(err, "%s:%d:%d: not JSON: %s", path, problem.line, problem.column,
                    cause_of(&problem, buf_text(&text) + skipped));
    }
    buf_free(&text);
    return json;
}
