/* The timing of a result, in runs that had no part in choosing it. */
#include "base/file.h"
#include "driver/system/say.h"
#include "tuner/speed/speed.h"

#include <inttypes.h>

/* A gain that a noisy clock cannot show is lost, so it gets more rounds than a bound does. */
static double race_seconds(const struct speed *speed)
{
    return (speed->aims.is_for_speed ? 12 : 3) * descent_race_seconds(&speed->descent);
}

uint64_t speed_reserve_ms(const struct speed *speed)
{
    enum { RUNS_PER_COUNT = 15, FEWEST_RUNS = 12 };
    const double run = speed->runs.plain_seconds;
    const double races = speed->aims.is_for_speed ? 1 : 1.5;
    const double by_clock =
        RUNS_PER_COUNT * run + races * fmax(race_seconds(speed), FEWEST_RUNS * run);
    return (uint64_t)(1000 * (speed->runs.is_exact ? 3 * run : by_clock));
}

static bool take_time(struct speed *speed, struct build *build, struct err *err)
{
    say_progress("timing the result");
    return (!isfinite(speed->aims.most_time) || builds_estimate(&speed->builds, build, err)) &&
           builds_time(&speed->builds, build, race_seconds(speed), 0, err);
}

static bool keeps_bound(const struct speed *speed, const struct build *build)
{
    const double most = speed->aims.most_time;
    return ratio_at(build->time, -1) <= most &&
           (build->estimate <= most || builds_likely_time(build) <= most);
}

bool speed_check_start(struct speed *speed, struct err *err)
{
    struct build *start = speed->start;
    if (start == speed->builds.items[0])
        return true;
    if (!take_time(speed, start, err))
        return FAIL_WITHIN(err, "--run fails under the other target's advice");
    return (speed->aims.is_for_speed ? ratio_at(start->time, -INTERVAL_ERRORS) <= 1
                                     : keeps_bound(speed, start)) ||
           FAIL(err,
                "under the other target's advice it takes %.3f times as long (tune this target "
                "first, or give it a file of its own)",
                fmax(start->time.value, start->estimate));
}

/* Says why not. */
static bool confirms(struct speed *speed, struct build *build)
{
    const double most_doubt = 0.03;
    struct err failure;
    if (!take_time(speed, build, &failure)) {
        if (!pool_is_interrupted(&speed->builds.tuner->pool))
            say("warning: --run fails with the best build, which is left out (look for undefined "
                "behaviour): %s",
                failure.text);
        return false;
    }
    const double most = ratio_at(build->time, INTERVAL_ERRORS);
    const bool holds = speed->aims.is_for_speed ? most < 1 : keeps_bound(speed, build);
    if (!holds)
        say("a build of %" PRId64 " bytes takes %.3f times the plain one's time (%.3f to %.3f), %s",
            build->size, build->time.value, ratio_at(build->time, -INTERVAL_ERRORS), most,
            speed->aims.is_for_speed ? "which is no sure gain" : "and is left out as too slow");
    else if (most > speed->aims.most_time + most_doubt)
        say("warning: the clock is too noisy to confirm the bound (tune again on a quiet machine, "
            "or with a larger --budget)");
    return holds;
}

/* The next to try after one that has failed. For size, it has to differ enough to be worth a race.
 */
static struct build *fall_back(const struct speed *speed, const struct build *failed)
{
    const double least_step = 1.01;
    struct build *next = speed->start;
    for (size_t i = 1; !speed->aims.is_for_speed && i < speed->builds.count; i++) {
        struct build *build = speed->builds.items[i];
        if (!build->level && (double)build->size >= least_step * (double)failed->size &&
            build->size < next->size)
            next = build;
    }
    return speed->aims.is_for_speed && speed->old && failed != speed->old ? speed->old : next;
}

static bool settle_on(struct speed *speed, struct build *build, struct err *err)
{
    struct builds *builds = &speed->builds;
    if (pool_is_interrupted(&builds->tuner->pool))
        return FAIL(err, "interrupted");
    struct snapshot **snapshots = builds_compile_one(builds, build->rules, err);
    if (!snapshots)
        return false;
    tally_impose(&builds->tuner->tally, snapshots, (struct weight){build->size});
    builds_release(builds, snapshots);
    speed->result = build;
    if (speed->old)
        speed->has_lost_old =
            speed->aims.is_for_speed ? build == speed->start : build->size > speed->old->size;
    return true;
}

bool speed_confirm(struct speed *speed, struct err *err)
{
    enum { MOST_TRIES = 4 };
    struct builds *builds = &speed->builds;
    const struct tally *tally = &builds->tuner->tally;
    struct build *build = speed->chosen;
    if (!speed->aims.is_for_speed && tally->best.code < build->size) {
        if (!(build = builds_link(builds, tally->bests, err)))
            return false;
        builds_keep(builds, build);
    }
    for (unsigned tries = 1; build != speed->start && !confirms(speed, build); tries++)
        build = tries < MOST_TRIES ? fall_back(speed, build) : speed->start;
    return settle_on(speed, build, err);
}

bool speed_measure(struct speed *speed, bool *is_taken_back, struct err *err)
{
    struct builds *builds = &speed->builds;
    const struct tally *tally = &builds->tuner->tally;
    const char *built = speed->runs.target->link->output;
    *is_taken_back = false;
    if (!memcmp(tally->bests, tally->plains,
                tally->search->module_count * sizeof(struct snapshot *))) {
        speed->result = speed->start;
        return true;
    }
    struct build *build = builds_link(builds, tally->bests, err);
    bool ok = build;
    if (ok && build->size != tally->best.code && file_stamp(built)) {
        buf_clear(&build->linked);
        ok = file_read(built, SIZE_MAX / 2, &build->linked, err);
    }
    if (!ok || (speed->result && builds_are_same(build, speed->result))) {
        builds_drop(builds, build);
        return ok;
    }
    builds_keep(builds, speed->result = build);
    if (!speed_has_aims(speed))
        return take_time(speed, build, err);
    *is_taken_back = !confirms(speed, build);
    return !*is_taken_back || settle_on(speed, speed->start, err);
}
