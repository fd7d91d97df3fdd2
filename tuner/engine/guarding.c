#include "tuner/engine/guarding.h"

#include "base/clock.h"
#include "base/list.h"

static void keep_in_both(struct guarding *guarding, uint64_t function)
{
    map_at(&guarding->terms.kept, function);
    map_at(&guarding->part_terms.kept, function);
}

/* The compiler knows of assembly, and the binary does not. gcc's options reach a function whatever
 * its attributes. */
static void keep_what_compiler_names(struct guarding *guarding, const struct snapshot *plain)
{
    for (const struct step *step = plain->steps; step < plain->steps + plain->step_count; step++)
        if (step->risk == RISK_ASSEMBLY && step->is_late &&
            plain->functions[step->function].is_emitted)
            keep_in_both(guarding, plain->functions[step->function].lasting_hash);
    for (uint32_t i = 0; i < plain->function_count; i++)
        if (plain->functions[i].must_stay && plain->functions[i].is_emitted)
            keep_in_both(guarding, plain->functions[i].lasting_hash);
}

static void add_blames(struct guarding *guarding, struct map *blames, const struct faults *faults)
{
    for (const struct fault *fault = faults->items; fault < faults->items + faults->count;
         fault++) {
        if (fault->is_blameless)
            continue;
        uint64_t *blame = map_at(blames, lasting_hash(fault->function));
        *blame = fault->text || *blame == BLAME_WHOLE ? BLAME_WHOLE : BLAME_SHARED;
        map_at(&guarding->refused, lasting_hash(fault->function));
    }
}

/* What a compiler learns of a callee can change its caller's code. */
static void suspect_callees(struct snapshot *snapshot, const struct binary *code,
                            const struct map *blames)
{
    struct map callees = {0};
    for (const struct label *label = code->labels; label < code->labels + code->label_count;
         label++) {
        const struct routine *routine = &code->routines[label->routine];
        for (uint32_t i = 0;
             map_get(blames, label->lasting) == BLAME_WHOLE && i < routine->call_count; i++)
            if (routine->calls[i].callee != ROUTINE_BY_POINTER)
                *map_at(&callees, lasting_hash(code->routines[routine->calls[i].callee].name)) =
                    BLAME_SUSPECT;
    }
    snapshot_blame(snapshot, &callees);
    map_free(&callees);
}

/* From now on, the functions that are to blame for a whole target's faults get less room. */
static void tighten(struct guarding *guarding, const struct faults *faults)
{
    for (const struct fault *fault = faults->items; fault < faults->items + faults->count;
         fault++) {
        uint64_t function = lasting_hash(fault->function);
        if (fault->is_blameless)
            continue;
        if (fault->guard == guard_stack_name && map_get(&guarding->outline.allowances, function))
            *map_at(&guarding->outline.allowances, function) = 0;
        else if (guarding->part_count)
            map_at(&guarding->part_terms.kept, function);
    }
}

static struct binary **reference_for(struct guarding *guarding, size_t module)
{
    if (guarding->workload->mode == WORKLOAD_WHOLE)
        return &guarding->whole;
    if (!guarding->parts)
        guarding->parts = mem_alloc((guarding->part_count = guarding->workload->module_count) *
                                    sizeof(struct binary *));
    return &guarding->parts[module];
}

static void judge_trial(struct constraint *constraint, struct trial *trial, bool is_confirmation)
{
    struct guarding *guarding = OWNER(constraint, struct guarding, constraint);
    uint64_t started_ms = clock_millis();
    struct binary **plain = reference_for(guarding, trial->module);
    guarding->millis += trial->lap.reading_ms;
    if (!*plain) {
        if (!*guarding->lack.text)
            binary_can_be_checked(trial->code, &guarding->lack);
        keep_what_compiler_names(guarding, trial->snapshot);
        *plain = trial->code;
        trial->code = NULL;
        return;
    }
    bool is_target = plain == &guarding->whole && !trial_was_focused(trial);
    bool is_whole = is_target || !workload_has_target(guarding->workload);
    struct map blames = {0};
    struct faults faults =
        guards_check(*plain, trial->code, is_whole ? &guarding->terms : &guarding->part_terms,
                     is_whole ? NULL : &guarding->outline);
    trial->snapshot->is_refused = faults.count && is_target;
    add_blames(guarding, &blames, &faults);
    snapshot_blame(trial->snapshot, &blames);
    suspect_callees(trial->snapshot, trial->code, &blames);
    if (is_confirmation && is_target)
        tighten(guarding, &faults);
    map_free(&blames);
    faults_free(&faults);
    guarding->millis += clock_millis() - started_ms;
}

static bool judge_link(struct constraint *constraint, const struct buf *linked, struct map *blames)
{
    struct guarding *guarding = OWNER(constraint, struct guarding, constraint);
    struct faults faults = {0};
    bool holds =
        guarding_check(guarding, NULL, linked, &faults, &(struct err){""}) && !faults.count;
    add_blames(guarding, blames, &faults);
    tighten(guarding, &faults);
    faults_free(&faults);
    return holds;
}

struct constraint *guarding_constraint(struct guarding *guarding, const struct workload *workload)
{
    guarding->workload = workload;
    guarding->constraint = (struct constraint){judge_trial, judge_link};
    return &guarding->constraint;
}

bool guarding_begin(struct guarding *guarding, const struct buf *linked, struct err *err)
{
    if (*guarding->lack.text || guarding->outline.pointer_cycle)
        return true;
    if (!guarding->whole && !(guarding->whole = binary_read(linked, 1, "", err)))
        return false;
    if (!binary_can_be_checked(guarding->whole, &guarding->lack))
        return true;
    guarding->outline = stack_outline_of(guarding->whole, guarding->terms.stack);
    guarding->part_terms.stack = guarding->terms.stack;
    guarding->part_terms.has_loose_floats = guarding->terms.has_loose_floats;
    for (size_t i = 0; guarding->keep && i < guarding->keep->count; i++)
        if (!guard_terms_keep(&guarding->terms, guarding->whole, guarding->keep->items[i], err) ||
            !guard_terms_keep(&guarding->part_terms, guarding->whole, guarding->keep->items[i],
                              err))
            return false;
    return true;
}

bool guarding_check(struct guarding *guarding, const struct buf *plain, const struct buf *tuned,
                    struct faults *faults, struct err *err)
{
    uint64_t started_ms = clock_millis();
    struct binary *given = plain ? binary_read(plain, 1, "", err) : NULL;
    const struct binary *before = plain ? given : guarding->whole;
    struct binary *after = before ? binary_read(tuned, 1, "", err) : NULL;
    bool ok = after && binary_can_be_checked(before, err) && binary_can_be_checked(after, err);
    *faults = ok ? guards_check(before, after, &guarding->terms, NULL) : (struct faults){0};
    binary_free(given);
    binary_free(after);
    guarding->millis += clock_millis() - started_ms;
    return ok;
}

void guarding_rebase(struct guarding *guarding, size_t module)
{
    if (module >= guarding->part_count)
        return;
    binary_free(guarding->parts[module]);
    guarding->parts[module] = NULL;
}

void guarding_forget(struct guarding *guarding)
{
    guarding_free(guarding);
    *guarding = (struct guarding){guarding->terms, guarding->keep};
}

void guarding_free(struct guarding *guarding)
{
    while (guarding->part_count)
        binary_free(guarding->parts[--guarding->part_count]);
    free(guarding->parts);
    binary_free(guarding->whole);
    stack_outline_free(&guarding->outline);
    map_free(&guarding->terms.kept);
    map_free(&guarding->part_terms.kept);
    map_free(&guarding->refused);
}
