/* The proof of what a search has found: the user's own build and tests, under its advice. */
#include "base/file.h"
#include "base/text.h"
#include "driver/system/say.h"
#include "tuner/engine/culprit.h"
#include "tuner/session/filing.h"
#include "tuner/session/session.h"

#include <inttypes.h>

void session_draft(struct session *session, struct snapshot *const *snapshots, int64_t size)
{
    const struct tuning *tuning = session->tuning;
    const struct note *link = session->target.link;
    struct advice_target target = {mem_string(session->name),
                                   mem_string(session->work.workload.compiler->version)};
    char *linked = link ? filing_name(&tuning->file, link->output) : NULL;
    advice_set(&target, "measure", measure_names[session->target.measure]);
    advice_set_number(&target, "plain", tuning->tuner.tally.plain.code);
    advice_set_number(&target, "size", size);
    advice_set(&target, "linked", linked);
    advice_set(&target, "test", tuning->test);
    advice_set(&target, "max-stack-growth", tuning->stack_growth);
    for (size_t i = 0; link && i < link->words.count; i++)
        if (text_starts(link->words.items[i], "-mmcu=") && text_ends(link->output, ARDUINO_SUFFIX))
            advice_set(&target, "chip", link->words.items[i] + strlen("-mmcu="));
    advice_set(&target, "region", tuning->region);
    advice_set(&target, "sections", session->placed.count ? "guarded" : NULL);
    for (size_t i = 0; i < tuning->keep.count; i++)
        STRV_ADD(&target.settings, "keep", tuning->keep.items[i]);
    session_file_runs(session, snapshots, &target);
    advice_set(&target, "guards", "target");
    /* Such a compiler would otherwise fall back wherever the file has no rules of its kinds. */
    for (size_t i = 0; i < session->journal.count; i++)
        if (session->journal.notes[i].cannot_ask && !session->journal.notes[i].obstacle)
            advice_set(&target, "asks", "options");
    advice_free(&session->draft);
    session->draft = advice_copy(&tuning->file);
    filing_store(&session->draft, &session->work, &session->journal, snapshots, target);
    free(linked);
}

/* On the files that the two builds really made, unless those are stripped or gone. */
static bool guard_build(struct session *session, struct snapshot *const *snapshots, struct err *err)
{
    struct tuning *tuning = session->tuning;
    const struct note *link = session->target.link;
    struct buf plain = {0}, tuned = {0};
    struct faults faults = {0};
    bool ok = (link && link->linked && file_read(link->linked, SIZE_MAX / 2, &plain, err) &&
               file_read(link->output, SIZE_MAX / 2, &tuned, err) &&
               guarding_check(&tuning->guarding, &plain, &tuned, &faults, err)) ||
              tally_check(&tuning->tuner.tally, snapshots, &faults, err);
    if (ok)
        faults_describe(&faults, err);
    else
        err_prefix(err, "the guards cannot check the tuned build");
    session->ending = faults.count ? ENDING_GUARD_FAILED : session->ending;
    faults_free(&faults);
    buf_free(&plain);
    buf_free(&tuned);
    return ok;
}

static bool build_draft(struct session *session, struct snapshot *const *snapshots, struct err *err)
{
    struct buf text = {0};
    struct path path = file_in(session->scratch.dir, "draft.advice");
    advice_write(&text, &session->draft);
    bool ok = file_replace(path.text, text.data, text.size, err) &&
              user_build_advise(&session->build, &session->draft, path.text, &session->ending, err);
    if (ok && session->ending == ENDING_PASSED && !*session->tuning->guarding.lack.text)
        ok = guard_build(session, snapshots, err);
    if (ok && session->ending == ENDING_PASSED && session->tuning->runs.count &&
        !runs_check(&session->speed.runs, NULL, NULL, err)) {
        session->ending = ENDING_RUN_FAILED;
        ok = !file_is_readable(session->build.cancel) || FAIL(err, "interrupted");
    }
    buf_free(&text);
    return ok;
}

bool session_overflows(const struct session *session)
{
    return session->ending == ENDING_BUILD_FAILED && session->has_plain_failed;
}

static bool examine(void *owner, const struct tryout *tryout, bool *passes, struct err *err)
{
    struct session *session = owner;
    session_draft(session, tryout->snapshots, tryout->size.code);
    bool ok =
        build_draft(session, tryout->snapshots, err) &&
        (!session_overflows(session) ||
         FAIL(
             err,
             "the advice at fault cannot be found, as the target does not fit without most of it"));
    *passes = session->ending == ENDING_PASSED;
    return ok;
}

/* Wrong code may show only now and then. So a failure that does not repeat is excused only if the
 * plain build fails now and then too. */
static bool excuse_failure(struct session *session, const char *what, struct err *err)
{
    enum { PLAIN_TRIES = 4 };
    struct tally *tally = &session->tuning->tuner.tally;
    session_draft(session, tally->plains, tally->untuned.code);
    for (int i = 0; i < PLAIN_TRIES && session->ending == ENDING_PASSED; i++)
        if (!build_draft(session, tally->plains, err))
            return false;
    if (session->ending == ENDING_PASSED)
        return FAIL(err,
                    "%s fails only now and then under the advice, and passed %d more times without "
                    "it, so the advice at fault cannot be found (look for undefined behaviour or a "
                    "race)",
                    what, PLAIN_TRIES);
    say("warning: %s also fails now and then without advice, so the advice stays", what);
    session_draft(session, tally->bests, tally->best.code);
    for (int i = 0; i < PLAIN_TRIES && session->ending != ENDING_PASSED; i++)
        if (!build_draft(session, tally->bests, err))
            return false;
    return session->ending == ENDING_PASSED;
}

static bool drop_culprits(struct session *session, struct err *err)
{
    struct tuner *tuner = &session->tuning->tuner;
    bool is_test = session->ending == ENDING_TEST_FAILED,
         is_run = session->ending == ENDING_RUN_FAILED;
    bool is_guard = session->ending == ENDING_GUARD_FAILED;
    const char *what = is_test ? "--test" : is_run ? "--run" : is_guard ? "a guard" : "the build";
    if (!is_guard)
        say_lines(is_test  ? "--test: "
                  : is_run ? "--run: "
                           : "build: ",
                  buf_text(is_run ? &session->speed.runs.said : &session->build.said));
    say("%s fails under the advice (%s)", what, err->text);
    if (!is_guard && !build_draft(session, tuner->tally.bests, err))
        return false;
    if (session->ending == ENDING_PASSED)
        return excuse_failure(session, what, err);
    const char *if_none = session->work.about.has_fixed_rules
                              ? "it fails under the advice of another target, on compiles that the "
                                "two share (tune that one with this --test too)"
                              : "it now fails with no advice too";
    return culprits_drop(tuner, (struct examiner){examine, session, if_none}, err);
}

/* The rebuilt file has the last word. */
static bool take_rebuilt_size(struct session *session, struct err *err)
{
    struct tally *tally = &session->tuning->tuner.tally;
    int64_t size =
        session->build.sizes[filing_find(&session->draft, session->name) - session->draft.targets];
    const char *named = session->target.image ? session->target.image : session->target.path;
    int64_t length = 0;
    if (session->has_plain_failed && !file_stamp(named))
        return FAIL(err, "the build now passes, but has not made %s", named);
    if (session->has_plain_failed && session->target.measure == MEASURE_IMAGE &&
        target_size_of_file(named, MEASURE_IMAGE, &length, err) && length > size)
        say("%s is padded to %" PRId64 " bytes, which the figures leave out", text_basename(named),
            length);
    if (size >= 0 && size != tally->best.code) {
        say("warning: the search made %s %" PRId64 " bytes, and the build %" PRId64
            " (is the build repeatable?)",
            session->work.about.name, tally->best.code, size);
        tally_impose(tally, tally->bests, (struct weight){size});
    }
    /* A trial that differs from the build may have started from more than the build has. */
    if (session->speed.aims.is_for_speed ||
        (tally->best.code < tally->untuned.code &&
         (tally->best.code < tally->plain.code || session->work.about.has_fixed_rules)) ||
        !memcmp(tally->bests, tally->plains,
                tally->search->module_count * sizeof(struct snapshot *)))
        return true;
    tally_impose(tally, tally->plains, tally->untuned);
    session_draft(session, tally->bests, tally->best.code);
    return build_draft(session, tally->bests, err);
}

/* Other targets may take in units whose rules have changed. */
static void measure_others(struct session *session)
{
    struct advice_file *draft = &session->draft;
    for (struct advice_target *other = draft->targets; other < draft->targets + draft->target_count;
         other++) {
        int64_t size = strcmp(other->name, session->name) != 0
                           ? session->build.sizes[other - draft->targets]
                           : -1;
        if (size < 0 || size == advice_number(other, "size"))
            continue;
        say("%s%s is now %" PRId64 " bytes, and was %" PRId64 " (tune it again)",
            size > advice_number(other, "plain") ? "warning: larger than plain: " : "", other->name,
            size, advice_number(other, "size"));
        advice_set_number(other, "size", size);
    }
}

bool session_prove(struct session *session, struct err *err)
{
    struct tuner *tuner = &session->tuning->tuner;
    struct tally *tally = &tuner->tally;
    say_progress("building with the advice");
    session_draft(session, tally->bests, tally->best.code);
    if (!build_draft(session, tally->bests, err))
        return false;
    if (session->ending == ENDING_IDLE && (session->build.test || session->tuning->runs.count))
        return FAIL(err, "the build compiled nothing the second time, so the advice is untested "
                         "(it must be a clean build)");
    if (session->ending == ENDING_IDLE)
        say("warning: the build compiled nothing the second time, so %s is still plain (it should "
            "be a clean build, as in sh -c 'make clean && make')",
            session->work.about.name);
    else if (session_overflows(session))
        say_lines("build: ", buf_text(&session->build.said));
    else if ((session->ending != ENDING_PASSED && !drop_culprits(session, err)) ||
             !take_rebuilt_size(session, err))
        return false;
    if (session->ending == ENDING_PASSED && session->build.fallbacks)
        say("warning: %" PRIu64
            " of the build's jobs could not take advice, so --verify will fail, and say why",
            session->build.fallbacks);
    if (session->ending == ENDING_PASSED && session->build.stale)
        say("warning: in the build, not every rule of %s matched, so --verify will fail (another "
            "target may need tuning again)",
            session->tuning->output);
    session_draft(session, tally->bests, tally->best.code);
    measure_others(session);
    return true;
}
