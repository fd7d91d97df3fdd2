#include "advice/file.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>

struct parser {
    struct advice_file *file;
    struct advice_unit *unit; /* or NULL */
    const struct kind *kind;  /* whose rules these are */
    bool has_ended;
};

static bool to_hash(const char *word, uint64_t *hash)
{
    *hash = strtoull(word, NULL, 16);
    return strlen(word) == 16 && strspn(word, "0123456789abcdefABCDEF") == 16;
}

static char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, " \t"), *end = word + strcspn(word, " \t");
    *rest = end + strspn(end, " \t");
    *end = '\0';
    return word;
}

/* Turns each \xNN into its byte, in place. */
static char *decode(const struct parser *parser, char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        bool is_code = parser->file->format > 1 && text_starts(from, "\\x") &&
                       isxdigit((unsigned char)from[2]) && isxdigit((unsigned char)from[3]);
        *to = (char)(is_code ? strtol((char[]){from[2], from[3], 0}, NULL, 16) : *from);
        from += is_code ? 4 : 1;
    }
    *to = '\0';
    return text;
}

static bool parse_unit(struct parser *parser, char *rest, bool has_mark, struct err *err)
{
    struct advice_unit unit = {parser->file->target_count - 1};
    if (has_mark && (!to_hash(next_word(&rest), &unit.mark.first) ||
                     !text_to_count(next_word(&rest), &unit.mark.functions) ||
                     !text_to_count(next_word(&rest), &unit.mark.calls) ||
                     !text_to_count(next_word(&rest), &unit.decisions) || !*rest))
        return FAIL(err, "a module needs a hash, three counts and its source");
    if (!*rest)
        return FAIL(err, "a unit needs its path");
    unit.path = text_escaped(decode(parser, rest));
    parser->unit = advice_add_unit(parser->file, unit);
    parser->kind = kinds[0];
    return true;
}

/* The rest of a rule is KEY, or SUBJECT[@ORDINAL] [in FUNCTION]. */
static bool parse_rule(struct parser *parser, const char *word, char *rest, struct err *err)
{
    const struct kind *kind = parser->kind;
    char *subject = next_word(&rest), *function = NULL, *at = strchr(subject, '@');
    uint64_t key, ordinal = 0;
    bool is_named = parser->file->format > 1 && !(kind->is_about_calls && to_hash(subject, &key));
    if (is_named && text_starts(rest, "in") && isblank((unsigned char)rest[2])) {
        next_word(&rest);
        function = decode(parser, next_word(&rest));
    }
    if (is_named && at)
        *at++ = '\0';
    decode(parser, subject);
    size_t choice = 0;
    const char *name;
    while ((name = kind->choice_name(subject, choice)) && strcmp(name, word) != 0)
        choice++;
    if (!name && !choice && *subject)
        return FAIL(err, "%s has no \"%.60s\" on its menu", kind->name, subject);
    if (!name)
        return FAIL(err, "unexpected \"%.40s\"", word);
    if (!parser->unit || (*rest && *rest != '#') || (!is_named && !to_hash(subject, &key)) ||
        (is_named &&
         (at ? !text_to_count(at, &ordinal) || !ordinal || ordinal > UINT32_MAX : !*subject)))
        return FAIL(err, is_named ? "a rule needs a unit before it, and then NAME[@N] [in FUNCTION]"
                                  : "a rule needs a module before it, and a key of 16 hex digits");
    if (is_named)
        key = advice_named_key(kind, subject, function || !ordinal ? function : "",
                               (uint32_t)ordinal);
    struct advice_unit *unit = parser->unit;
    if (!strv_contains(&parser->file->levers, kind->name))
        strv_add(&parser->file->levers, kind->name);
    if (kind->risk_of &&
        kind->risk_of(&(struct choice){subject, NULL, choice}, &(struct strv){0}) == RISK_RETIRED) {
        unit->retired_count++;
        return true;
    }
    *map_at(&unit->rules, key) = choice;
    if (kind->spell) {
        MEM_PUSH(unit->plain_rules, unit->plain_count) = (struct advice_rule){kind,
                                                                              (int32_t)choice,
                                                                              key,
                                                                              mem_string(subject),
                                                                              mem_string(function),
                                                                              (uint32_t)ordinal};
    }
    return true;
}

static bool parse_lever(struct parser *parser, const char *name, struct err *err)
{
    parser->kind = kind_named(name);
    return (parser->kind && parser->kind->choice_name) ||
           FAIL(err, "this ccgym has no lever \"%.40s\" (upgrade it)", name);
}

static bool parse_format(struct advice_file *file, const char *word, char *rest, struct err *err)
{
    if (strcmp(word, "ccgym-advice") != 0 || !text_to_count(next_word(&rest), &file->format) ||
        !file->format)
        return FAIL(err, "this is not an advice file (ccgym tune writes one)");
    return file->format <= ADVICE_FORMAT ||
           FAIL(err, "it has format %" PRIu64 ", and this ccgym reads up to %d (upgrade it)",
                file->format, ADVICE_FORMAT);
}

static bool parse_line(struct parser *parser, char *rest, struct err *err)
{
    struct advice_file *file = parser->file;
    struct advice_target *target = &file->targets[file->target_count - 1];
    for (size_t length = strlen(rest); length && strchr(" \t", rest[length - 1]);)
        rest[--length] = '\0';
    char *line = mem_string(rest);
    const char *word = next_word(&rest);
    bool ok = true, is_new = file->format > 1;
    if (!*word || *word == '#') {
        /* Nothing. */
    } else if (text_starts(word, "<<<<<<<")) {
        ok = FAIL(err, "it has a merge conflict (take one side of the whole file, as with git "
                       "checkout --ours, and then tune again)");
    } else if (!file->format) {
        ok = parse_format(file, word, rest, err);
    } else if (!strcmp(word, "end")) {
        parser->has_ended = true;
    } else if (!strcmp(word, "compiler")) {
        mem_replace(&target->compiler, decode(parser, rest));
    } else if (is_new && !strcmp(word, "target")) {
        advice_add_target(file, (struct advice_target){mem_string(decode(parser, rest))});
        parser->unit = NULL;
    } else if (is_new && !strcmp(word, "setting")) {
        strv_add(&target->settings, next_word(&rest));
        strv_add(&target->settings, decode(parser, rest));
    } else if (!strcmp(word, "module") || (is_new && !strcmp(word, "unit"))) {
        ok = parse_unit(parser, rest, *word == 'm', err);
    } else if (is_new && parser->unit && !strcmp(word, "output")) {
        free(parser->unit->output);
        parser->unit->output = text_escaped(decode(parser, rest));
    } else {
        ok = is_new && !strcmp(word, "lever") ? parse_lever(parser, rest, err)
                                              : parse_rule(parser, word, rest, err);
        if (parser->unit)
            buf_printf(&parser->unit->lines, "%s\n", line);
    }
    free(line);
    return ok;
}

bool advice_parse(struct advice_file *file, const char *text, size_t size, struct err *err)
{
    struct parser parser = {file, .kind = kinds[0]};
    char *copy = mem_copy(text, size), *rest = copy + (text_starts(copy, "\xef\xbb\xbf") ? 3 : 0);
    size_t number = 0;
    *file = (struct advice_file){0};
    advice_add_target(file, (struct advice_target){mem_string("")});
    bool ok = strlen(copy) == size || FAIL(err, "it is not text (save it as UTF-8)");
    for (char *line; ok && (line = text_next_line(&rest)); number++)
        ok = parse_line(&parser, line, err);
    free(copy);
    ok = ok && (parser.has_ended || FAIL(err, "it is cut short: its last line should be \"end\""));
    return ok || FAIL_WITHIN(err, "%zu", number ? number : 1);
}
