#include "tuner/report/corpus_report.h"

#include "base/text.h"
#include "tuner/report/page.h"

#include <inttypes.h>

enum { MOST_FUNCTIONS = 40 };

/* A shared function is counted where the link takes it from. */
static bool is_kept(const struct linkage *linkage, uint64_t group, size_t module)
{
    const struct copy *other = group ? linkage_other_copy(linkage, group, module) : NULL;
    return !other || other->module > module;
}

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

void report_summary(struct err *line, const struct tally *tally)
{
    const struct row code = {NULL, tally->plain.code, tally->best.code};
    const struct row all = {NULL, weight_total(tally->plain), weight_total(tally->best)};
    if (all.after == all.before && tally->budget->is_too_short && !tally->budget->trials)
        err_set(line, "there was no time to search, so this corpus keeps the compiler's defaults");
    else if (all.after == all.before)
        err_set(line,
                "no gain in %" PRIu64 " trial%s, so this corpus keeps the compiler's defaults",
                tally->budget->trials, text_plural(tally->budget->trials));
    else
        err_set(line,
                "%s: code from %" PRId64 " to %" PRId64
                " bytes (%+.1f%%); with read-only data from %" PRId64 " to %" PRId64 " (%+.1f%%)",
                tally->workload->link ? "after your link" : "after linking", code.before,
                code.after, row_percent(&code), all.before, all.after, row_percent(&all));
}

void report_table(struct buf *out, const struct tally *tally)
{
    size_t count;
    struct row *rows = module_rows(tally, &count);
    buf_printf(out, "%9s %9s %7s %7s  %s\n", "PLAIN", "TUNED", "CHANGE", "TRIALS",
               "CODE OF MODULE");
    for (const struct row *row = rows; row < rows + count; row++) {
        buf_printf(out, "%9" PRId64 " %9" PRId64 " %+6.1f%% %7" PRIu64 "  ", row->before,
                   row->after, row_percent(row), row->trials);
        text_escape(out, row->name);
        buf_puts(out, "\n");
    }
    free(rows);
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
    rows_sort(rows, *count);
    while (*count && rows[*count - 1].before == rows[*count - 1].after)
        --*count;
    return rows;
}

void report_page(struct buf *out, const struct tally *tally)
{
    struct err summary;
    report_summary(&summary, tally);
    size_t count;
    page_begin(out, tally, summary.text, "% of linked code saved");
    struct row *rows = module_rows(tally, &count);
    page_table(out, "Bytes of code in each module", rows, count, false);
    free(rows);
    rows = function_rows(tally, &count);
    page_table(out, "The functions that changed most", rows,
               count < MOST_FUNCTIONS ? count : MOST_FUNCTIONS, true);
    free(rows);
}
