#include "clients/cli/tune/report.h"

#include "base/text.h"
#include "clients/cli/tune/demangle.h"

#include <inttypes.h>

enum { MOST_FUNCTIONS = 40 };

/* A shared function is counted where the link takes it from. */
static bool is_kept(const struct linkage *linkage, uint64_t group, size_t module)
{
    const struct copy *other = group ? linkage_other_copy(linkage, group, module) : NULL;
    return !other || other->module > module;
}

struct row {
    const char *name;
    int64_t before, after;
    uint64_t trials;
};

/* A row for each module, one for what a real link adds or drops, and then the total. */
static struct row *module_rows(const struct tally *tally, size_t *count)
{
    const struct workload *workload = tally->workload;
    struct row *rows = mem_alloc((workload->module_count + 2) * sizeof *rows);
    struct weight sums[2];
    struct linkage linkages[] = {tally_linkage(tally, tally->plains, &sums[0]),
                                 tally_linkage(tally, tally->bests, &sums[1])};
    *count = 0;
    for (size_t i = 0; i < workload->module_count; i++) {
        int64_t code[2];
        for (size_t side = 0; tally->plains[i] && side < 2; side++) {
            const struct object *object = &(side ? tally->bests : tally->plains)[i]->object;
            code[side] = object->own.code;
            for (size_t g = 0; g < object->group_count; g++)
                code[side] += is_kept(&linkages[side], object->groups[g].name, i)
                                  ? object->groups[g].weight.code
                                  : 0;
        }
        if (tally->plains[i])
            rows[(*count)++] = (struct row){workload->modules[i].name, code[0], code[1],
                                            tally->search->modules[i].trials};
    }
    if (workload->link)
        rows[(*count)++] =
            (struct row){"what the link adds or drops", tally->plain.code - sums[0].code,
                         tally->best.code - sums[1].code};
    rows[(*count)++] =
        (struct row){"all, linked", tally->plain.code, tally->best.code, tally->budget->trials};
    linkage_free(&linkages[0]);
    linkage_free(&linkages[1]);
    return rows;
}

static double percent(const struct row *row)
{
    return row->before ? 100.0 * (double)(row->after - row->before) / (double)row->before : 0;
}

void report_summary(struct err *line, const struct tally *tally)
{
    const struct row code = {NULL, tally->plain.code, tally->best.code};
    const struct row all = {NULL, weight_total(tally->plain), weight_total(tally->best)};
    if (all.after == all.before)
        err_set(line, "no gain in %" PRIu64 " trials, so this corpus keeps the compiler's defaults",
                tally->budget->trials);
    else
        err_set(line,
                "%s: code from %" PRId64 " to %" PRId64
                " bytes (%+.1f%%); with read-only data from %" PRId64 " to %" PRId64 " (%+.1f%%)",
                tally->workload->link ? "after your link" : "after linking", code.before,
                code.after, percent(&code), all.before, all.after, percent(&all));
}

void report_table(struct buf *out, const struct tally *tally)
{
    size_t count;
    struct row *rows = module_rows(tally, &count);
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

static struct row *function_rows(const struct tally *tally, size_t *count)
{
    struct row *rows = mem_alloc(0);
    struct map numbers = {0};
    *count = 0;
    for (size_t side = 0; side < 2; side++) {
        struct snapshot *const *snapshots = side ? tally->bests : tally->plains;
        struct linkage linkage = tally_linkage(tally, snapshots, &(struct weight){0});
        for (size_t i = 0; i < tally->workload->module_count; i++) {
            const struct snapshot *snapshot = snapshots[i];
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

void report_page(struct buf *out, const struct tally *tally)
{
    struct err summary;
    report_summary(&summary, tally);
    size_t count;
    buf_puts(
        out,
        "<!doctype html>\n<html lang=en><meta charset=utf-8><title>ccgym tune</title>\n"
        "<style>body{font:15px/1.4 sans-serif;max-width:60em;margin:2em auto;padding:0 1em}"
        "svg{max-width:44em}table{border-collapse:collapse}"
        "td,th{padding:.2em .7em;text-align:right;vertical-align:top;border-bottom:1px solid #ddd}"
        "tr>:last-child{text-align:left;overflow-wrap:anywhere}td{font:13px monospace}</style>\n"
        "<h1>ccgym tune</h1>\n<p>");
    put_html(out, summary.text);
    buf_puts(out, "<br>");
    put_html(out, tally->workload->compiler);
    buf_puts(out, "</p>\n");
    plot_svg(out,
             &(struct plot){"seconds", "% of linked code saved", tally->curve, tally->curve_count});
    struct row *rows = module_rows(tally, &count);
    put_table(out, "Bytes of code in each module", rows, count, false);
    free(rows);
    rows = function_rows(tally, &count);
    put_table(out, "The functions that changed most", rows,
              count < MOST_FUNCTIONS ? count : MOST_FUNCTIONS, true);
    free(rows);
}
