#include "tuner/speed/speed.h"

#include "base/file.h"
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

/* Where trials make something else than the user's build does, it is that which has to be timed. */
static bool take_file(struct build *build, const char *path, struct err *err)
{
    if (!file_stamp(path))
        return true;
    buf_clear(&build->linked);
    return file_read(path, SIZE_MAX / 2, &build->linked, err);
}

bool speed_open(struct speed *speed, struct tuner *tuner, const char *dir, struct err *err)
{
    struct err lack = {""};
    speed->builds = (struct builds){tuner, &speed->runs};
    speed->descent = (struct descent){&speed->builds, &speed->places, speed->aims};
    say_progress("finding where the time goes");
    struct build *plain = builds_link(&speed->builds, tuner->tally.plains, err);
    if (!plain)
        return false;
    builds_keep(&speed->builds, speed->chosen = plain);
    plain->estimate = 1;
    plain->time = (struct ratio){1, 1};
    if (!runs_begin(&speed->runs, &plain->linked, dir, &lack, err))
        return false;
    plain->counts = speed->runs.counts;
    plain->counts.functions = map_copy(&speed->runs.counts.functions);
    if (tuner->tally.untuned.code != tuner->tally.plain.code &&
        !take_file(plain, speed->runs.target->link->linked, err))
        return false;
    speed->places =
        places_of(tuner->tally.plains, tuner->workload->module_count, &speed->runs.counts);
    if (speed->runs.counts.all > 0)
        say("--run reaches functions that hold %.0f%% of the code, and the rest is taken to be "
            "cold",
            100 * speed->runs.counts.covered);
    else if (speed_has_aims(speed))
        say("warning: where the time goes is not known, so it has to be found by trial: %s",
            lack.text);
    return true;
}

static double final_race_seconds(const struct speed *speed)
{
    return 3 * descent_race_seconds(&speed->descent);
}

uint64_t speed_reserve_ms(const struct speed *speed)
{
    enum { RUNS_PER_COUNT = 15, FEWEST_RUNS = 12 };
    const double run = speed->runs.plain_seconds;
    return (uint64_t)(1000 * (speed->runs.is_exact
                                  ? 3 * run
                                  : RUNS_PER_COUNT * run +
                                        1.5 * fmax(final_race_seconds(speed), FEWEST_RUNS * run)));
}

static void collect_profile(struct speed *speed, struct target *target)
{
    struct err err;
    if (!speed->profile || speed->runs.emulator.is_foreign ||
        !workload_asks(tuner_of(speed)->workload, kind_named(use_profile.kind)))
        return;
    say_progress("collecting a profile");
    target->link_option = PROFILE_LINK_OPTION;
    speed->descent.has_profile =
        profile_collect(&speed->builds, &speed->places, speed->profile, &err);
    target->link_option = NULL;
    if (!speed->descent.has_profile && may_go_on(speed))
        say("warning: going on without a profile: %s", err.text);
}

/* They have passed no guard, so a board never gets them. */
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

static bool has_time_for_levels(const struct speed *speed)
{
    const double most_part = 0.1, runs = 24;
    const struct tuner *tuner = tuner_of(speed);
    double millis = 1000 * runs * speed->runs.plain_seconds;
    for (size_t i = 0; i < tuner->workload->module_count; i++)
        millis += tuner->tally.plains[i] ? (double)tuner->tally.plains[i]->millis : 0;
    return millis < most_part * budget_left_ms(&tuner->budget) &&
           (speed->runs.timer != BY_FIGURE || speed->runs.counts.all > 0) &&
           !tuner->budget.most_trials;
}

/* NULL on failure. */
static struct snapshot **compile(struct speed *speed, const struct map *rules, struct err *err)
{
    struct attempt attempt = {rules, tuner_of(speed)->tally.bests};
    builds_compile(&speed->builds, &attempt, 1, err);
    return attempt.snapshots;
}

/* Returns their snapshots if they still hold, and else NULL. */
static struct snapshot **try_old(struct speed *speed, const struct map *rules)
{
    struct builds *builds = &speed->builds;
    struct objection objection = {0};
    struct err err = {"they fail a guard, or are too slow or too large"};
    bool fits = false;
    struct snapshot **snapshots = compile(speed, rules, &err);
    struct build *build = snapshots ? builds_link(builds, snapshots, &err) : NULL;
    if (build && builds_guard(builds, build, snapshots, &objection) &&
        (double)build->size <= speed->aims.most_size * (double)builds->items[0]->size) {
        fits =
            speed->aims.is_for_speed
                ? builds_time(builds, build, descent_race_seconds(&speed->descent), 1, &err) &&
                      build->time.value < 1
                : builds_estimate(builds, build, &err) && build->estimate <= speed->aims.most_time;
    }
    objection_free(&objection);
    if (fits) {
        say("resuming, as the file's rules still hold");
        builds_keep(builds, speed->old = build);
        return snapshots;
    }
    say("starting again, without the file's rules: %s", err.text);
    builds_drop(builds, build);
    builds_release(builds, snapshots);
    return NULL;
}

/* The search for size then alters only code that takes little of the time. */
static bool search_cold_code(struct speed *speed, struct workload_target *about, struct err *err)
{
    struct tuner *tuner = tuner_of(speed);
    bool ok = tuner_restart(tuner, speed->chosen->rules, err);
    struct snapshot **bases = builds_hold(&speed->builds, tuner->tally.plains);
    for (size_t i = 0; i < tuner->search.module_count; i++)
        if (bases[i])
            snapshot_replace(&bases[i], tuner->search.modules[i].plain);
    struct places places = places_of(bases, tuner->search.module_count, &speed->chosen->counts);
    const struct ranking *functions = &places.functions;
    for (uint32_t i = ranking_cut(functions, 0, (speed->aims.most_time - 1) / 2);
         i < functions->count; i++)
        map_at(&speed->hot, functions->items[i].key);
    about->hot = tuner->search.spared = &speed->hot;
    places_free(&places);
    builds_release(&speed->builds, bases);
    return ok && tuner_run(tuner, err);
}

bool speed_search(struct speed *speed, const struct map *old, struct target *target,
                  struct workload_target *about, struct err *err)
{
    const double part_for_levels = 0.65;
    struct tuner *tuner = tuner_of(speed);
    const bool searches_on = !speed->aims.is_for_speed && speed->runs.counts.all > 0;
    bool has_old = false;
    for (size_t i = 0; i < tuner->workload->module_count; i++)
        has_old |= old[i].count > 0;
    tuner_halt(tuner);
    collect_profile(speed, target);
    struct snapshot **resumed = has_old ? try_old(speed, old) : NULL;
    speed->has_beaten_old = !has_old;
    if (has_time_for_levels(speed))
        compare_levels(speed);
    speed->descent.deadline_ms =
        clock_millis() +
        (uint64_t)(fmax(budget_left_ms(&tuner->budget), 0) * (searches_on ? part_for_levels : 1));
    /* Rules that were found for size would keep a function from any other level. */
    bool goes_on = resumed && speed->aims.is_for_speed;
    speed->chosen = descent_run(&speed->descent, goes_on ? speed->old : speed->chosen,
                                goes_on ? resumed : tuner->tally.plains);
    if (resumed && !goes_on && speed->old->size <= speed->chosen->size)
        speed->chosen = speed->old;
    builds_release(&speed->builds, resumed);
    if (pool_is_interrupted(&tuner->pool))
        say("interrupted, so the best so far is kept");
    return !searches_on || !may_go_on(speed) || search_cold_code(speed, about, err) ||
           pool_is_interrupted(&tuner->pool);
}

/* A build is turned down once it more likely than not breaks the bound, beyond what noise explains.
 */
static bool is_confirmed(const struct speed *speed, const struct build *build)
{
    return speed->aims.is_for_speed ? ratio_at(build->time, INTERVAL_ERRORS) < 1
                                    : ratio_at(build->time, -1) <= speed->aims.most_time &&
                                          build->estimate <= speed->aims.most_time;
}

static bool take_time(struct speed *speed, struct build *build, struct err *err)
{
    say_progress("timing the result");
    return build == speed->builds.items[0] ||
           ((!isfinite(speed->aims.most_time) || builds_estimate(&speed->builds, build, err)) &&
            builds_time(&speed->builds, build, final_race_seconds(speed), 0, err));
}

/* The next to try after one that has failed. For size, it has to differ enough to be worth a race.
 */
static struct build *fall_back(const struct speed *speed, const struct build *failed)
{
    const double least_step = 1.01;
    struct build *next = speed->builds.items[0];
    for (size_t i = 1; !speed->aims.is_for_speed && i < speed->builds.count; i++) {
        struct build *build = speed->builds.items[i];
        if (!build->level && (double)build->size >= least_step * (double)failed->size &&
            build->size < next->size)
            next = build;
    }
    return speed->aims.is_for_speed && speed->old && failed != speed->old ? speed->old : next;
}

static void say_why_not(const struct speed *speed, const struct build *build,
                        const struct err *failure)
{
    if (*failure->text)
        say("warning: --run fails with the best build, which is left out (look for undefined "
            "behaviour): %s",
            failure->text);
    else
        say("a build of %lld bytes takes %.3f times the plain one's time (%.3f to %.3f), %s",
            (long long)build->size, build->time.value, ratio_at(build->time, -INTERVAL_ERRORS),
            ratio_at(build->time, INTERVAL_ERRORS),
            speed->aims.is_for_speed ? "which is no sure gain" : "and is left out as too slow");
}

bool speed_confirm(struct speed *speed, struct err *err)
{
    enum { MOST_TRIES = 4 };
    struct builds *builds = &speed->builds;
    struct tally *tally = &tuner_of(speed)->tally;
    struct build *build = speed->chosen, *plain = builds->items[0];
    if (!speed->aims.is_for_speed && tally->best.code < build->size) {
        if (!(build = builds_link(builds, tally->bests, err)))
            return false;
        builds_keep(builds, build);
    }
    for (unsigned tries = 1; build != plain; tries++) {
        struct err failure = {""};
        if (take_time(speed, build, &failure) && is_confirmed(speed, build))
            break;
        if (pool_is_interrupted(&tuner_of(speed)->pool))
            return FAIL(err, "interrupted");
        say_why_not(speed, build, &failure);
        build = tries < MOST_TRIES ? fall_back(speed, build) : plain;
    }
    struct snapshot **snapshots = compile(speed, build->rules, err);
    if (snapshots)
        tally_impose(tally, snapshots, (struct weight){build->size});
    builds_release(builds, snapshots);
    speed->result = build;
    speed->has_beaten_old |=
        speed->old && (speed->aims.is_for_speed ? build != plain : build->size <= speed->old->size);
    return snapshots;
}

bool speed_measure(struct speed *speed, struct err *err)
{
    struct builds *builds = &speed->builds;
    const struct tally *tally = &tuner_of(speed)->tally;
    if (!memcmp(tally->bests, tally->plains,
                tally->search->module_count * sizeof(struct snapshot *))) {
        speed->result = builds->items[0];
        return true;
    }
    struct build *build = builds_link(builds, tally->bests, err);
    bool ok = build && (build->size == tally->best.code ||
                        take_file(build, speed->runs.target->link->output, err));
    if (!ok || (speed->result && builds_are_same(build, speed->result))) {
        builds_drop(builds, build);
        return ok;
    }
    builds_keep(builds, speed->result = build);
    return take_time(speed, build, err) &&
           (!speed_has_aims(speed) || is_confirmed(speed, build) ||
            FAIL(err, "as the build has made it, the target takes %.3f times the plain one's time",
                 build->time.value));
}

void speed_free(struct speed *speed)
{
    builds_free(&speed->builds);
    places_free(&speed->places);
    runs_free(&speed->runs);
    map_free(&speed->hot);
}
