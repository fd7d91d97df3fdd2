#include "tuner/engine/culprit.h"

#include "base/hash.h"
#include "base/text.h"
#include "driver/system/say.h"
#include "tuner/binary/demangle.h"

enum { MOST_CULPRITS = 8 };

struct inquiry {
    struct tuner *tuner;
    struct examiner examiner;
    struct findings findings;
    size_t sound;        /* how many of the first are known to pass together */
    struct map suspects; /* functions that have had a culprit */
};

static bool try_first(struct inquiry *inquiry, size_t count, bool *passes, struct err *err)
{
    struct tryout tryout = {count};
    bool ok = findings_try(&inquiry->findings, inquiry->tuner, &tryout, 1, err) &&
              inquiry->examiner.examine(inquiry->examiner.owner, &tryout, passes, err);
    if (ok && *passes && count == inquiry->findings.count)
        tally_impose(&inquiry->tuner->tally, tryout.snapshots, tryout.size);
    tryout_free(&tryout, inquiry->tuner->search.module_count);
    return ok;
}

/* Until the first rule that fails is the one after those that are sound. */
static bool bisect(struct inquiry *inquiry, struct err *err)
{
    for (size_t failing = inquiry->findings.count; failing - inquiry->sound > 1;) {
        size_t middle = inquiry->sound + (failing - inquiry->sound) / 2;
        bool passes;
        say_progress("looking for the advice at fault, among %zu rules", failing - inquiry->sound);
        if (!try_first(inquiry, middle, &passes, err))
            return false;
        *(passes ? &inquiry->sound : &failing) = middle;
    }
    return true;
}

/* A function with a second culprit loses all of its remaining rules. */
static void drop_next(struct inquiry *inquiry)
{
    struct findings *findings = &inquiry->findings;
    const struct step *step = findings->items[inquiry->sound].step;
    bool drops_all = *step->context && (*map_at(&inquiry->suspects, hash_text(0, step->context)))++;
    char *function = demangle(step->context), *subject = demangle(step->subject);
    say("dropping the advice at fault: %s%s%s%s%s (%s)%s",
        step->kind->choice_name(step->subject, (size_t)step->advice), *subject ? " " : "", subject,
        *function ? " in " : "", function, step->kind->name,
        drops_all ? ", and the rest for that function" : "");
    size_t kept = inquiry->sound;
    for (size_t i = inquiry->sound + 1; i < findings->count; i++)
        if (!drops_all || findings->items[i].step->context != step->context)
            findings->items[kept++] = findings->items[i];
    findings->count = kept;
    free(function);
    free(subject);
}

bool culprits_drop(struct tuner *tuner, struct examiner examiner, struct err *err)
{
    struct inquiry inquiry = {tuner, examiner, findings_of(tuner)};
    bool ok = true, passes = false;
    for (unsigned culprits = 1; ok && !passes; culprits++) {
        bool is_sound = inquiry.sound < inquiry.findings.count;
        ok = bisect(&inquiry, err) &&
             (inquiry.sound || !is_sound || try_first(&inquiry, 0, &is_sound, err)) &&
             (is_sound || FAIL(err, "%s",
                               inquiry.sound ? "it now fails under advice that passed before"
                                             : examiner.if_none_passes));
        if (ok)
            drop_next(&inquiry);
        size_t rest = inquiry.findings.count - inquiry.sound;
        if (ok && culprits == MOST_CULPRITS && rest) {
            say("so many are at fault that %zu more rule%s go untried", rest, text_plural(rest));
            inquiry.findings.count = inquiry.sound;
        }
        ok = ok && try_first(&inquiry, inquiry.findings.count, &passes, err);
    }
    map_free(&inquiry.suspects);
    findings_free(&inquiry.findings);
    return ok;
}
