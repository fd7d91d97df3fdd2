/* `ccgym tune -- BUILD`: it watches the build, searches, and then proves the result by building
 * again. */
#include "base/text.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"
#include "tuner/capture/regions.h"
#include "tuner/session/filing.h"
#include "tuner/session/result.h"
#include "tuner/session/session.h"

#include <inttypes.h>

static void say_left_out(const struct strv *pairs)
{
    enum { MOST_NAMED = 10 };
    size_t count = pairs->count / 2;
    for (size_t i = 0; i < count && i < MOST_NAMED; i++)
        say("leaving out %s: %s", pairs->items[2 * i], pairs->items[2 * i + 1]);
    if (count > MOST_NAMED)
        say("leaving out %zu more", count - MOST_NAMED);
}

static bool watch(struct session *session, struct err *err)
{
    struct user_build *build = &session->build;
    struct err failure = {""};
    say_progress("building without advice");
    if (!scratch_open(&session->scratch, err) || !journal_begin(session->scratch.dir, err))
        return false;
    bool is_built = user_build_watch(build, session->scratch.dir, &failure);
    if (signals_take(build->cancel, 0))
        return FAIL(err, "interrupted, with nothing written");
    if (!journal_read(&session->journal, session->scratch.dir, err))
        return false;
    if ((session->has_plain_failed = !is_built))
        say_lines("build: ", buf_text(&build->said));
    if (!is_built && !target_may_be_too_large(&session->journal, session->tuning->target,
                                              buf_text(&build->said)))
        return FAIL(err, "the build fails without advice: %s", failure.text);
    if (!target_choose(&session->target, &session->journal, session->tuning->target, !is_built,
                       err))
        return false;
    if (tuning_is_same_file(session->target.path, session->tuning->output))
        return FAIL(err, "-o would overwrite the target with its advice");
    if (!is_built)
        say("the build fails, so it is taken that %s does not fit yet",
            text_basename(session->target.path));
    /* Unless some compile can never take advice, one that does not is the advice's fault. */
    build->is_strict = true;
    for (const struct note *note = session->journal.notes;
         note < session->journal.notes + session->journal.count; note++)
        build->is_strict &= !is_built || (!note->obstacle && (!note->cannot_ask || note->is_gcc));
    session->name = filing_name(&session->tuning->file, session->target.path);
    if (session->target.link)
        filing_rename(&session->tuning->file, session->target.link->output, session->name);
    bool ok = pieces_find(&session->pieces, &session->journal, &session->target, err);
    say_left_out(&session->pieces.left_out);
    return ok;
}

static bool take_terms(struct tuning *tuning, const struct advice_target *filed, struct err *err)
{
    if (!tuning->stack_growth && (tuning->stack_growth = advice_setting(filed, "max-stack-growth")))
        say("resuming with the file's --max-stack-growth of %s", tuning->stack_growth);
    struct strv given = tuning->keep;
    tuning->keep = (struct strv){0};
    for (size_t i = 0; !strv_contains(&given, "none") && filed && i + 1 < filed->settings.count;
         i += 2) {
        if (strcmp(filed->settings.items[i], "keep") != 0)
            continue;
        strv_add(&tuning->keep, filed->settings.items[i + 1]);
        say("resuming with the file's --keep %s", filed->settings.items[i + 1]);
    }
    for (size_t i = 0; i < given.count; i++)
        if (strcmp(given.items[i], "none") != 0 && !strv_contains(&tuning->keep, given.items[i]))
            strv_add(&tuning->keep, given.items[i]);
    strv_free(&given);
    return !tuning->stack_growth ||
           stack_bound_parse(&tuning->guarding.terms.stack, tuning->stack_growth, err) ||
           FAIL_WITHIN(err, "%s", tuning->output);
}

static bool take_settings(struct session *session, struct err *err)
{
    struct tuning *tuning = session->tuning;
    const struct advice_target *filed = filing_find(&tuning->file, session->name);
    if (!take_terms(tuning, filed, err))
        return false;
    tuning->tuner.size = size_objective(WEIGHTING_TEXT);
    if (!tuning_take_command(tuning, "--test", &tuning->test, advice_setting(filed, "test"), err))
        return false;
    session->build.test = tuning->test;
    if (session->has_plain_failed || user_build_test_plain(&session->build, err))
        return session_take_runs(session, filed, err) && session_find_regions(session, filed, err);
    say_lines("--test: ", buf_text(&session->build.said));
    return FAIL_WITHIN(err, "--test fails without advice");
}

static void warn_of_lack(const struct session *session)
{
    const struct err *lack = &session->work.workload.lack;
    bool gates = false;
    for (const struct lever *const *lever = session->tuning->levers; *lever; lever++)
        gates |= kind_named((*lever)->kind)->asker == ASKER_PLUGIN ||
                 kind_named((*lever)->kind)->asker == ASKER_GCC;
    if (!*lack->text || session->tuning->has_levers)
        return;
    if (!gates)
        say("warning: %s; so no passes are skipped or added, which is where most of the gain comes "
            "from",
            lack->text);
    else if (session->work.unit_count &&
             !session->work.link.compiler.plugin == !session->work.units[0].compiler.plugin)
        say("warning: %s; so only the compiles are tuned, and not the link, where most of the gain "
            "is",
            lack->text);
}

/* Options come first among the levers, so their saving is the one that they make alone. */
static void note_exported_size(struct session *session)
{
    const struct tally *tally = &session->tuning->tuner.tally;
    int64_t size = tally->untuned.code;
    bool is_all = true;
    for (size_t i = 0; i < tally->saving_count; i++) {
        is_all &= kind_named(tally->savings[i].lever)->spell != NULL;
        size -= is_all ? tally->savings[i].bytes : 0;
    }
    struct advice_target *target = filing_find(&session->draft, session->name);
    if (target && !is_all)
        advice_set_number(target, "exported", size);
}

static bool conclude(struct session *session, struct err *err)
{
    const struct tuner *tuner = &session->tuning->tuner;
    struct err *summary = &session->tuning->report.summary;
    if (session->speed.has_lost_old)
        session->tuning->why_old_stays = "the old rules did not hold under this --run and goal";
    tuning_sum_up(session->tuning);
    note_exported_size(session);
    if (session->ending == ENDING_IDLE && tuner->tally.best.code < tuner->tally.plain.code)
        err_set(summary, "%s, once it is built with the advice", summary->text);
    const char *name = session->work.about.name;
    return tuning_write(session->tuning, &session->draft, err) &&
           (!session_overflows(session) ||
            FAIL(err,
                 regions_are_blamed(buf_text(&session->build.said))
                     ? "%s does not fit even so (tuning again goes on from here)"
                     : "the build still fails (if that is because %s is too large, tuning again "
                       "goes on from here)",
                 name)) &&
           (tuner->tally.best.code <= tuner->tally.plain.code || session->speed.aims.is_for_speed ||
            !session->work.about.has_fixed_rules ||
            FAIL(err,
                 "the other target's advice leaves %s larger than plain (tune this one first, "
                 "or give it a file of its own)",
                 name));
}

/* Reading the sources, measuring and the proof each take about as long as the build did. */
static void foresee(struct session *session)
{
    enum { BUILDS_TO_COME = 3, ADVISED_BUILDS = 10 };
    struct budget *budget = &session->tuning->tuner.budget;
    double build = (double)session->build.build_ms;
    if ((budget->is_too_short = BUILDS_TO_COME * build > budget_left_ms(budget)))
        say("warning: the build took %.0f s, and tune needs about %.0f s more to measure and check "
            "it, "
            "which leaves little or no time to search (give it a --budget of %.0fs or more)",
            ceil(build / 1000), ceil(BUILDS_TO_COME * build / 1000),
            ceil(ADVISED_BUILDS * build / 1000));
}

static bool open_once(struct session *session, struct err *err)
{
    struct tuning *tuning = session->tuning;
    const struct workload *workload = &session->work.workload;
    /* Other targets' advice is yet to be fixed in the workload, and no trial may run meanwhile. */
    bool has_others =
        tuning->file.target_count > (filing_find(&tuning->file, session->name) != NULL);
    bool starts_ahead = workload->mode == WORKLOAD_WHOLE && !has_others && !tuning->runs.count;
    struct map rules =
        starts_ahead ? result_rules(&tuning->file, workload->modules) : (struct map){0};
    bool ok = tuner_open(&tuning->tuner, tuning->levers, starts_ahead ? &rules : NULL, err);
    map_free(&rules);
    return ok;
}

static bool reopen_tuner(struct session *session, const struct tuner *unopened, struct err *err)
{
    struct tuner *tuner = &session->tuning->tuner;
    tuner_free(tuner);
    *tuner = *unopened;
    return open_once(session, err);
}

/* Other targets' advice comes last, so that the guards compare with a build that has
 * none. */
static bool open_tuner(struct session *session, struct err *err)
{
    struct tuning *tuning = session->tuning;
    const struct tuner unopened = tuning->tuner;
    const struct tally *tally = &tuning->tuner.tally;
    if (!open_once(session, err))
        return false;
    if (tally->untuned.code != tally->plain.code && unopened.workload->mode == WORKLOAD_WHOLE) {
        tuner_halt(&tuning->tuner);
        build_workload_use_sources(&session->work);
        guarding_forget(&tuning->guarding);
        if (!reopen_tuner(session, &unopened, err))
            return false;
    }
    say("tuning %s: %" PRId64 " bytes, from %u compile%s%s", session->name, tally->plain.code,
        session->work.unit_count, text_plural(session->work.unit_count),
        unopened.workload->mode != WORKLOAD_WHOLE ? ""
        : session->pieces.link_compiles           ? " and a link with sources of its own"
                                                  : " and an LTO link");
    if (tally->untuned.code != tally->plain.code)
        say("warning: compiled and linked again, it has %" PRId64
            " bytes, so figures before the last may be off",
            tally->untuned.code);
    size_t shared = filing_fix_shared(&tuning->file, session->name, &session->work);
    if (!shared)
        return true;
    say("it shares %zu compile%s with another target of %s, whose advice stays", shared,
        text_plural(shared), tuning->output);
    session->work.about.plain = tally->plain.code;
    if (!reopen_tuner(session, &unopened, err))
        return false;
    struct faults faults = {0};
    bool ok = *tuning->guarding.lack.text || tally_check(tally, tally->plains, &faults, err);
    faults_describe(&faults, err);
    ok = ok && (!faults.count || FAIL(err,
                                      "that advice fails a guard here (tune this target first, or "
                                      "give it a file of its own): %s",
                                      err->text));
    faults_free(&faults);
    return ok;
}

static void tell_guards(struct session *session)
{
    struct tuning *tuning = session->tuning;
    const struct note *stage = build_workload_align_stages(&session->work, &session->journal);
    session->work.about.keep = &tuning->keep;
    session->work.about.memory = &session->memory;
    session->work.about.placed = &session->placed;
    tuning->tuner.search.spared = session->elsewhere.count ? &session->elsewhere : NULL;
    tuning->guarding.terms.has_loose_floats = kind_has_loose_floats(&session->work.user_flags);
    if (stage)
        say("the links of %s and %s may pass addresses on, so all that they do not share stays "
            "plain (if they are separate programs, give a build of %s alone)",
            text_basename(stage->output), session->work.about.name, session->work.about.name);
}

/* Only a trial may show that a rule does not pay. */
static bool can_try_old_rules(struct session *session, struct err *err)
{
    struct tuning *tuning = session->tuning;
    const struct build_workload *work = &session->work;
    const struct advice_unit *unit =
        filing_untried(&tuning->file, session->name, work, tuning->tuner.tally.plains);
    return !unit ||
           FAIL(err, "%s has rules for %s that this run cannot try, so it stays as it is: %s",
                tuning->output, unit->path,
                !unit->output && *work->workload.lack.text
                    ? work->workload.lack.text
                    : "the build links it, but it was left out or not compiled (it must be "
                      "a clean build)");
}

static bool prove_and_time(struct session *session, struct err *err)
{
    bool ok = true;
    for (bool is_due = true; ok && is_due;) {
        is_due = false;
        ok = session_prove(session, err) &&
             (!session->tuning->runs.count || speed_measure(&session->speed, &is_due, err));
    }
    session->tuning->speed = session->tuning->runs.count ? &session->speed : NULL;
    return ok;
}

static bool search(struct session *session, struct err *err)
{
    struct tuning *tuning = session->tuning;
    struct speed *speed = &session->speed;
    struct tuner *tuner = &tuning->tuner;
    struct tally *tally = &tuner->tally;
    const struct advice_target *filed = filing_find(&tuning->file, session->name);
    if (!tuning_begin(tuning, &session->work.workload, filed, err))
        return false;
    warn_of_lack(session);
    tell_guards(session);
    session_suit_arduino(session);
    if (!open_tuner(session, err) || !can_try_old_rules(session, err) ||
        (tuning->runs.count && !speed_open(speed, tuner, session->scratch.dir, err)))
        return false;
    session_find_hints(session);
    const bool is_timed = speed_has_aims(speed) && !*tuning->guarding.lack.text;
    const uint64_t proof_ms = session->build.build_ms + session->build.test_ms +
                              (tuning->runs.count ? speed_reserve_ms(speed) : 0);
    if (!(is_timed ? tuning_prepare : tuning_resume)(tuning, filed, proof_ms, err) ||
        (is_timed && !session_resume_timed(session, err)))
        return false;
    bool is_found = is_timed ? session_search_timed(session, err) : tuner_run(tuner, err);
    /* A first request ends the search, and a second whatever is left. */
    tuner->pool.is_interrupted &= is_timed;
    if (is_found && prove_and_time(session, err))
        return conclude(session, err);
    session_draft(session, tally->bests, tally->best.code);
    if (!(tuner->pool.is_interrupted = signals_take(session->build.cancel, 0)) || !is_found ||
        session->build.test || tuning->runs.count)
        return tuning_keep_unchecked(tuning, &session->draft, err);
    say("interrupted, so the build is unfinished, and %s is not tuned until it runs with the "
        "advice",
        session->work.about.name);
    session->ending = ENDING_IDLE;
    return conclude(session, err);
}

bool tune_build(struct tuning *tuning, char *const *command, struct err *err)
{
    struct session session = {tuning, {command, .cancel = signals_open_requests()}};
    bool ok =
        tuning_claim_output(tuning, err) && watch(&session, err) && take_settings(&session, err);
    if (ok)
        foresee(&session);
    if (ok)
        say_progress("reading %u source%s", session.pieces.used_count,
                     text_plural(session.pieces.used_count));
    ok = ok &&
         build_workload_open(&session.work, &session.target, &session.pieces, session.scratch.dir,
                             tuning->tuner.budget.width, session.build.cancel, err) &&
         search(&session, err);
    signals_take(session.build.cancel, 0);
    tuner_free(&tuning->tuner);
    speed_free(&session.speed);
    free(session.profile);
    memory_free(&session.memory);
    map_free(&session.elsewhere);
    map_free(&session.placed);
    advice_free(&session.draft);
    build_workload_free(&session.work);
    pieces_free(&session.pieces);
    journal_free(&session.journal);
    scratch_close(&session.scratch);
    user_build_free(&session.build);
    free(session.target.path);
    free(session.target.image);
    free(session.name);
    return ok;
}
