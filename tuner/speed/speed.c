#include "tuner/speed/speed.h"

#include "base/file.h"
#include "driver/system/process.h"
#include "driver/system/say.h"
#include "tuner/speed/profile.h"
#include "tuner/speed/settings.h"

bool speed_has_aims(const struct speed *speed)
{
    return speed->aims.is_for_speed || isfinite(speed->aims.most_time);
}

static struct tuner *tuner_of(const struct speed *speed)
{
    return speed->builds.tuner;
}

static bool may_go_on(const struct speed *speed)
{
    return !pool_is_interrupted(&tuner_of(speed)->pool) &&
           budget_left_ms(&tuner_of(speed)->budget) > 0;
}

static bool is_interrupted(const struct speed *speed, struct err *err)
{
    return pool_is_interrupted(&tuner_of(speed)->pool) &&
           !FAIL(err, "interrupted, with nothing written");
}

/* Times are against what the user's own build made. Trials may make something else, and do where
 * another target's advice bears on this one. */
static bool take_given(struct speed *speed, struct build *given, struct err *err)
{
    const struct tally *tally = &tuner_of(speed)->tally;
    const bool has_fixed_rules = tally->workload->target->has_fixed_rules;
    const char *path = speed->runs.target->link->linked;
    if (!has_fixed_rules && (tally->untuned.code == tally->plain.code || !path))
        return true;
    if (has_fixed_rules) {
        if (!(speed->start = builds_link(&speed->builds, tally->plains, err)))
            return false;
        builds_keep(&speed->builds, speed->start);
        given->size = tally->plain.code;
    }
    buf_clear(&given->linked);
    return file_read(path ? path : speed->runs.target->link->output, SIZE_MAX / 2, &given->linked,
                     err) &&
           runs_compare_with(&speed->runs, &given->linked, err);
}

bool speed_open(struct speed *speed, struct tuner *tuner, const char *dir, struct err *err)
{
    struct err lack = {""};
    speed->builds = (struct builds){tuner, &speed->runs};
    speed->descent = (struct descent){&speed->builds, &speed->places, speed->aims};
    say_progress("finding where the time goes");
    struct build *given = builds_link(&speed->builds, tuner->tally.plains, err);
    if (!given)
        return false;
    builds_keep(&speed->builds, speed->start = given);
    given->estimate = 1;
    given->time = (struct ratio){1, 1};
    bool ok = runs_begin(&speed->runs, &given->linked, dir, &lack, err);
    given->counts = counts_copy(&speed->runs.counts);
    speed->places = places_of(tuner->tally.plains, tuner->workload->module_count, &given->counts);
    ok = ok && take_given(speed, given, err) && speed_check_start(speed, err);
    speed->chosen = speed->start;
    if (is_interrupted(speed, err) || !ok)
        return false;
    if (speed->runs.counts.all > 0)
        say("--run reaches functions that hold %.0f%% of the code, and the rest is taken to be "
            "cold",
            100 * speed->runs.counts.covered);
    else if (speed_has_aims(speed))
        say("warning: where the time goes is not known, so it has to be found by trial: %s",
            lack.text);
    return true;
}

static void collect_profile(struct speed *speed, struct target *target)
{
    const struct profiler *profiler = profiler_for(tuner_of(speed)->workload);
    struct err err;
    if (!speed->profile || speed->runs.emulator.is_foreign ||
        !workload_asks(tuner_of(speed)->workload, kind_named(profiler->use.kind)))
        return;
    say_progress("collecting a profile");
    target->link_option = profiler->link_option;
    if (profile_collect(&speed->builds, &speed->places, speed->profile, &err))
        speed->descent.profile = &profiler->use;
    target->link_option = NULL;
    if (!speed->descent.profile && may_go_on(speed))
        say("warning: going on without a profile: %s", err.text);
}

static void compare_levels(struct speed *speed)
{
    enum { MOST = 2 };
    struct builds *builds = &speed->builds;
    struct attempt attempts[MOST];
    struct map *rules[MOST];
    const char *names[MOST];
    struct err ignored;
    size_t count = 0;
    for (const struct setting *level = plain_levels; level->kind && count < MOST; level++) {
        struct changes changes = {&speed->places, tuner_of(speed)->workload->module_count};
        changes_add(&changes, level, 0, setting_ranking(level, &speed->places)->count);
        rules[count] = builds_new_rules(builds);
        attempts[count] = (struct attempt){rules[count], tuner_of(speed)->tally.plains};
        if (changes_next(&changes, attempts[count].base, rules[count]))
            names[count++] = level->choice;
        else
            builds_free_rules(builds, rules[count]);
        changes_free(&changes);
    }
    builds_compile(builds, attempts, count, &ignored);
    for (size_t i = 0; i < count; i++) {
        struct build *build =
            attempts[i].snapshots ? builds_link(builds, attempts[i].snapshots, &ignored) : NULL;
        if (build && builds_time(builds, build, 0, 0, &ignored)) {
            build->level = names[i];
            builds_keep(builds, build);
        } else {
            builds_drop(builds, build);
        }
        builds_release(builds, attempts[i].snapshots);
        builds_free_rules(builds, rules[i]);
    }
}

/* They pass no guard. */
static bool may_compare_levels(const struct speed *speed)
{
    const double most_part = 0.1, runs = 24;
    const struct tuner *tuner = tuner_of(speed);
    double millis = 1000 * runs * speed->runs.plain_seconds;
    for (size_t i = 0; i < tuner->workload->module_count; i++)
        millis += tuner->tally.plains[i] ? (double)tuner->tally.plains[i]->millis : 0;
    return millis < most_part * budget_left_ms(&tuner->budget) &&
           !runs_may_use_board(&speed->runs) && !tuner->budget.most_trials;
}

static bool still_holds(struct speed *speed, struct build *build, struct snapshot *const *snapshots,
                        struct err *why)
{
    struct builds *builds = &speed->builds;
    struct objection objection = {0};
    bool is_safe = builds_guard(builds, build, snapshots, &objection);
    objection_free(&objection);
    if (!is_safe)
        return FAIL(why, "they fail a guard");
    if ((double)build->size > speed->aims.most_size * (double)builds->items[0]->size)
        return FAIL(why, "they make it too large");
    const bool is_for_speed = speed->aims.is_for_speed;
    const double most = is_for_speed ? nextafter(1, 0) : speed->aims.most_time;
    return builds_estimate(builds, build, why) &&
           ((!is_for_speed && build->estimate <= most) ||
            (builds_time(builds, build, descent_race_seconds(&speed->descent), most, why) &&
             (builds_likely_time(build) <= most ||
              FAIL(why, "they make it %s", is_for_speed ? "no faster" : "too slow"))));
}

/* Only a try that ran to its end may show that they no longer hold. */
static bool try_old(struct speed *speed, const struct map *rules, struct err *err)
{
    struct builds *builds = &speed->builds;
    struct err why = {""};
    speed->resumed = builds_compile_one(builds, rules, &why);
    struct build *build = speed->resumed ? builds_link(builds, speed->resumed, &why) : NULL;
    if (build && still_holds(speed, build, speed->resumed, &why)) {
        say("resuming, as the file's rules still hold");
        builds_keep(builds, speed->old = build);
        return true;
    }
    builds_drop(builds, build);
    if (is_interrupted(speed, err))
        return false;
    if (process_blames_machine(why.text))
        return FAIL(err, "%s", why.text);
    say("starting again, without the file's rules: %s", why.text);
    return true;
}

bool speed_resume(struct speed *speed, const struct map *old, struct target *target,
                  struct err *err)
{
    bool has_old = false;
    for (size_t i = 0; i < tuner_of(speed)->workload->module_count; i++)
        has_old |= old[i].count > 0;
    speed->has_lost_old = has_old;
    tuner_halt(tuner_of(speed));
    collect_profile(speed, target);
    return !is_interrupted(speed, err) && (!has_old || try_old(speed, old, err));
}

/* The search for size then alters only code that takes little of the time. */
static bool search_cold_code(struct speed *speed, struct workload_target *about, struct err *err)
{
    const double most_slowdown = 0.25; /* of what it alters */
    struct tuner *tuner = tuner_of(speed);
    bool ok = tuner_restart(tuner, speed->chosen->rules, err);
    struct snapshot **bases = builds_hold(&speed->builds, tuner->tally.plains);
    for (size_t i = 0; i < tuner->search.module_count; i++)
        if (bases[i])
            snapshot_replace(&bases[i], tuner->search.modules[i].plain);
    struct places places = places_of(bases, tuner->search.module_count, &speed->chosen->counts);
    const struct ranking *functions = &places.functions;
    const double bound = speed->aims.most_time - 1,
                 slack = fmin(descent_slack(&speed->descent, speed->chosen), bound),
                 cold = fmax(bound / 2, slack / most_slowdown);
    for (uint32_t i = ranking_cut(functions, 0, cold); i < functions->count; i++)
        map_at(&speed->hot, functions->items[i].key);
    about->hot = tuner->search.spared = &speed->hot;
    places_free(&places);
    builds_release(&speed->builds, bases);
    return ok && tuner_run(tuner, err);
}

bool speed_search(struct speed *speed, struct workload_target *about, struct err *err)
{
    const double part_for_levels = 0.65;
    struct tuner *tuner = tuner_of(speed);
    const bool searches_on = !speed->aims.is_for_speed && speed->runs.counts.all > 0;
    if (may_compare_levels(speed))
        compare_levels(speed);
    speed->descent.deadline_ms =
        clock_millis() +
        (uint64_t)(fmax(budget_left_ms(&tuner->budget), 0) * (searches_on ? part_for_levels : 1));
    /* Rules that were found for size would keep a function from any other level. */
    const bool goes_on = speed->old && speed->aims.is_for_speed;
    speed->chosen = descent_run(&speed->descent, goes_on ? speed->old : speed->start,
                                goes_on ? speed->resumed : tuner->tally.plains);
    if (speed->old && !goes_on && speed->old->size <= speed->chosen->size)
        speed->chosen = speed->old;
    if (searches_on && may_go_on(speed))
        return search_cold_code(speed, about, err) || pool_is_interrupted(&tuner->pool);
    if (pool_is_interrupted(&tuner->pool))
        say("interrupted, so the best so far is kept");
    tuner_tell_of_guards(tuner);
    return true;
}

void speed_free(struct speed *speed)
{
    builds_release(&speed->builds, speed->resumed);
    builds_free(&speed->builds);
    places_free(&speed->places);
    runs_free(&speed->runs);
    map_free(&speed->hot);
}
