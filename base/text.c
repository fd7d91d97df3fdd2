#include "base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

bool text_starts(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

bool text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && !strcmp(text + length - tail, suffix);
}

bool text_among(const char *text, const char *const *names)
{
    for (; *names; names++)
        if (!strcmp(text, *names))
            return true;
    return false;
}

const char *text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *text_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* The length of the character at `at`, or 0 if it is broken or would steer a terminal. */
static size_t printable_length(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (*at < 0x80)
        return *at >= 0x20 && *at != 0x7f;
    if (*at < 0xc2 || *at > 0xf4)
        return 0;
    size_t length = 2U + (*at >= 0xe0) + (*at >= 0xf0);
    uint32_t code = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < least[length] || code > 0x10ffff || surrogate || reorders ? 0 : length;
}

void text_escape(struct buf *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        size_t length = printable_length(at);
        if (length)
            buf_append(out, at, length);
        else
            buf_printf(out, "\\x%02x", *at);
        at += length ? length : 1;
    }
}

char *text_escaped(const char *text)
{
    struct buf out = {0};
    text_escape(&out, text);
    return buf_take(&out);
}

enum { LONGEST_WORD = 48 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Edits between two words, where swapping neighbours is one edit and case is free. */
static size_t distance(const char *a, const char *b)
{
    size_t rows = strlen(a), columns = strlen(b), cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    if (rows > LONGEST_WORD || columns > LONGEST_WORD)
        return SIZE_MAX;
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            bool differ = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            cost[i][j] =
                smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

struct hint text_hint(const char *word, const char *const *names)
{
    struct hint hint = {""};
    const char *closest = NULL;
    size_t least = strlen(word) / 3 + 2;
    struct buf all = {0};
    for (; names && *names; names++) {
        /* A name that holds the whole word is nearer than any but the smallest slip. */
        size_t edits = distance(word, *names);
        if (edits > 2 && strlen(word) > 3 && strstr(*names, word))
            edits = 2;
        if (edits < least && edits < strlen(word)) {
            least = edits;
            closest = *names;
        }
        buf_printf(&all, "%s%s", all.size ? ", " : "", *names);
    }
    if (closest)
        snprintf(hint.text, sizeof hint.text, " (did you mean \"%s\"?)", closest);
    else if (all.size)
        snprintf(hint.text, sizeof hint.text, " (choose from %.360s)", all.data);
    buf_free(&all);
    return hint;
}

bool text_to_count(const char *text, uint64_t *count)
{
    bool hex = text_starts(text, "0x") && isxdigit((unsigned char)text[2]);
    unsigned base = hex ? 16 : 10;
    uint64_t value = 0;
    text += hex ? 2 : *text == '+';
    if (!isxdigit((unsigned char)*text))
        return false;
    for (; *text; text++) {
        if (*text == '_') /* YAML's digit separator */
            continue;
        int letter = tolower((unsigned char)*text);
        unsigned digit = (unsigned)(isdigit(letter) ? letter - '0' : letter - 'a' + 10);
        if (!isxdigit(letter) || digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    *count = value;
    return true;
}

bool text_to_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end && isfinite(*number);
}

bool text_to_bool(const char *text, bool *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (!strcasecmp(text, words[i])) {
            *value = i % 2;
            return true;
        }
    }
    return false;
}

struct unit {
    const char *spellings; /* each between bars */
    double scale;
};

static bool to_quantity(const char *text, const struct unit *units, uint64_t *value)
{
    char *end, wanted[16];
    if (!isdigit((unsigned char)*text))
        return false;
    double number = strtod(text, &end);
    end += strspn(end, " ");
    if (strlen(end) > sizeof wanted - 3 || strchr(end, '|'))
        return false;
    snprintf(wanted, sizeof wanted, "|%s|", end);
    for (; units->spellings; units++) {
        if (strcasestr(units->spellings, wanted) && number * units->scale < 0x1p62) {
            *value = (uint64_t)(number * units->scale + 0.5);
            return true;
        }
    }
    return false;
}

bool text_to_bytes(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {{"||B|", 1},
                                        {"|K|KB|KiB|", 0x1p10},
                                        {"|M|MB|MiB|", 0x1p20},
                                        {"|G|GB|GiB|", 0x1p30},
                                        {"|T|TB|TiB|", 0x1p40},
                                        {NULL, 0}};
    return to_quantity(text, units, bytes);
}

bool text_to_millis(const char *text, uint64_t *millis)
{
    static const struct unit units[] = {{"|ms|", 1},
                                        {"||s|sec|second|seconds|", 1e3},
                                        {"|m|min|minute|minutes|", 60e3},
                                        {"|h|hour|hours|", 3600e3},
                                        {"|d|day|days|", 86400e3},
                                        {NULL, 0}};
    return to_quantity(text, units, millis);
}

char *text_next_line(char **rest)
{
    char *line = *rest;
    if (!line || !*line)
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    *rest = end + (text_starts(end, "\r\n") ? 2 : *end != '\0');
    *end = '\0';
    return line;
}
