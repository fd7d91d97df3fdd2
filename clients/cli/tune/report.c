#include "clients/cli/tune/report.h"

#include "base/text.h"
#include "clients/cli/tune/demangle.h"
#include "clients/cli/tune/tally.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NOTE = 100, MOST_FUNCTIONS = 40 };

struct rule_line {
    const char *callee;
    uint64_t key;
    bool inlines;
};

static int by_callee(const void *a, const void *b)
{
    const struct rule_line *one = a, *other = b;
    int order = strcmp(one->callee, other->callee);
    return order ? order : (one->key > other->key) - (one->key < other->key);
}

static void write_rules(struct buf *out, const struct map *rules, const struct snapshot *snapshot)
{
    struct rule_line *lines = mem_alloc(rules->count * sizeof *lines), *next = lines;
    struct map callees = {0};
    for (size_t i = snapshot ? snapshot->call_count : 0; i-- > 0;)
        if (snapshot->calls[i].level >= 0)
            *map_at(&callees, snapshot->calls[i].keys[snapshot->calls[i].level]) =
                snapshot->calls[i].callee;
    for (size_t i = 0; i < rules->capacity; i++)
        if (rules->slots[i].key)
            *next++ = (struct rule_line){
                snapshot ? snapshot->functions[map_get(&callees, rules->slots[i].key)].name : "",
                rules->slots[i].key, rules->slots[i].value};
    qsort(lines, rules->count, sizeof *lines, by_callee);
    for (size_t i = 0; i < rules->count; i++) {
        char *name = demangle(lines[i].callee);
        name[strnlen(name, LONGEST_NOTE)] = '\0';
        advice_write_rule(out, lines[i].key, lines[i].inlines, name);
        free(name);
    }
    map_free(&callees);
    free(lines);
}

void report_advice(struct buf *out, const struct search *search, const struct advice_file *earlier,
                   const char *const *settings)
{
    struct map replaced = {0};
    advice_write_head(out, search->corpus->compiler.version);
    for (; settings[0] && settings[1]; settings += 2)
        advice_write_setting(out, settings[0], settings[1]);
    for (size_t i = 0; i < search->corpus->modules.count; i++) {
        const struct module *module = &search->modules[i];
        if (module->earlier)
            map_at(&replaced, (uint64_t)(module->earlier - earlier->modules) + 1);
        if (!module->best || !module->best->call_count || module->leader)
            continue;
        advice_write_module(
            out,
            &(struct advice_module){module->source, module->best->mark, module->best->call_count},
            search->corpus->modules.items[i]);
        write_rules(out, &module->best->rules, module->best);
    }
    for (size_t i = 0; i < earlier->count; i++) {
        if (map_find(&replaced, i + 1))
            continue;
        advice_write_module(out, &earlier->modules[i], "kept from another corpus");
        write_rules(out, &earlier->modules[i].rules, NULL);
    }
    advice_write_end(out);
    map_free(&replaced);
}

/* A shared function is counted where the link takes it from. */
static bool is_kept(const struct linkage *linkage, uint64_t group, size_t module)
{
    const struct holder *other = group ? linkage_other_holder(linkage, group, module) : NULL;
    return !other || other->module > module;
}

struct row {
    const char *name;
    int64_t before, after;
    uint64_t trials;
};

/* A row for each module, and then the total. */
static struct row *module_rows(const struct search *search, size_t *count)
{
    struct row *rows = mem_alloc((search->corpus->modules.count + 1) * sizeof *rows);
    struct linkage linkages[] = {tally_linkage(search, SIDE_PLAIN, NULL),
                                 tally_linkage(search, SIDE_BEST, NULL)};
    *count = 0;
    for (size_t i = 0; i < search->corpus->modules.count; i++) {
        const struct module *module = &search->modules[i];
        int64_t code[2];
        for (size_t side = 0; module->plain && side < 2; side++) {
            const struct object *object = side ? &module->best->object : &module->plain->object;
            code[side] = object->own.code;
            for (size_t g = 0; g < object->group_count; g++)
                code[side] += is_kept(&linkages[side], object->groups[g].name, i)
                                  ? object->groups[g].weight.code
                                  : 0;
        }
        if (module->plain)
            rows[(*count)++] =
                (struct row){search->corpus->modules.items[i], code[0], code[1], module->trials};
    }
    rows[(*count)++] =
        (struct row){"all, linked", search->plain.code, search->best.code, search->trials.finished};
    linkage_free(&linkages[0]);
    linkage_free(&linkages[1]);
    return rows;
}

static double percent(const struct row *row)
{
    return row->before ? 100.0 * (double)(row->after - row->before) / (double)row->before : 0;
}

void report_table(struct buf *out, const struct search *search)
{
    size_t count;
    struct row *rows = module_rows(search, &count);
    buf_printf(out, "%9s %9s %7s %7s  %s\n", "PLAIN", "TUNED", "CHANGE", "TRIALS",
               "CODE OF MODULE");
    for (const struct row *row = rows; row < rows + count; row++) {
        buf_printf(out, "%9" PRId64 " %9" PRId64 " %+6.1f%% %7" PRIu64 "  ", row->before,
                   row->after, percent(row), row->trials);
        text_escape(out, row->name);
        buf_puts(out, "\n");
    }
    free(rows);
}

static int by_change(const void *a, const void *b)
{
    const struct row *one = a, *other = b;
    int64_t ours = llabs(one->after - one->before), theirs = llabs(other->after - other->before);
    return ours != theirs ? (ours < theirs) - (ours > theirs) : strcmp(one->name, other->name);
}

static struct row *function_rows(const struct search *search, size_t *count)
{
    struct row *rows = mem_alloc(0);
    struct map numbers = {0};
    *count = 0;
    for (size_t side = 0; side < 2; side++) {
        struct linkage linkage = tally_linkage(search, side ? SIDE_BEST : SIDE_PLAIN, NULL);
        for (size_t i = 0; i < search->corpus->modules.count; i++) {
            const struct snapshot *snapshot =
                side ? search->modules[i].best : search->modules[i].plain;
            for (size_t f = 0; snapshot && f < snapshot->function_count; f++) {
                const struct function *function = &snapshot->functions[f];
                if (!function->is_emitted || !is_kept(&linkage, function->group, i))
                    continue;
                uint64_t *number = map_at(&numbers, function->hash + (function->group ? 0 : i + 1));
                if (!*number) {
                    rows = mem_grow(rows, *count, sizeof *rows);
                    rows[*count] = (struct row){function->name};
                    *number = ++*count;
                }
                *(side ? &rows[*number - 1].after : &rows[*number - 1].before) =
                    function->weight.code;
            }
        }
        linkage_free(&linkage);
    }
    map_free(&numbers);
    qsort(rows, *count, sizeof *rows, by_change);
    return rows;
}

static void put_html(struct buf *out, const char *text)
{
    char *escaped = text_escaped(text);
    for (const char *at = escaped; *at; at++)
        buf_printf(out, strchr("<>&\"'", *at) ? "&#%d;" : "%c", *at);
    free(escaped);
}

static void put_table(struct buf *out, const char *title, const struct row *rows, size_t count,
                      bool demangles)
{
    buf_printf(out, "<h2>%s</h2>\n<table><tr><th>plain<th>tuned<th>change<th>name\n", title);
    for (const struct row *row = rows;
         row < rows + count && (!demangles || row->before != row->after); row++) {
        char *name = demangles ? demangle(row->name) : mem_string(row->name);
        buf_printf(out, "<tr><td>%" PRId64 "<td>%" PRId64 "<td>%+" PRId64 "<td>", row->before,
                   row->after, row->after - row->before);
        put_html(out, name);
        buf_puts(out, "\n");
        free(name);
    }
    buf_puts(out, "</table>\n");
}

void report_page(struct buf *out, const struct search *search, const char *summary)
{
    size_t count;
    buf_puts(
        out,
        "<!doctype html>\n<html lang=en><meta charset=utf-8><title>ccgym tune</title>\n"
        "<style>body{font:15px/1.4 sans-serif;max-width:60em;margin:2em auto;padding:0 1em}"
        "svg{max-width:44em}table{border-collapse:collapse}"
        "td,th{padding:.2em .7em;text-align:right;vertical-align:top;border-bottom:1px solid #ddd}"
        "tr>:last-child{text-align:left;overflow-wrap:anywhere}td{font:13px monospace}</style>\n"
        "<h1>ccgym tune</h1>\n<p>");
    put_html(out, summary);
    buf_puts(out, "<br>");
    put_html(out, search->corpus->compiler.version);
    buf_puts(out, "</p>\n");
    plot_svg(out, &(struct plot){"seconds", "% of linked code saved", search->curve,
                                 search->curve_count});
    struct row *rows = module_rows(search, &count);
    put_table(out, "Bytes of code in each module", rows, count, false);
    free(rows);
    rows = function_rows(search, &count);
    put_table(out, "The functions that changed most", rows,
              count < MOST_FUNCTIONS ? count : MOST_FUNCTIONS, true);
    free(rows);
}
