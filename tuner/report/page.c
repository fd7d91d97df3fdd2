#include "tuner/report/page.h"

#include "base/text.h"
#include "tuner/binary/demangle.h"

#include <inttypes.h>

double row_percent(const struct row *row)
{
    return row->before ? 100.0 * (double)(row->after - row->before) / (double)row->before : 0;
}

static int by_change(const void *a, const void *b)
{
    const struct row *one = a, *other = b;
    int64_t ours = llabs(one->after - one->before), theirs = llabs(other->after - other->before);
    return ours != theirs ? (ours < theirs) - (ours > theirs) : strcmp(one->name, other->name);
}

void rows_sort(struct row *rows, size_t count)
{
    if (count)
        qsort(rows, count, sizeof *rows, by_change);
}

void page_text(struct buf *out, const char *text)
{
    char *escaped = text_escaped(text);
    for (const char *at = escaped; *at; at++)
        buf_printf(out, strchr("<>&\"'", *at) ? "&#%d;" : "%c", *at);
    free(escaped);
}

void page_table(struct buf *out, const char *title, const struct row *rows, size_t count,
                bool is_of_functions)
{
    buf_printf(out, "<h2>%s</h2>\n<table><tr><th>plain<th>tuned<th>change<th>name\n", title);
    for (const struct row *row = rows; count--; row++) {
        char *name = is_of_functions ? demangle(row->name) : mem_string(row->name);
        buf_printf(out, "<tr><td>%" PRId64 "<td>%" PRId64 "<td>%+" PRId64 "<td>", row->before,
                   row->after, row->after - row->before);
        page_text(out, name);
        buf_puts(out, "\n");
        free(name);
    }
    buf_puts(out, "</table>\n");
}

void page_begin(struct buf *out, const struct tally *tally, const char *summary)
{
    buf_puts(
        out,
        "<!doctype html>\n<html lang=en><meta charset=utf-8><title>ccgym tune</title>\n"
        "<style>body{font:15px/1.4 sans-serif;max-width:60em;margin:2em auto;padding:0 1em}"
        "svg{max-width:44em}table{border-collapse:collapse}"
        "td,th{padding:.2em .7em;text-align:right;vertical-align:top;border-bottom:1px solid #ddd}"
        "tr>:last-child{text-align:left;overflow-wrap:anywhere}td{font:13px monospace}</style>\n"
        "<h1>ccgym tune</h1>\n<p>");
    page_text(out, summary);
    buf_puts(out, "<br>");
    page_text(out, tally->workload->compiler->version);
    buf_puts(out, "</p>\n");
}
