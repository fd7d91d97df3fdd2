#include "tuner/speed/descent.h"

#include "driver/system/say.h"
#include "tuner/speed/settings.h"

/* For size there are two, as a profile may pay only once the levels have been chosen. */
enum { MOST_LINES = 2 };

/* Below this share of the time, a count is trusted without the clock. */
static const double least_hot_share = 0.02;
static const double least_timed_gain = 0.997;

struct line {
    struct changes changes;
    struct build *best;
    struct snapshot **snapshots; /* of that */
    struct map *rules;           /* of the change that is being tried */
};

double descent_race_seconds(const struct descent *descent)
{
    enum { RACES_PER_BUDGET = 50 };
    return budget_whole_ms(&descent->builds->tuner->budget) / 1000 / RACES_PER_BUDGET;
}

/* The rest of the bound is for the search that follows, and for inputs that it has not seen. */
static double limit_of(const struct descent *descent)
{
    const double used = descent->builds->runs->is_exact ? 0.8 : 0.5, for_cold_code = 1.002;
    return descent->aims.is_for_speed ? for_cold_code : 1 + used * (descent->aims.most_time - 1);
}

double descent_slack(const struct descent *descent, const struct build *build)
{
    return limit_of(descent) - builds_likely_time(build);
}

/* With `is_in_doubt`, the timer has to agree. Fails if it does not run as the plain build does. */
static bool judge_in_time(const struct descent *descent, struct build *build, bool is_in_doubt,
                          bool *fits, struct err *err)
{
    const double most_time = limit_of(descent), most_overruled = 0.1;
    *fits = false;
    if (!builds_estimate(descent->builds, build, err))
        return false;
    /* More instructions need not take longer, where the time goes in waiting for memory. */
    const bool is_over = build->estimate > most_time;
    if (is_over &&
        (descent->builds->runs->is_exact || build->estimate > most_time + most_overruled))
        return true;
    if ((is_over || is_in_doubt || build->estimate == 0) &&
        !builds_time(descent->builds, build, descent_race_seconds(descent), most_time, err))
        return false;
    *fits = builds_likely_time(build) <= most_time;
    return true;
}

/* Its count over that of the best, or 0 if there are none. */
static bool count_against(struct builds *builds, const struct build *best, struct build *build,
                          double *counted, struct err *err)
{
    bool ok = builds_estimate(builds, build, err);
    *counted = ok && best->estimate > 0 ? build->estimate / best->estimate : 0;
    return ok;
}

/* A quiet clock decides, and a noisy one leaves it to the count. */
static bool judge_faster(const struct descent *descent, const struct line *line,
                         struct build *build, bool *is_faster, struct err *err)
{
    const struct build *best = line->best;
    const double least_gain = descent->aims.is_for_speed ? 0.999 : 0.98,
                 hopeless =
                     setting_inlines(line->changes.current.setting) ? least_timed_gain : 1.03;
    struct builds *builds = descent->builds;
    struct ratio timed;
    double counted;
    *is_faster = false;
    if ((double)build->size > descent->aims.most_size * (double)builds->items[0]->size ||
        builds_are_same(build, best))
        return true;
    if (!count_against(builds, best, build, &counted, err))
        return false;
    if (builds->runs->is_exact || counted > hopeless ||
        (!descent->aims.is_for_speed && counted > 0)) {
        *is_faster = counted < least_gain;
        return true;
    }
    if (!race_run(builds->runs,
                  (struct race){&build->linked, &best->linked, descent_race_seconds(descent), 1},
                  &timed, err))
        return false;
    const double errors = counted < least_timed_gain ? 0 : 0.5;
    *is_faster = counted > 0 ? ratio_at(ratio_likely(counted, timed), errors) < least_timed_gain
                             : ratio_at(timed, INTERVAL_ERRORS) < 1;
    return true;
}

/* Repairs take many builds, so a change for speed has to show first that it has something to give.
 */
static bool is_worth_repair(const struct descent *descent, const struct line *line,
                            struct build *build)
{
    const double least_gain =
        setting_inlines(line->changes.current.setting) ? least_timed_gain : 0.99;
    const struct runs *runs = descent->builds->runs;
    double counted;
    return line->changes.current.setting->saving > 0 || line->changes.repairs ||
           runs->counts.all == 0 || runs_may_use_board(runs) ||
           !count_against(descent->builds, line->best, build, &counted, &(struct err){""}) ||
           counted < least_gain;
}

static bool judge(const struct descent *descent, const struct line *line, struct build *build)
{
    const struct change *change = &line->changes.current;
    const struct ranking *ranking = setting_ranking(change->setting, descent->places);
    struct err err;
    bool is_better = false;
    bool ok =
        change->setting->saving == 0
            ? judge_faster(descent, line, build, &is_better, &err)
            : build->size >= line->best->size ||
                  judge_in_time(descent, build,
                                ranking_share(ranking, change->from, change->to) > least_hot_share,
                                &is_better, &err);
    if (!ok && !pool_is_interrupted(&descent->builds->tuner->pool))
        say("warning: --run fails under %s %s, which is left out (look for undefined behaviour): "
            "%s",
            change->setting->subject, change->setting->choice, err.text);
    return ok && is_better;
}

static bool trim(const struct descent *descent, struct line *line, const struct build *build,
                 struct snapshot *const *snapshots)
{
    const size_t count = line->changes.module_count;
    if (line->changes.current.setting->saving == 0 || build->counts.all == 0 ||
        builds_likely_time(build) <= limit_of(descent))
        return false;
    struct outturn before = {places_of(line->snapshots, count, &line->best->counts),
                             line->best->estimate};
    struct outturn after = {places_of(snapshots, count, &build->counts), build->estimate};
    bool tries_again = changes_trim(&line->changes, line->snapshots, &before, &after,
                                    builds_likely_time(build) - limit_of(descent));
    places_free(&before.places);
    places_free(&after.places);
    return tries_again;
}

/* Takes over the snapshots. */
static void take(const struct descent *descent, struct line *line, struct snapshot **snapshots)
{
    struct builds *builds = descent->builds;
    struct build *build = snapshots ? builds_link(builds, snapshots, &(struct err){""}) : NULL;
    struct objection objection = {0};
    bool is_safe = build && builds_guard(builds, build, snapshots, &objection);
    bool is_kept = is_safe && judge(descent, line, build);
    double excess = is_safe && !is_kept ? builds_likely_time(build) - line->best->estimate : 0;
    bool tries_again =
        is_safe ? !is_kept && trim(descent, line, build, snapshots)
                : objection.blamed.count && is_worth_repair(descent, line, build) &&
                      changes_repair(&line->changes, line->snapshots, snapshots, &objection);
    if (is_kept) {
        builds_keep(builds, line->best = build);
        builds_release(builds, line->snapshots);
        line->snapshots = snapshots;
    } else {
        builds_drop(builds, build);
        builds_release(builds, snapshots);
    }
    /* Without its profile, this line would only repeat the other. */
    if (!tries_again && !is_kept && !descent->aims.is_for_speed &&
        line->changes.current.setting == descent->profile)
        changes_free(&line->changes);
    else if (!tries_again)
        changes_end(&line->changes, is_kept, descent_slack(descent, line->best), excess);
    objection_free(&objection);
}

/* For the places that are hotter than the coldest `from` of the time, up to the share `to`. */
static void plan(struct changes *changes, const struct setting *setting, double from, double to)
{
    const struct ranking *ranking = setting_ranking(setting, changes->places);
    changes_add(changes, setting, from < 0 ? 0 : ranking_cut(ranking, 0, from),
                to >= 1 ? ranking->count : ranking_cut(ranking, 0, to));
}

static const double cold = 0.003, never_run = -1;

static void plan_for_speed(const struct descent *descent, const struct setting *inlinings,
                           struct changes *changes)
{
    for (const struct setting *one = smaller_settings;
         isfinite(descent->aims.most_size) && one->kind; one++)
        plan(changes, one, never_run, 0);
    if (descent->profile)
        plan(changes, descent->profile, cold, 1);
    for (const struct setting *one = faster_levels; one->kind; one++)
        plan(changes, one, cold, 1);
    for (const struct setting *one = inlinings; one->kind; one++)
        plan(changes, one, cold, 1);
    for (const struct setting *one = faster_settings; one->kind; one++)
        plan(changes, one, cold, 1);
}

/* The smallest level saves little more than the milder one, and takes much more time. On a real
 * processor it takes more than a count shows, so there the hottest code never gets it. */
static void plan_for_size(const struct descent *descent, struct changes *changes, bool uses_profile)
{
    const double warm = descent->builds->runs->is_exact ? 1 : 0.15;
    if (uses_profile)
        plan(changes, descent->profile, cold, 1);
    for (const struct setting *one = smaller_settings; one->kind; one++) {
        plan(changes, one, never_run, one->milder ? cold : 1);
        if (!one->milder)
            continue;
        plan(changes, one->milder, cold, 1);
        plan(changes, one, cold, warm);
    }
}

/* Returns false if no line has anything left to try. */
static bool run_round(const struct descent *descent, struct line *lines, size_t line_count)
{
    struct attempt attempts[MOST_LINES];
    struct line *owners[MOST_LINES];
    size_t count = 0;
    for (struct line *line = lines; line < lines + line_count; line++) {
        if (!changes_next(&line->changes, line->snapshots, line->rules))
            continue;
        owners[count] = line;
        attempts[count++] = (struct attempt){line->rules, line->snapshots};
    }
    builds_compile(descent->builds, attempts, count, &(struct err){""});
    for (size_t i = 0; i < count; i++)
        take(descent, owners[i], attempts[i].snapshots);
    return count;
}

struct build *descent_run(const struct descent *descent, struct build *start,
                          struct snapshot *const *snapshots)
{
    struct builds *builds = descent->builds;
    struct tuner *tuner = builds->tuner;
    const size_t count = descent->profile && !descent->aims.is_for_speed ? MOST_LINES : 1;
    struct setting *inlinings = inlining_settings(descent->places);
    struct line lines[MOST_LINES];
    for (size_t i = 0; i < count; i++) {
        lines[i] = (struct line){{descent->places, tuner->workload->module_count},
                                 start,
                                 builds_hold(builds, snapshots),
                                 builds_new_rules(builds)};
        if (descent->aims.is_for_speed)
            plan_for_speed(descent, inlinings, &lines[i].changes);
        else
            plan_for_size(descent, &lines[i].changes, i > 0);
    }
    uint64_t started_ms = clock_millis(), rounds = 0, next_progress_ms = 0;
    for (uint64_t now = started_ms;
         now + (rounds ? (now - started_ms) / rounds : 0) < descent->deadline_ms &&
         budget_has_trials(&tuner->budget) && !pool_is_interrupted(&tuner->pool);
         now = clock_millis(), rounds++) {
        if (now >= next_progress_ms)
            next_progress_ms =
                now + say_progress("choosing what to build for speed, with %.0f s left",
                                   ceil(fmax(budget_left_ms(&tuner->budget), 0) / 1000));
        if (!run_round(descent, lines, count))
            break;
    }
    struct build *best = lines[0].best;
    for (struct line *line = lines; line < lines + count; line++) {
        best = line->best->size < best->size ? line->best : best;
        changes_free(&line->changes);
        builds_release(builds, line->snapshots);
        builds_free_rules(builds, line->rules);
    }
    free(inlinings);
    return best;
}
