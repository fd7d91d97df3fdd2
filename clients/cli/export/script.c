#include "clients/cli/export/script.h"

#include "base/text.h"
#include "driver/compiler/gnu_options.h"

#include <math.h>

__asm__(".pushsection .rodata\n"
        ".globl export_launcher\n"
        ".hidden export_launcher\n"
        "export_launcher: .incbin \"clients/cli/export/launcher.sh\"\n"
        ".byte 0\n"
        ".popsection");

extern const char export_launcher[];

struct entry {
    const struct advice_unit *unit;
    bool is_link;
    size_t path_parts, output_parts; /* how many of the last tell it from the others */
    struct buf lines;                /* that add its options */
};

struct spelling {
    char *words;
    const char *set_by;
};

static int by_words(const void *a, const void *b)
{
    return strcmp(((const struct spelling *)a)->words, ((const struct spelling *)b)->words);
}

static void quote_each(struct buf *out, const char *prefix, const struct strv *words)
{
    for (size_t i = 0; i < words->count; i++) {
        buf_printf(out, " \\\n            %s", prefix);
        words_quote(out, words->items[i]);
    }
}

static bool spell_rule(const struct advice_rule *rule, bool is_link, struct spelling **all,
                       size_t *count)
{
    struct additions additions = {0};
    struct buf words = {0};
    size_t before = *count;
    const char *set_by = rule->kind->spell(
        &(struct choice){rule->subject, rule->function, (size_t)rule->advice, is_link}, &additions);
    quote_each(&words, "-mllvm ", &additions.llvm_options);
    quote_each(&words, "-Xlinker ", &additions.linker_options);
    quote_each(&words, "", &additions.options);
    for (size_t i = 0; i <= additions.backend_options.count; i++) {
        if (words.size) {
            MEM_PUSH(*all, *count) = (struct spelling){buf_take(&words), set_by};
        }
        if (i < additions.backend_options.count)
            buf_printf(&words, " \\\n            '%s'", additions.backend_options.items[i]);
    }
    additions_free(&additions);
    return *count > before || rule->kind->asker != ASKER_GCC || rule->advice;
}

/* In the order that the launcher gives them, as debug information shows it. */
static bool write_lines(struct entry *entry, struct err *err)
{
    const struct advice_unit *unit = entry->unit;
    struct spelling *all = NULL;
    struct map seen = {0};
    size_t count = 0;
    bool ok = true;
    for (size_t left = unit->plain_count; ok && left; left--) {
        const struct advice_rule *rule = &unit->plain_rules[left - 1];
        ok =
            (!rule->ordinal && !rule->function == (rule->kind->asker != ASKER_GCC)) ||
            FAIL(err,
                 "%s: the rule on %s cannot be exported, as it is not in the form that tune writes",
                 unit->path, rule->subject);
        if (ok && !(*map_at(&seen, rule->key))++)
            ok = spell_rule(rule, entry->is_link, &all, &count) ||
                 FAIL(err, "%s: gcc's options cannot name the function %s", unit->path,
                      rule->function);
    }
    if (count)
        qsort(all, count, sizeof *all, by_words);
    for (size_t i = 0; i < count; i++) {
        if (!i || all[i].set_by != all[i - 1].set_by)
            buf_printf(&entry->lines, "\n        add '%s'", all[i].set_by);
        buf_puts(&entry->lines, all[i].words);
    }
    while (count)
        free(all[--count].words);
    free(all);
    map_free(&seen);
    return ok;
}

static const char *last_parts(const char *path, size_t count)
{
    const char *at = path + strlen(path);
    while (at > path && (at[-1] != '/' || --count))
        at--;
    return at;
}

/* As a pattern of sh's. A byte that the file has escaped matches any. */
static void write_pattern(struct buf *out, const char *text)
{
    for (const char *escape; (escape = strstr(text, "\\x")) && strnlen(escape, 4) == 4;
         text = escape + 4) {
        char *start = mem_copy(text, (size_t)(escape - text));
        words_quote(out, start);
        buf_puts(out, "?*");
        free(start);
    }
    words_quote(out, text);
}

/* For printf's %b. */
static void write_path(struct buf *out, const char *text)
{
    struct buf path = {0};
    for (const char *at = text; *at; at++) {
        if (text_starts(at, "\\x") && strspn(at + 2, "0123456789abcdef") >= 2) {
            buf_printf(&path, "\\0%03lo", strtoul((char[]){at[2], at[3], 0}, NULL, 16));
            at += 3;
        } else {
            buf_append(&path, *at == '\\' ? "\\\\" : at, *at == '\\' ? 2 : 1);
        }
    }
    words_quote(out, buf_text(&path));
    buf_free(&path);
}

static bool share_name(const struct entry *one, const struct entry *other)
{
    return one->is_link == other->is_link &&
           !strcmp(text_basename(one->unit->path), text_basename(other->unit->path));
}

static void outnumber_agreement(size_t *parts, const char *ours, const char *theirs)
{
    size_t least = (size_t)fmax(advice_agreement(ours, theirs), advice_agreement(theirs, ours)) + 1;
    *parts = least > *parts ? least : *parts;
}

/* A checkout or its build folder may be anywhere, so a path counts only as far as it must. */
static void tell_apart(struct entry *entry, const struct entry *first, const struct entry *end)
{
    const struct advice_unit *ours = entry->unit;
    for (const struct entry *other = first; other < end; other++) {
        const struct advice_unit *theirs = other->unit;
        if (other == entry)
            continue;
        if (strcmp(ours->path, theirs->path) != 0)
            outnumber_agreement(&entry->path_parts, ours->path, theirs->path);
        else if (ours->output && theirs->output)
            outnumber_agreement(&entry->output_parts, ours->output, theirs->output);
    }
}

static int by_name(const void *a, const void *b)
{
    const struct entry *one = a, *other = b;
    int order = strcmp(text_basename(one->unit->path), text_basename(other->unit->path));
    if (one->is_link != other->is_link || order)
        return one->is_link != other->is_link ? one->is_link - other->is_link : order;
    /* One path may end with another. */
    size_t ours = strlen(one->unit->path), theirs = strlen(other->unit->path);
    if (ours != theirs)
        return ours > theirs ? -1 : 1;
    return (one->unit > other->unit) - (one->unit < other->unit);
}

static void write_advice(struct buf *out, const struct advice_file *file, const struct entry *entry)
{
    const char *compiler = file->targets[entry->unit->target].compiler;
    if (entry->lines.size) {
        char *version = text_escaped(compiler);
        /* A command of gcc's that links is known by its output. */
        if (!entry->is_link && text_starts(version, "gcc "))
            buf_puts(out, "\n        is_compile \"$1\" || return");
        if (!entry->is_link) {
            buf_puts(out, "\n        is_tuned \"$1\" ");
            write_path(out, entry->unit->path);
            buf_puts(out, " || return");
        }
        buf_puts(out, "\n        compiler=");
        words_quote(out, version);
        free(version);
    }
    buf_printf(out, "%s\n        ;;\n", buf_text(&entry->lines));
}

static void write_group(struct buf *out, const struct advice_file *file, struct entry *first,
                        struct entry *end)
{
    buf_puts(out, "    */");
    write_pattern(out, text_basename(first->unit->path));
    buf_puts(out, ")");
    if (end == first + 1) {
        write_advice(out, file, first);
        return;
    }
    buf_puts(out, "\n      case $(whole_path \"$1\"):$(whole_path \"${2-}\") in\n");
    for (struct entry *entry = first; entry < end; entry++) {
        tell_apart(entry, first, end);
        buf_puts(out, "      */");
        write_pattern(out, last_parts(entry->unit->path, entry->path_parts));
        buf_puts(out, entry->output_parts ? ":*/" : ":*");
        if (entry->output_parts)
            write_pattern(out, last_parts(entry->unit->output, entry->output_parts));
        buf_puts(out, ")");
        write_advice(out, file, entry);
    }
    buf_puts(out, "      esac\n      ;;\n");
}

static void write_function(struct buf *out, const struct advice_file *file, struct entry *entries,
                           bool is_for_links)
{
    struct entry *last = entries + file->unit_count;
    buf_printf(out, "advise_%s() {\n    case /$1 in\n", is_for_links ? "link" : "source");
    for (struct entry *first = entries, *end; first < last; first = end) {
        size_t size = 0;
        for (end = first; end < last && share_name(first, end); end++)
            size += end->lines.size;
        if (size && first->is_link == is_for_links)
            write_group(out, file, first, end);
    }
    buf_puts(out, "    esac\n}\n\n");
}

static bool is_link(const struct advice_file *file, const struct advice_unit *unit)
{
    const char *dot = strrchr(unit->path, '.');
    const char *linked = advice_setting(&file->targets[unit->target], "linked");
    char *path = text_escaped(linked ? linked : "");
    /* Another link's unit has no output either, and neither has a compile with no -o. */
    bool is_linked = !strcmp(path, unit->path) ||
                     (!unit->output && !unit->rules.count && (!dot || !gnu_is_source(dot, NULL)));
    free(path);
    return is_linked;
}

static void add_name(struct buf *names, const char *path)
{
    if (path && !fnmatch("+([A-Za-z0-9_.+-])", text_basename(path), FNM_EXTMATCH))
        buf_printf(names, " %s", text_basename(path));
}

bool script_write(struct buf *out, struct buf *names, const struct advice_file *file,
                  const char *home, struct err *err)
{
    struct entry *entries = mem_alloc(file->unit_count * sizeof *entries);
    bool ok = true;
    for (size_t i = 0; ok && i < file->unit_count; i++) {
        const struct advice_unit *unit = &file->units[i];
        entries[i] = (struct entry){unit, is_link(file, unit), 1};
        ok = write_lines(&entries[i], err) &&
             (!entries[i].lines.size || file->targets[unit->target].compiler ||
              FAIL(err, "it does not say which compiler the rules for %s are for", unit->path));
        if (entries[i].lines.size) {
            add_name(names, unit->path);
            add_name(names, unit->output);
        }
    }
    if (ok) {
        qsort(entries, file->unit_count, sizeof *entries, by_name);
        buf_puts(out, "ccgym_home=");
        write_path(out, home);
        buf_puts(out, "\n\n");
        write_function(out, file, entries, false);
        write_function(out, file, entries, true);
        buf_puts(out, strchr(export_launcher, '\n') + 1); /* past the line for the linter */
    }
    for (size_t i = 0; i < file->unit_count; i++)
        buf_free(&entries[i].lines);
    free(entries);
    return ok;
}
