#include "tuner/report/times.h"

#include "tuner/binary/demangle.h"
#include "tuner/report/page.h"

enum { MOST_FUNCTIONS = 40 };

static double percent(double ratio)
{
    return 100 * (ratio - 1);
}

void times_summarise(struct err *line, const struct speed *speed)
{
    const struct ratio time = speed->result->time;
    const char *timer = speed->runs.timer == BY_COUNT    ? "in instructions under QEMU"
                        : speed->runs.timer == BY_FIGURE ? "by --run's own figure"
                                                         : "by the clock";
    const double least = ratio_at(time, -INTERVAL_ERRORS), most = ratio_at(time, INTERVAL_ERRORS);
    struct err interval = {""};
    if (speed->result == speed->builds.items[0] && speed->aims.is_for_speed &&
        speed->builds.tuner->budget.trials)
        err_set(line, "no sure gain in speed, so %s stays as it was built",
                speed->builds.tuner->workload->target->name);
    if (speed->result == speed->builds.items[0])
        return;
    const bool is_faster = speed->aims.is_for_speed && most < 1;
    if (!speed->runs.is_exact && is_faster)
        err_set(&interval, " (%.3f to %.3f, from %zu rounds)", 1 / most, 1 / least, time.rounds);
    else if (!speed->runs.is_exact)
        err_set(&interval, " (%+.1f%% to %+.1f%%, from %zu rounds)", percent(least), percent(most),
                time.rounds);
    if (!is_faster)
        err_set(line, "%s; time %+.1f%% %s%s", line->text, percent(time.value), timer,
                interval.text);
    else
        err_set(line, "%s: %.3f times as fast %s%s, and from %lld to %lld bytes",
                speed->builds.tuner->workload->target->name, 1 / time.value, timer, interval.text,
                (long long)speed->builds.tuner->tally.plain.code,
                (long long)speed->builds.tuner->tally.best.code);
}

static void plot_builds(struct buf *page, const struct speed *speed)
{
    const struct builds *builds = &speed->builds;
    struct point *dots = mem_alloc(builds->count * sizeof *dots);
    const char **labels = mem_alloc(builds->count * sizeof *labels);
    size_t count = 0;
    for (size_t i = 0; i < builds->count; i++) {
        const struct build *build = builds->items[i];
        if (!build->time.rounds)
            continue;
        labels[count] = !i ? "given" : build == speed->result ? "tuned" : build->level;
        dots[count++] =
            (struct point){percent((double)build->size / (double)builds->items[0]->size),
                           percent(build->time.value)};
    }
    buf_puts(page,
             "<h2>Size against time</h2>\n<p>A point that is named after a level has it wherever "
             "a level may change, and has not passed the guards. Grey points are other builds "
             "that the search kept.</p>\n");
    plot_svg(page,
             &(struct plot){"% change in size", "% change in time", NULL, 0, dots, count, labels});
    free(dots);
    free(labels);
}

/* Its own rules, and those of its unit. */
static void put_rules(struct buf *page, const struct speed *speed, const struct place *place)
{
    const struct tally *tally = &speed->builds.tuner->tally;
    struct strv rules = {0};
    for (size_t i = 0; i < tally->search->module_count; i++) {
        for (uint32_t k = 0; tally->bests[i] && k < tally->bests[i]->step_count; k++) {
            const struct step *step = &tally->bests[i]->steps[k];
            uint64_t key = step->kind->is_for_speed && step->advice ? places_key(i, step) : 0;
            if (!key || (key != place->key && key != place->unit && key != speed->places.link))
                continue;
            char *rule = mem_format("%s: %s", step->subject,
                                    step->kind->choice_name(step->subject, (size_t)step->advice));
            if (!strv_contains(&rules, rule))
                strv_add(&rules, rule);
            free(rule);
        }
    }
    for (size_t i = 0; i < rules.count; i++)
        buf_printf(page, "%s%s", i ? ", " : "", rules.items[i]);
    buf_puts(page, rules.count ? "" : "kept as given");
    strv_free(&rules);
}

static int by_share(const void *a, const void *b)
{
    const struct place *one = a, *other = b;
    return (one->share < other->share) - (one->share > other->share);
}

void times_show(struct buf *page, const struct speed *speed)
{
    const double least_share = 0.001;
    const struct ranking *functions = &speed->places.functions;
    plot_builds(page, speed);
    if (speed->runs.counts.all == 0 || !functions->count)
        return;
    struct place *hottest = mem_copy(functions->items, functions->count * sizeof *hottest);
    qsort(hottest, functions->count, sizeof *hottest, by_share);
    buf_puts(page, "<h2>Where the time goes, and what was kept fast</h2>\n"
                   "<table><tr><th>instructions<th>advice<th>name\n");
    for (uint32_t i = 0;
         i < functions->count && i < MOST_FUNCTIONS && hottest[i].share >= least_share; i++) {
        char *name = demangle(hottest[i].name);
        buf_printf(page, "<tr><td>%.1f%%<td>", 100 * hottest[i].share);
        put_rules(page, speed, &hottest[i]);
        buf_puts(page, "<td>");
        page_text(page, name);
        buf_puts(page, "\n");
        free(name);
    }
    buf_puts(page, "</table>\n");
    free(hottest);
}
