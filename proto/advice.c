#include "proto/advice.h"

#include "base/hash.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "ccgym-advice"

static int level_of(const char *feature)
{
    if (text_among(feature, NAMES("node_count", "edge_count", "inlining_default")))
        return ADVICE_LEVELS;
    if (!strcmp(feature, "callee_users"))
        return 3;
    if (text_among(feature,
                   NAMES("caller_basic_block_count", "caller_conditionally_executed_blocks")))
        return 2;
    return text_among(feature,
                      NAMES("callsite_height", "caller_users", "is_caller_avail_external"));
}

struct advice_keyer advice_keyer_for(const struct ccgym_episode *episode)
{
    struct advice_keyer keyer = {episode, mem_alloc(episode->feature_count * sizeof *keyer.terms)};
    for (size_t i = 0; i < episode->feature_count; i++) {
        const struct ccgym_tensor *feature = &episode->features[i];
        keyer.terms[i] =
            (struct advice_term){hash_bytes(0, feature->name, strlen(feature->name)),
                                 feature->count == 1 ? level_of(feature->name) : ADVICE_LEVELS};
    }
    return keyer;
}

static uint64_t term(uint64_t name, double value)
{
    uint64_t state = name + (fabs(value) < 0x1p62 ? (uint64_t)(int64_t)value : 0);
    return value != 0 ? random_next(&state) : 0;
}

/* A sum, to which a 0 adds nothing, so that a compiler may reorder its features or add some. */
void advice_keys(const struct advice_keyer *keyer, const void *observation,
                 uint64_t keys[ADVICE_LEVELS])
{
    uint64_t sums[ADVICE_LEVELS] = {0}, total = 0;
    for (size_t i = 0; i < keyer->episode->feature_count; i++)
        if (keyer->terms[i].level < ADVICE_LEVELS)
            sums[keyer->terms[i].level] += term(
                keyer->terms[i].name, ccgym_value(&keyer->episode->features[i], observation, 0));
    for (uint64_t level = 0; level < ADVICE_LEVELS; level++)
        keys[level] = (total += sums[level]) >> 4 | (level + 1) << 60;
}

int advice_level_of(uint64_t key)
{
    return (int)(key >> 60) - 1;
}

struct advice_mark advice_mark_of(const struct ccgym_episode *episode, const void *observation)
{
    uint64_t counts[2] = {0};
    for (size_t i = 0; i < COUNT(counts); i++) {
        const struct ccgym_tensor *feature =
            ccgym_feature(episode, i ? "edge_count" : "node_count");
        double value = feature && feature->count ? ccgym_value(feature, observation, 0) : 0;
        counts[i] = value > 0 && value < 0x1p62 ? (uint64_t)value : 0;
    }
    return (struct advice_mark){hash_bytes(0, observation, episode->observation_size), counts[0],
                                counts[1]};
}

int advice_look_up(const struct map *rules, const uint64_t keys[ADVICE_LEVELS], bool *advice)
{
    for (int level = ADVICE_LEVELS; level-- > 0;) {
        const uint64_t *rule = map_find(rules, keys[level]);
        if (rule) {
            *advice = *rule;
            return level;
        }
    }
    return -1;
}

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

/* Undoes end_with_value, in place. */
static char *decode(char *text)
{
    char *to = text;
    for (const char *from = text; *from; to++) {
        bool is_code = text_starts(from, "\\x") && isxdigit(from[2]) && isxdigit(from[3]);
        *to = is_code ? (char)strtoul((char[]){from[2], from[3], 0}, NULL, 16) : *from;
        from += is_code ? 4 : 1;
    }
    *to = '\0';
    return text;
}

static bool parse_module(struct advice_file *file, char *rest, uint64_t format, struct err *err)
{
    struct advice_module module = {0};
    if (!to_hash(next_word(&rest), &module.mark.first) ||
        !text_to_count(next_word(&rest), &module.mark.functions) ||
        !text_to_count(next_word(&rest), &module.mark.calls) ||
        !text_to_count(next_word(&rest), &module.decisions) || !*rest)
        return FAIL(err, "a module needs a hash, three counts and its source");
    module.source = mem_string(format > 1 ? decode(rest) : rest);
    file->modules = mem_resize(file->modules, file->count + 1, sizeof module);
    file->modules[file->count++] = module;
    return true;
}

struct parser {
    struct advice_file *file;
    uint64_t format; /* 0 before the first line */
    bool has_ended;
};

static bool parse_line(struct parser *parser, char *rest, struct err *err)
{
    struct advice_file *file = parser->file;
    for (size_t length = strlen(rest); length && strchr(" \t", rest[length - 1]);)
        rest[--length] = '\0';
    const char *word = next_word(&rest);
    uint64_t number;
    if (!*word || *word == '#')
        return true;
    if (!parser->format) {
        if (strcmp(word, MAGIC) != 0 || !text_to_count(next_word(&rest), &number) || !number)
            return FAIL(err, "this is not an advice file (ccgym tune writes one)");
        parser->format = number;
        return number <= ADVICE_FORMAT ||
               FAIL(err, "it has format %" PRIu64 ", and this ccgym reads up to %d (upgrade it)",
                    number, ADVICE_FORMAT);
    }
    if (!strcmp(word, "module"))
        return parse_module(file, rest, parser->format, err);
    if (!strcmp(word, "setting") && parser->format > 1) {
        strv_add(&file->settings, next_word(&rest));
        strv_add(&file->settings, decode(rest));
    } else if (!strcmp(word, "compiler"))
        mem_replace(&file->compiler, rest);
    else if (!strcmp(word, "end"))
        parser->has_ended = true;
    else if (!text_among(word, NAMES("inline", "call")))
        return FAIL(
            err, "unexpected \"%.40s\"%s", word,
            text_starts(word, "<<<") ? " (a merge conflict: take either side, or tune again)" : "");
    else if (!file->count || !to_hash(next_word(&rest), &number) || (*rest && *rest != '#'))
        return FAIL(err, "a rule needs a module before it, and a key of 16 hex digits");
    else
        *map_at(&file->modules[file->count - 1].rules, number) = *word == 'i';
    return true;
}

bool advice_parse(struct advice_file *file, const char *text, size_t size, struct err *err)
{
    struct parser parser = {file};
    char *copy = mem_copy(text, size), *rest = copy + (text_starts(copy, "\xef\xbb\xbf") ? 3 : 0);
    size_t number = 0;
    *file = (struct advice_file){0};
    bool ok = strlen(copy) == size || FAIL(err, "it is not text (save it as UTF-8)");
    for (char *line; ok && (line = text_next_line(&rest)); number++)
        ok = parse_line(&parser, line, err);
    free(copy);
    ok = ok && (parser.has_ended || FAIL(err, "it is cut short: its last line should be \"end\""));
    return ok || FAIL_WITHIN(err, "%zu", number ? number : 1);
}

static double difference(uint64_t one, uint64_t other)
{
    return fabs((double)one - (double)other) / (double)((one > other ? one : other) + 8);
}

const struct advice_module *advice_find(const struct advice_file *file, const char *source,
                                        struct advice_mark mark)
{
    const struct advice_module *likest = NULL;
    char *name = text_escaped(text_basename(source));
    double least = 1; /* one of half or twice the size is another file */
    for (const struct advice_module *module = file->modules;
         module && module < file->modules + file->count; module++) {
        double distance = module->mark.first == mark.first
                              ? -1
                              : difference(module->mark.functions, mark.functions) +
                                    difference(module->mark.calls, mark.calls);
        char *other = distance < least ? text_escaped(module->source) : NULL;
        if (other && !strcmp(other, name)) {
            likest = module;
            least = distance;
        }
        free(other);
    }
    free(name);
    return likest;
}

const char *advice_setting(const struct advice_file *file, const char *name)
{
    for (size_t i = 0; i + 1 < file->settings.count; i += 2)
        if (!strcmp(file->settings.items[i], name))
            return file->settings.items[i + 1];
    return NULL;
}

void advice_free(struct advice_file *file)
{
    strv_free(&file->settings);
    for (size_t i = 0; i < file->count; i++) {
        free(file->modules[i].source);
        map_free(&file->modules[i].rules);
    }
    free(file->modules);
    free(file->compiler);
    *file = (struct advice_file){0};
}

static void end_line(struct buf *out, const char *text)
{
    text_escape(out, text);
    buf_puts(out, "\n");
}

/* So that it reads back as it was, even with a backslash in it or a space at either end. */
static void end_with_value(struct buf *out, const char *text)
{
    struct buf marked = {0};
    for (const char *at = text; *at; at++)
        buf_printf(&marked,
                   *at == '\\' || (*at == ' ' && (at == text || !at[1])) ? "\\x%02x" : "%c", *at);
    end_line(out, buf_text(&marked));
    buf_free(&marked);
}

void advice_write_setting(struct buf *out, const char *name, const char *value)
{
    buf_printf(out, "setting %s ", name);
    end_with_value(out, value);
}

void advice_write_head(struct buf *out, const char *compiler)
{
    buf_printf(out, MAGIC " %d\n# Written by ccgym tune, for --policy replay:FILE.\ncompiler ",
               ADVICE_FORMAT);
    end_line(out, compiler);
}

void advice_write_module(struct buf *out, const struct advice_module *module, const char *note)
{
    buf_puts(out, "\n# ");
    end_line(out, note);
    buf_printf(out, "module %016" PRIx64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " ",
               module->mark.first, module->mark.functions, module->mark.calls, module->decisions);
    end_with_value(out, text_basename(module->source));
}

void advice_write_rule(struct buf *out, uint64_t key, bool advice, const char *note)
{
    buf_printf(out, "%-6s %016" PRIx64 "%s", advice ? "inline" : "call", key, *note ? " # " : "");
    end_line(out, note);
}

void advice_write_end(struct buf *out)
{
    buf_puts(out, "\nend\n");
}
