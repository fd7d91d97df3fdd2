/* `ccgym tune -- BUILD`: it watches the build, searches, and then proves the result by building
 * again. */
#include "base/file.h"
#include "base/text.h"
#include "clients/cli/client/user_build.h"
#include "clients/cli/command/tuning.h"
#include "clients/cli/system/say.h"
#include "clients/cli/system/signals.h"
#include "clients/cli/tune/culprit.h"
#include "clients/cli/tune/filing.h"
#include "clients/cli/tune/result.h"
#include "clients/cli/tune/target_report.h"

#include <inttypes.h>
#include <unistd.h>

struct session {
    struct tuning *tuning;
    struct user_build build;
    struct scratch scratch;
    struct journal journal;
    struct target target;
    struct pieces pieces;
    struct build_workload work;
    char *name; /* the target's, in the advice file */

    struct advice_file draft;
    enum ending ending; /* of the build under the draft */
};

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
    if (!is_built && !user_build_overflowed(build)) {
        say_lines("build: ", buf_text(&build->said));
        return FAIL(err, "the build fails without advice: %s", failure.text);
    }
    if (!journal_read(&session->journal, session->scratch.dir, err) ||
        !target_choose(&session->target, &session->journal, session->tuning->target, !is_built,
                       err))
        return false;
    if (!is_built)
        say("%s does not fit yet, so it is measured by a link that lets it overflow",
            text_basename(session->target.path));
    session->name = filing_name(&session->tuning->file, session->target.path);
    return pieces_find(&session->pieces, &session->journal, &session->target, err);
}

static bool take_settings(struct session *session, struct err *err)
{
    struct tuning *tuning = session->tuning;
    struct stacks *stacks = &tuning->tuner.search.experience.prices.stacks;
    const struct advice_target *filed = filing_find(&tuning->file, session->name);
    uint64_t growth = 0;
    if (!tuning->stack_growth && (tuning->stack_growth = advice_setting(filed, "max-stack-growth")))
        say("resuming with the file's --max-stack-growth of %s", tuning->stack_growth);
    if (tuning->stack_growth && !strcmp(tuning->stack_growth, "none"))
        tuning->stack_growth = NULL;
    if (tuning->stack_growth && !text_to_bytes(tuning->stack_growth, &growth))
        return FAIL(err, "%s: max-stack-growth takes a number of bytes, not \"%s\"", tuning->output,
                    tuning->stack_growth);
    stacks->has_limit = tuning->stack_growth;
    stacks->most_growth = growth < INT32_MAX ? (int64_t)growth : INT32_MAX;
    tuning->tuner.search.experience.prices.objective = OBJECTIVE_TEXT;
    if (!tuning_take_command(tuning, "--test", &tuning->test, advice_setting(filed, "test"), err))
        return false;
    session->build.test = tuning->test;
    if (!session->target.plain || user_build_test_plain(&session->build, err))
        return true;
    say_lines("--test: ", buf_text(&session->build.said));
    return FAIL_WITHIN(err, "--test fails without advice");
}

static bool is_asked(const struct session *session, const struct lever *lever)
{
    size_t kind = 0;
    while (kinds[kind] != kind_named(lever->kind))
        kind++;
    return session->work.asks[kind];
}

static bool choose_levers(struct session *session, struct err *err)
{
    const struct lever **chosen = session->tuning->levers, **kept = chosen;
    const struct err *lack = &session->work.lack;
    bool lacks_any = false;
    for (; *chosen; chosen++) {
        if (!is_asked(session, *chosen) && session->tuning->has_levers)
            return FAIL(err, "this build has no %s decisions: %s", (*chosen)->kind,
                        kind_named((*chosen)->kind)->asker == ASKER_LINK
                            ? "they are made in an LTO link by lld"
                            : lack->text);
        if (is_asked(session, *chosen))
            *kept++ = *chosen;
        else
            lacks_any |= kind_named((*chosen)->kind)->asker == ASKER_PLUGIN;
    }
    *kept = NULL;
    if (lacks_any)
        say("warning: %s; so no passes are skipped or added, which is where most of the gain comes "
            "from",
            lack->text);
    else if (*lack->text &&
             !session->work.link.compiler.plugin == !session->work.units[0].compiler.plugin)
        say("warning: %s; so only the compiles are tuned, and not the link, where most of the gain "
            "is",
            lack->text);
    return true;
}

static void make_draft(struct session *session, struct snapshot *const *snapshots, int64_t size)
{
    const struct tuning *tuning = session->tuning;
    const struct note *link = session->target.link;
    struct advice_target target = {mem_string(session->name),
                                   mem_string(session->work.workload.compiler)};
    char *linked = link ? filing_name(&tuning->file, link->output) : NULL;
    advice_set(&target, "measure", measure_names[session->target.measure]);
    advice_set_number(&target, "plain", tuning->tuner.tally.plain.code);
    advice_set_number(&target, "size", size);
    advice_set(&target, "linked", linked);
    advice_set(&target, "test", tuning->test);
    advice_set(&target, "max-stack-growth", tuning->stack_growth);
    advice_free(&session->draft);
    session->draft = advice_copy(&tuning->file);
    filing_store(&session->draft, &session->work, &session->journal, snapshots, target);
    free(linked);
}

static bool build_draft(struct session *session, struct err *err)
{
    struct output *claim = &session->tuning->claim;
    const char *name = text_basename(session->tuning->path);
    struct buf text = {0};
    char *path = file_resolve(claim->drafts, name);
    advice_write(&text, &session->draft);
    bool ok = output_write(claim, name, text.data, text.size, err) &&
              user_build_advise(&session->build, path, &session->ending, err);
    unlink(path);
    buf_free(&text);
    free(path);
    return ok;
}

static bool still_overflows(const struct session *session)
{
    return session->ending == ENDING_BUILD_FAILED && user_build_overflowed(&session->build);
}

static bool examine(void *owner, const struct tryout *tryout, bool *passes, struct err *err)
{
    struct session *session = owner;
    make_draft(session, tryout->snapshots, tryout->size.code);
    bool ok =
        build_draft(session, err) &&
        (!still_overflows(session) ||
         FAIL(
             err,
             "the advice at fault cannot be found, as the target does not fit without most of it"));
    *passes = session->ending == ENDING_PASSED;
    return ok;
}

static bool drop_culprits(struct session *session, struct err *err)
{
    struct tuner *tuner = &session->tuning->tuner;
    bool is_test = session->ending == ENDING_TEST_FAILED;
    say_lines(is_test ? "--test: " : "build: ", buf_text(&session->build.said));
    say("%s under the advice (%s)", is_test ? "--test fails" : "the build fails", err->text);
    return culprits_drop(tuner, (struct examiner){examine, session}, err) &&
           (!tally_breaks_limit(&tuner->tally, tuner->tally.bests) ||
            FAIL(err, "without that advice, a frame grows by more than --max-stack-growth"));
}

/* The rebuilt file has the last word. */
static bool take_rebuilt_size(struct session *session, struct err *err)
{
    struct tally *tally = &session->tuning->tuner.tally;
    int64_t size = built_size(&session->build.built, &session->draft,
                              filing_find(&session->draft, session->name));
    if (size >= 0 && size != tally->best.code) {
        say("warning: the search made %s %" PRId64 " bytes, and the build %" PRId64
            " (is the build repeatable?)",
            session->work.about.name, tally->best.code, size);
        tally_impose(tally, tally->bests, (struct weight){size});
    }
    if (tally->best.code <= tally->untuned.code)
        return true;
    tally_impose(tally, tally->plains, tally->untuned);
    make_draft(session, tally->bests, tally->best.code);
    return build_draft(session, err);
}

/* Other targets may take in units whose rules have changed. */
static void measure_others(struct session *session)
{
    struct advice_file *draft = &session->draft;
    for (struct advice_target *other = draft->targets; other < draft->targets + draft->target_count;
         other++) {
        int64_t size = strcmp(other->name, session->name) != 0
                           ? built_size(&session->build.built, draft, other)
                           : -1;
        if (size < 0 || size == advice_number(other, "size"))
            continue;
        say("%s%s is now %" PRId64 " bytes, and was %" PRId64 " (tune it again)",
            size > advice_number(other, "plain") ? "warning: larger than plain: " : "", other->name,
            size, advice_number(other, "size"));
        advice_set_number(other, "size", size);
    }
}

/* Leaves the draft to be written. */
static bool prove(struct session *session, struct err *err)
{
    struct tuner *tuner = &session->tuning->tuner;
    struct tally *tally = &tuner->tally;
    say_progress("building with the advice");
    make_draft(session, tally->bests, tally->best.code);
    if (!build_draft(session, err))
        return false;
    if (session->ending == ENDING_IDLE && session->build.test)
        return FAIL(err, "the build compiled nothing the second time, so the advice is untested "
                         "(it must be a clean build)");
    if (session->ending == ENDING_IDLE)
        say("warning: the build compiled nothing the second time, so %s is still plain (it should "
            "be a clean build, as with make -B)",
            session->work.about.name);
    else if (still_overflows(session))
        say_lines("build: ", buf_text(&session->build.said));
    else if ((session->ending != ENDING_PASSED && !drop_culprits(session, err)) ||
             !take_rebuilt_size(session, err))
        return false;
    make_draft(session, tally->bests, tally->best.code);
    measure_others(session);
    return true;
}

static bool conclude(struct session *session, struct err *err)
{
    struct tuner *tuner = &session->tuning->tuner;
    struct buf table = {0}, page = {0};
    struct err summary;
    say_progress("finding what each lever saved");
    if (!signals_take(session->build.cancel, 0) && !tuner->pool.is_interrupted)
        findings_credit_levers(tuner, &(struct err){""});
    target_report(&table, &page, &tuner->tally);
    target_report_summary(&summary, &tuner->tally);
    bool ok = tuning_conclude(session->tuning, &session->draft, &table, &page, summary.text, err) &&
              (!still_overflows(session) ||
               FAIL(err, "%s does not fit even so (tuning again goes on from here)",
                    session->work.about.name));
    buf_free(&table);
    buf_free(&page);
    return ok;
}

/* The proof and the report need their part of the budget. */
static void reserve_time(struct session *session)
{
    struct tuner *tuner = &session->tuning->tuner;
    uint64_t round = 0, left = (uint64_t)fmax(budget_left_ms(&tuner->budget), 0);
    for (size_t i = 0; i < tuner->search.module_count; i++)
        round += tuner->tally.plains[i] ? tuner->tally.plains[i]->millis : 0;
    uint64_t wanted =
        session->build.build_ms + session->build.test_ms + 5 * round / 2 / tuner->budget.width;
    tuner->budget.deadline_ms -= wanted < left / 2 ? wanted : left / 2;
    if (!left)
        say("warning: building and measuring have used up the --budget, so there is no time to "
            "search");
}

static bool search(struct session *session, struct err *err)
{
    struct tuning *tuning = session->tuning;
    struct tuner *tuner = &tuning->tuner;
    struct tally *tally = &tuner->tally;
    size_t shared = filing_fix_shared(&tuning->file, session->name, &session->work);
    if (shared)
        say("%zu of its compiles are shared with another target of %s, whose advice they keep",
            shared, tuning->output);
    tuner->workload = &session->work.workload;
    tuning_compare_compilers(tuning, filing_find(&tuning->file, session->name));
    if (!tuner_open(tuner, tuning->levers, err))
        return false;
    say("tuning %s: %" PRId64 " bytes, from %u compile%s%s", session->name, tally->plain.code,
        session->work.unit_count, text_plural(session->work.unit_count),
        tuner->workload->link ? "" : " and an LTO link");
    if (tally->untuned.code != tally->plain.code && !session->work.about.has_fixed_rules)
        say("warning: compiled and linked again, it has %" PRId64
            " bytes, so figures before the last may be off",
            tally->untuned.code);
    if (!result_resume(&tuning->file, tuner, err))
        return false;
    reserve_time(session);
    bool is_found = tuner_run(tuner, err);
    /* A first request ends the search, and a second whatever is left. */
    tuner->pool.is_interrupted = false;
    if (is_found && prove(session, err))
        return conclude(session, err);
    if (is_found && !session->build.test &&
        (tuner->pool.is_interrupted = signals_take(session->build.cancel, 0)))
        return conclude(session, err);
    make_draft(session, tally->bests, tally->best.code);
    return tuning_keep_unchecked(tuning, &session->draft, err);
}

bool tune_build(struct tuning *tuning, char *const *command, struct err *err)
{
    struct session session = {tuning, {command, .cancel = signals_open_requests()}};
    bool ok =
        tuning_claim_output(tuning, err) && watch(&session, err) && take_settings(&session, err);
    if (ok)
        say_progress("reading %u source%s", session.pieces.used_count,
                     text_plural(session.pieces.used_count));
    ok = ok &&
         build_workload_open(&session.work, &session.target, &session.pieces, session.scratch.dir,
                             tuning->tuner.budget.width, session.build.cancel, err) &&
         choose_levers(&session, err) && search(&session, err);
    tuner_free(&tuning->tuner);
    advice_free(&session.draft);
    build_workload_free(&session.work);
    pieces_free(&session.pieces);
    journal_free(&session.journal);
    scratch_close(&session.scratch);
    user_build_free(&session.build);
    free(session.target.path);
    free(session.name);
    return ok;
}
