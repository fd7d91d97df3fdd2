#include "advice/file.h"
#include "base/text.h"

#include <inttypes.h>

/* So that it reads back as it was. A word also hides what a rule's line gives a meaning to. */
static void put(struct buf *out, const char *text, bool is_word)
{
    struct buf marked = {0};
    bool looks_like_key = strlen(text) == 16 && strspn(text, "0123456789abcdefABCDEF") == 16;
    for (const char *at = text; *at; at++) {
        bool is_special = is_word ? strchr(" @#", *at) || (looks_like_key && at == text)
                                  : *at == ' ' && (at == text || !at[1]);
        buf_printf(&marked, is_special || *at == '\\' ? "\\x%02x" : "%c", *at);
    }
    text_escape(out, buf_text(&marked));
    buf_free(&marked);
}

static void put_line(struct buf *out, const char *word, const char *text)
{
    buf_printf(out, "%s ", word);
    put(out, text, false);
    buf_puts(out, "\n");
}

void advice_write_rule(struct buf *lines, const struct advice_rule *rule,
                       const struct advice_rule *last)
{
    if (!last || last->kind != rule->kind)
        put_line(lines, "lever", rule->kind->name);
    buf_printf(lines, "%-6s ", rule->kind->choice_name(rule->subject, (size_t)rule->advice));
    if (rule->key)
        buf_printf(lines, "%016" PRIx64, rule->key);
    else
        put(lines, rule->subject, true);
    if (!rule->key && rule->ordinal)
        buf_printf(lines, "@%" PRIu32, rule->ordinal);
    if (!rule->key && rule->function && *rule->function) {
        buf_puts(lines, " in ");
        put(lines, rule->function, true);
    }
    buf_puts(lines, *rule->note ? " # " : "");
    text_escape(lines, rule->note);
    buf_puts(lines, "\n");
}

static void write_target(struct buf *out, const struct advice_target *target)
{
    if (*target->name)
        put_line(out, "\ntarget", target->name);
    if (target->compiler)
        put_line(out, "compiler", target->compiler);
    for (size_t i = 0; i + 1 < target->settings.count; i += 2) {
        buf_puts(out, "setting ");
        put_line(out, target->settings.items[i], target->settings.items[i + 1]);
    }
}

static void write_unit(struct buf *out, const struct advice_unit *unit)
{
    if (unit->mark.first)
        buf_printf(out, "\nmodule %016" PRIx64 " %" PRIu64 " %" PRIu64 " %" PRIu64,
                   unit->mark.first, unit->mark.functions, unit->mark.calls, unit->decisions);
    put_line(out, unit->mark.first ? "" : "\nunit", unit->path);
    if (unit->output)
        put_line(out, "output", unit->output);
    buf_puts(out, buf_text(&unit->lines));
}

void advice_write(struct buf *out, const struct advice_file *file)
{
    buf_printf(out, "ccgym-advice %d\n# Written by ccgym tune, for --policy replay:FILE.\n",
               ADVICE_FORMAT);
    for (size_t target = 0; target < file->target_count; target++) {
        size_t written = 0;
        for (size_t i = 0; i < file->unit_count; i++) {
            if (file->units[i].target != target || !file->units[i].path)
                continue;
            if (!written++)
                write_target(out, &file->targets[target]);
            write_unit(out, &file->units[i]);
        }
    }
    buf_puts(out, "\nend\n");
}
