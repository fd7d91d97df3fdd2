/* The part of a session that --run adds: its settings, its profile and its search. */
#include "base/file.h"
#include "driver/client/profile.h"
#include "driver/system/say.h"
#include "kinds/level_menu.h"
#include "tuner/session/filing.h"
#include "tuner/session/result.h"
#include "tuner/session/session.h"
#include "tuner/speed/profile.h"

static bool take_commands(struct tuning *tuning, const struct advice_target *filed, struct err *err)
{
    struct strv given = tuning->runs;
    bool ok = true;
    tuning->runs = (struct strv){0};
    for (size_t i = 0; ok && i < given.count; i++) {
        const char *command = given.items[i];
        ok = tuning_take_command(tuning, "--run", &command, NULL, err);
        STRV_ADD(&tuning->runs, command);
    }
    for (size_t i = 0; ok && !given.count && filed && i + 1 < filed->settings.count; i += 2) {
        const char *command = NULL;
        ok = strcmp(filed->settings.items[i], "run") != 0 ||
             tuning_take_command(tuning, "--run", &command, filed->settings.items[i + 1], err);
        STRV_ADD(&tuning->runs, command);
    }
    strv_free(&given);
    return ok;
}

static void take_setting(const char **value, const struct advice_target *filed, const char *name,
                         bool suits)
{
    if (!*value && suits && (*value = advice_setting(filed, name)))
        say("resuming with the file's --%s of %s", name, *value);
    if (*value && !strcmp(*value, "none"))
        *value = NULL;
}

/* The file's bound goes with the file's goal. */
static void take_goal(struct tuning *tuning, const struct advice_target *filed)
{
    const bool has_runs = tuning->runs.count, has_new_goal = tuning->goal;
    take_setting(&tuning->goal, filed, "goal", has_runs && !tuning->slowdown);
    const bool is_for_speed = tuning->goal && !strcmp(tuning->goal, "speed");
    take_setting(&tuning->slowdown, filed, "max-slowdown",
                 has_runs && !has_new_goal && !is_for_speed);
    take_setting(&tuning->growth, filed, "max-growth", has_runs && is_for_speed);
    if (!is_for_speed && !tuning->slowdown &&
        (advice_setting(filed, "goal") || advice_setting(filed, "max-slowdown")))
        tuning->why_old_stays =
            "the old rules for levels and speed need --max-slowdown or --goal speed";
}

/* Every compile of this session inherits the variable. A file has room for one target's profile. */
static bool name_profile(struct session *session, const struct advice_target *filed,
                         struct err *err)
{
    struct tuning *tuning = session->tuning;
    const struct advice_target *owner = profile_owner(&tuning->file);
    char *path = NULL;
    session->had_profile = owner && owner == filed;
    if (owner && owner != filed) {
        if (!(path = profile_find(owner, tuning->path, err)))
            return false;
        if (speed_has_aims(&session->speed))
            say("warning: the profile of %s is that of %s, so this target gets none (give it a "
                "file "
                "of its own)",
                tuning->output, owner->name);
    } else if (speed_has_aims(&session->speed)) {
        session->speed.profile = session->profile = file_resolve(session->scratch.dir, "profile");
    }
    setenv(PROFILE_VARIABLE, path ? path : session->profile ? session->profile : "", true);
    free(path);
    return true;
}

bool session_take_runs(struct session *session, const struct advice_target *filed, struct err *err)
{
    struct tuning *tuning = session->tuning;
    struct speed *speed = &session->speed;
    if (!take_commands(tuning, filed, err))
        return false;
    take_goal(tuning, filed);
    if (!tuning_read_aims(tuning, &speed->aims, err))
        return FAIL_WITHIN(err, "%s", tuning->output);
    if (tuning->growth && !speed->aims.is_for_speed)
        return FAIL(err, "--max-growth needs --goal speed");
    if (!tuning->runs.count && speed_has_aims(speed))
        return FAIL(err, "%s needs a typical use of the target, as in --run './app input'",
                    tuning->slowdown ? "--max-slowdown" : "--goal speed");
    tuning->tuner.search.asks_about_speed = speed_has_aims(speed);
    speed->runs = (struct runs){&tuning->runs, &session->target, session->build.cancel};
    if (!name_profile(session, filed, err))
        return false;
    if (!tuning->runs.count || runs_open(&speed->runs, err))
        return true;
    if (file_is_readable(session->build.cancel))
        return FAIL(err, "interrupted, with nothing written");
    say_lines("--run: ", buf_text(&speed->runs.said));
    return false;
}

static bool uses_profile(const struct session *session, struct snapshot *const *snapshots)
{
    const struct kind *kind = kind_named(profiler_for(&session->work.workload)->use.kind);
    for (size_t i = 0; session->profile && i < session->work.workload.module_count; i++)
        for (uint32_t k = 0; snapshots[i] && k < snapshots[i]->step_count; k++)
            if (snapshots[i]->steps[k].kind == kind && snapshots[i]->steps[k].advice)
                return true;
    return false;
}

void session_file_runs(struct session *session, struct snapshot *const *snapshots,
                       struct advice_target *target)
{
    struct tuning *tuning = session->tuning;
    for (size_t i = 0; i < tuning->runs.count; i++)
        STRV_ADD(&target->settings, "run", tuning->runs.items[i]);
    advice_set(target, "goal", session->speed.aims.is_for_speed ? "speed" : NULL);
    advice_set(target, "max-slowdown", tuning->slowdown);
    advice_set(target, "max-growth", tuning->growth);
    buf_clear(&tuning->profile);
    if (uses_profile(session, snapshots) &&
        file_read(session->profile, SIZE_MAX / 2, &tuning->profile, &(struct err){""}))
        profile_note(target, session->profile);
    tuning->drops_profile = session->had_profile && !tuning->profile.size;
}

/* If no new profile can be collected, the old rules still have theirs. */
static void recover_profile(const struct session *session, const struct advice_target *filed)
{
    struct buf bytes = {0};
    struct err ignored;
    char *old = session->had_profile ? profile_find(filed, session->tuning->path, &ignored) : NULL;
    if (old && file_read(old, SIZE_MAX / 2, &bytes, &ignored))
        file_replace(session->profile, bytes.data, bytes.size, &ignored);
    buf_free(&bytes);
    free(old);
}

bool session_resume_timed(struct session *session, struct err *err)
{
    struct tuning *tuning = session->tuning;
    struct speed *speed = &session->speed;
    const struct workload *workload = &session->work.workload;
    struct map *old = builds_new_rules(&speed->builds);
    for (size_t i = 0; i < workload->module_count; i++)
        old[i] = result_rules(&tuning->file, &workload->modules[i]);
    recover_profile(session, filing_find(&tuning->file, session->name));
    bool ok = speed_resume(speed, old, &session->target, err);
    builds_free_rules(&speed->builds, old);
    return ok;
}

bool session_search_timed(struct session *session, struct err *err)
{
    bool ok = speed_search(&session->speed, &session->work.about, err);
    /* A first request ends the search, and a second whatever is left. */
    session->tuning->tuner.pool.is_interrupted = false;
    return ok && speed_confirm(&session->speed, err);
}
