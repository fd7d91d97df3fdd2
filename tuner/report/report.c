#include "tuner/report/report.h"

#include "base/hash.h"
#include "base/text.h"
#include "tuner/report/page.h"
#include "tuner/report/times.h"

#include <inttypes.h>

enum { MOST_FUNCTIONS = 40 };

struct rows {
    struct row *items;
    size_t count;
    struct map numbers; /* from a name to its row, plus 1 */
};

static struct row *row_named(struct rows *rows, const char *name)
{
    uint64_t *number = map_at(&rows->numbers, hash_text(0, name));
    if (!*number) {
        MEM_PUSH(rows->items, rows->count) = (struct row){intern(name)};
        *number = rows->count;
    }
    return &rows->items[*number - 1];
}

static void rows_free(struct rows *rows)
{
    free(rows->items);
    map_free(&rows->numbers);
}

static void summarise(struct err *line, const struct tally *tally)
{
    const struct workload *workload = tally->workload;
    const struct row code = {NULL, tally->plain.code, tally->best.code},
                     all = {NULL, weight_total(tally->plain), weight_total(tally->best)};
    const uint64_t trials = tally->budget->trials;
    const bool is_corpus = !workload_has_target(workload);
    const char *unit = !is_corpus && workload->target->measure == MEASURE_IMAGE ? "bytes of image"
                                                                                : "loaded bytes";
    struct err kept = {"this corpus keeps the compiler's defaults"};
    if (!is_corpus)
        err_set(&kept, "%s keeps its %" PRId64 " %s", workload->target->name, all.before, unit);
    if (all.after == all.before && tally->budget->is_too_short && !trials)
        err_set(line, "there was no time to search, so %s", kept.text);
    else if (all.after == all.before)
        err_set(line, "no gain in %" PRIu64 " trial%s, so %s", trials, text_plural(trials),
                kept.text);
    else if (is_corpus)
        err_set(line,
                "%s: code from %" PRId64 " to %" PRId64
                " bytes (%+.1f%%); with read-only data from %" PRId64 " to %" PRId64 " (%+.1f%%)",
                workload_links_modules(workload) ? "after your link" : "after linking", code.before,
                code.after, row_percent(&code), all.before, all.after, row_percent(&all));
    else
        err_set(line, "%s: from %" PRId64 " to %" PRId64 " %s (%+.1f%%), in %" PRIu64 " trial%s",
                workload->target->name, all.before, all.after, unit, row_percent(&all), trials,
                text_plural(trials));
}

static uint64_t count_rules(const struct tally *tally)
{
    uint64_t count = 0;
    for (size_t i = 0; i < tally->search->module_count; i++)
        count += tally->bests[i] ? tally->bests[i]->rules.count : 0;
    return count;
}

/* Each starts where the last ended. */
static struct rows lever_rows(const struct tally *tally)
{
    struct rows rows = {0};
    int64_t size = tally->plain.code;
    if (workload_has_target(tally->workload) && tally->workload->target->has_fixed_rules)
        *row_named(&rows, "") = (struct row){"other targets' advice", size, tally->untuned.code};
    size = rows.count ? tally->untuned.code : size;
    for (const struct saving *one = tally->savings; one < tally->savings + tally->saving_count;
         one++) {
        *row_named(&rows, one->lever) =
            (struct row){one->lever, size, size - one->bytes, one->rules};
        size -= one->bytes;
    }
    if (size != tally->best.code)
        *row_named(&rows, "?") =
            (struct row){tally->saving_count ? "not put down to a lever" : "all levers", size,
                         tally->best.code, tally->saving_count ? 0 : count_rules(tally)};
    return rows;
}

struct census {
    struct rows *rows;
    bool is_tuned;
    struct map places;
};

static void add_function(void *owner, const struct target_function *function)
{
    struct census *census = owner;
    char *name = lasting_name(function->name);
    struct row *row = row_named(census->rows, name);
    /* Of functions at one place, the first has the bytes. */
    if (!(*map_at(&census->places, function->place))++)
        *(census->is_tuned ? &row->after : &row->before) += function->size;
    free(name);
}

/* Without a link, a function that several modules share is counted once. */
static void add_objects(struct census *census, struct snapshot *const *snapshots, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        for (uint32_t f = 0; snapshots[i] && f < snapshots[i]->function_count; f++) {
            const struct function *one = &snapshots[i]->functions[f];
            if (one->is_emitted)
                add_function(census, &(struct target_function){one->name,
                                                               one->hash + (one->group ? 0 : i + 1),
                                                               one->weight.code});
        }
    }
}

static struct rows function_rows(const struct tally *tally)
{
    struct rows rows = {0};
    bool ok = true;
    for (int side = 0; ok && side < 2; side++) {
        struct census census = {&rows, side};
        struct snapshot *const *snapshots = side ? tally->bests : tally->plains;
        struct buf linked = {0};
        if (!workload_has_target(tally->workload))
            add_objects(&census, snapshots, tally->search->module_count);
        else if ((ok = tally_link(tally, snapshots, &linked, &(struct err){""})))
            target_each_function(&linked, add_function, &census);
        map_free(&census.places);
        buf_free(&linked);
    }
    rows.count = ok ? rows.count : 0;
    return rows;
}

static void print_levers(struct buf *out, const struct tally *tally, const struct rows *savings)
{
    const struct row all = {NULL, tally->plain.code, tally->best.code};
    buf_printf(out, "%9s %7s %7s\n%9" PRId64 " %7s %7s  plain\n", "BYTES", "CHANGE", "RULES",
               all.before, "", "");
    for (const struct row *row = savings->items; row < savings->items + savings->count; row++)
        buf_printf(out, "%+9" PRId64 " %+6.1f%% %7" PRIu64 "  %s\n", row->after - row->before,
                   100.0 * (double)(row->after - row->before) / (double)all.before, row->rules,
                   row->name);
    buf_printf(out, "%9" PRId64 " %+6.1f%% %7s  tuned\n", all.after, row_percent(&all), "");
}

static void put_stack(struct buf *table, struct buf *page, const struct tally *tally)
{
    struct faults faults = {0};
    if (workload_has_target(tally->workload) && !*tally->guarding->lack.text &&
        tally_check(tally, tally->bests, &faults, &(struct err){""})) {
        const struct row row = {"the deepest chain of frames, with no call repeated",
                                faults.depths[0], faults.depths[1]};
        buf_printf(table, "\nstack: from %" PRId64 " to %" PRId64 " bytes, in %s\n", row.before,
                   row.after, row.name);
        page_table(page, "The stack", &row, 1, false);
    }
    faults_free(&faults);
}

static void put_regions(struct buf *table, struct buf *page, const struct tally *tally)
{
    const struct memory *memory =
        workload_has_target(tally->workload) ? tally->workload->target->memory : NULL;
    struct buf linked = {0};
    if (memory && memory->count && tally_link(tally, tally->bests, &linked, &(struct err){""})) {
        buf_printf(table, "\n%9s %9s %9s %9s  REGION\n", "PLAIN", "TUNED", "LIMIT", "FREE");
        buf_puts(page, "<h2>The regions of memory</h2>\n"
                       "<table><tr><th>plain<th>tuned<th>limit<th>free<th>name\n");
        for (const struct region *one = memory->regions; one < memory->regions + memory->count;
             one++) {
            const int64_t used = region_used(one, &linked),
                          figures[] = {one->plain, used, one->length, one->length - used};
            buf_puts(page, "<tr>");
            for (size_t i = 0; i < COUNT(figures); i++) {
                buf_printf(table, "%9" PRId64 " ", figures[i]);
                buf_printf(page, "<td>%" PRId64, figures[i]);
            }
            buf_puts(table, " ");
            text_escape(table, one->name);
            buf_puts(table, one->is_goal ? " (the goal)\n" : "\n");
            buf_puts(page, "<td>");
            page_text(page, one->name);
        }
        buf_puts(page, "</table>\n");
    }
    buf_free(&linked);
}

static void put_hints(struct report *report, int64_t plain)
{
    const char *const title = "Flags that are yours to add, which no guard has checked";
    struct row rows[MOST_HINTS];
    const struct hints *hints = &report->hints;
    if (!hints->count)
        return;
    buf_printf(&report->table, "\n%s:\n", title);
    for (size_t i = 0; i < hints->count; i++) {
        rows[i] = (struct row){hints->items[i].flags + 1, plain, plain - hints->items[i].saving};
        buf_printf(&report->table, "%+9" PRId64 " %+6.1f%%  %s\n", -hints->items[i].saving,
                   row_percent(&rows[i]), rows[i].name);
    }
    page_table(&report->page, title, rows, hints->count, false);
}

/* Its last two rows make it add up to the whole. */
static void put_functions(struct buf *page, const struct tally *tally, struct rows *functions)
{
    struct row rows[MOST_FUNCTIONS + 2],
        rest = {"all other code, constants and tables", tally->plain.code, tally->best.code};
    size_t count = 0;
    rows_sort(functions->items, functions->count);
    for (; count < MOST_FUNCTIONS && count < functions->count &&
           functions->items[count].before != functions->items[count].after;
         count++) {
        rows[count] = functions->items[count];
        rest.before -= rows[count].before;
        rest.after -= rows[count].after;
    }
    rows[count++] = rest;
    rows[count++] = (struct row){"the whole target", tally->plain.code, tally->best.code};
    page_table(page, "The functions that changed most", rows, count, true);
}

void report_make(struct report *report, const struct tally *tally, const struct speed *speed)
{
    struct rows savings = lever_rows(tally), functions = function_rows(tally);
    summarise(&report->summary, tally);
    if (speed)
        times_summarise(&report->summary, speed);
    print_levers(&report->table, tally, &savings);
    page_begin(&report->page, tally, report->summary.text);
    if (speed)
        times_show(&report->page, speed);
    if (!speed || !speed->aims.is_for_speed)
        plot_svg(&report->page,
                 &(struct plot){"seconds", "% saved", tally->curve, tally->curve_count});
    page_table(&report->page, "The size, as each lever's rules are added", savings.items,
               savings.count, false);
    put_functions(&report->page, tally, &functions);
    put_regions(&report->table, &report->page, tally);
    put_stack(&report->table, &report->page, tally);
    put_hints(report, tally->plain.code);
    rows_free(&savings);
    rows_free(&functions);
}
