#include "tuner/session/tuning.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "driver/compiler/request.h"
#include "driver/system/cache.h"
#include "driver/system/say.h"
#include "kinds/level_menu.h"
#include "tuner/engine/findings.h"
#include "tuner/session/result.h"

#include <sys/stat.h>
#include <unistd.h>

bool tuning_is_same_file(const char *one, const char *other)
{
    char *ends[] = {file_follow(one), file_follow(other ? other : "/")};
    char *dirs[] = {file_dirname(ends[0]), file_dirname(ends[1])};
    bool is_same = file_stamp(dirs[0]) == file_stamp(dirs[1]) &&
                   !strcmp(text_basename(ends[0]), text_basename(ends[1]));
    for (size_t i = 0; i < COUNT(ends); i++) {
        free(ends[i]);
        free(dirs[i]);
    }
    return is_same;
}

static bool read_bound(const char *option, const char *text, double *ratio, struct err *err)
{
    char *number = text ? mem_copy(text, strlen(text) - text_ends(text, "%")) : NULL;
    double percent = INFINITY;
    bool ok = !text || !strcmp(text, "none") ||
              (text_to_number(number, &percent) && percent >= 0 && percent <= 1e6 &&
               (text_ends(text, "%") || percent == 0));
    *ratio = 1 + percent / 100;
    free(number);
    return ok || FAIL(err, "%s takes a share such as 2%% or none, and not \"%s\"", option, text);
}

bool tuning_read_aims(const struct tuning *tuning, struct aims *aims, struct err *err)
{
    const char *const *goals = NAMES("size", "speed");
    if (tuning->goal && !text_among(tuning->goal, goals))
        return FAIL(err, "unknown goal \"%s\"%s", tuning->goal,
                    text_hint(tuning->goal, goals).text);
    aims->is_for_speed = tuning->goal && !strcmp(tuning->goal, "speed");
    if (aims->is_for_speed && tuning->slowdown)
        return FAIL(err,
                    "--max-slowdown is for the goal of size (for speed there is --max-growth)");
    return read_bound("--max-slowdown", tuning->slowdown, &aims->most_time, err) &&
           read_bound("--max-growth", tuning->growth, &aims->most_size, err);
}

static bool check_report(const struct tuning *tuning, struct err *err)
{
    char *dir = file_dirname(tuning->page_path);
    bool ok = (access(dir, W_OK) == 0 || FAIL_SYSTEM(err, "cannot write in %s", dir)) &&
              (!tuning_is_same_file(tuning->page_path, tuning->output) ||
               FAIL(err, "--report would overwrite the advice")) &&
              (!tuning_is_same_file(tuning->page_path, tuning->model_path) ||
               FAIL(err, "--report would overwrite the model"));
    free(dir);
    return ok;
}

bool tuning_claim_output(struct tuning *tuning, struct err *err)
{
    struct buf *text = &tuning->old_text;
    struct stat status;
    bool ok = output_claim(&tuning->claim, tuning->path, err) && check_report(tuning, err);
    if (ok && stat(tuning->path, &status) == 0 && S_ISREG(status.st_mode))
        ok = file_read(tuning->path, SIZE_MAX / 2, text, err) &&
             (!text->size || advice_parse(&tuning->file, text->data, text->size, err) ||
              FAIL(err, "%s:%s", tuning->output, err->text));
    tuning->file.dir = file_tidy(NULL, tuning->output);
    *strrchr(tuning->file.dir, '/') = '\0';
    tuning->tuner.search.other_kinds = &tuning->file.levers;
    return ok;
}

/* An advice file may come from anyone, so its command is run only if this user has typed it. */
bool tuning_take_command(const struct tuning *tuning, const char *option, const char **command,
                         const char *filed, struct err *err)
{
    struct buf known = {0};
    bool is_known = filed && cache_get("commands", hash_text(0, filed), &known) &&
                    !strcmp(buf_text(&known), filed);
    buf_free(&known);
    if (!*command && filed && !is_known)
        return FAIL(err,
                    "%s was tuned with a %s that has not been run here. Give %s again, or "
                    "%s none to do without. It was: %s",
                    tuning->output, option, option, option, filed);
    if (!*command && filed)
        say("resuming with the file's %s: %s", option, *command = filed);
    if (*command && !strcmp(*command, "none"))
        *command = NULL;
    if (*command)
        cache_put("commands", hash_text(0, *command), *command, strlen(*command));
    return true;
}

static const char *why_unasked(const struct workload *workload, const struct kind *kind)
{
    bool is_gcc = workload->compiler->gcc;
    return is_gcc != (kind->asker == ASKER_GCC) && kind->asker != (ASKER_LAUNCHER | ASKER_LINK)
               ? (is_gcc ? "gcc's levers are options and gcc-gate" : "they are for gcc")
               : workload->lack.text;
}

bool tuning_begin(struct tuning *tuning, const struct workload *workload,
                  const struct advice_target *filed, struct err *err)
{
    const struct lever **kept = tuning->levers;
    const char *version = workload->compiler->version;
    tuning->tuner.workload = workload;
    for (const struct lever **lever = kept; *lever; lever++) {
        const struct kind *kind = kind_named((*lever)->kind);
        if (workload_asks(workload, kind))
            *kept++ = *lever;
        else if (tuning->has_levers)
            return FAIL(err, "this %s has no %s decisions: %s",
                        workload_has_target(workload) ? "build" : "corpus", kind->name,
                        why_unasked(workload, kind));
    }
    *kept = NULL;
    if (filed && filed->compiler && strcmp(filed->compiler, version) != 0)
        say("%s was tuned with %s, and this is %s", tuning->output, filed->compiler, version);
    return true;
}

/* Only a trial that the guards have checked may show that a rule does not pay. */
static bool may_replace(const struct tuning *tuning, const struct advice_target *filed,
                        struct err *err)
{
    const struct advice_file *file = &tuning->file;
    const struct workload *workload = tuning->tuner.workload;
    const struct compile compile = compile_by(workload->compiler);
    for (size_t i = 0; *tuning->guarding.lack.text && i < file->unit_count; i++)
        if (&file->targets[file->units[i].target] == filed && file->units[i].rules.count)
            return FAIL(err,
                        "%s; so the rules in %s cannot be checked, and the file stays as it is",
                        tuning->guarding.lack.text, tuning->output);
    for (size_t i = 0; i < kind_count && *workload->lack.text; i++)
        if (!workload->asks[i] && strv_contains(&file->levers, kinds[i]->name) &&
            !compile_is_foreign(&compile, kinds[i]))
            return FAIL(err, "%s has %s rules that this run cannot try, so it stays as it is: %s",
                        tuning->output, kinds[i]->name, workload->lack.text);
    return true;
}

/* The proof needs its part of the budget. So does the table of what each lever saved, which is left
 * out where it would take too much from the search. */
static void reserve_time(struct tuning *tuning, uint64_t proof_ms)
{
    enum { BUDGET_PER_CREDITING = 20, NEGLIGIBLE_MS = 2000 };
    struct tuner *tuner = &tuning->tuner;
    struct budget *budget = &tuner->budget;
    uint64_t round = 0, left = (uint64_t)fmax(budget_left_ms(budget), 0);
    for (size_t i = 0; i < tuner->search.module_count; i++)
        round += tuner->tally.plains[i] ? tuner->tally.plains[i]->millis : 0;
    uint64_t crediting = tuning->levers[0] && tuning->levers[1] ? 2 * round / budget->width : 0;
    tuning->credits_levers =
        (double)crediting < NEGLIGIBLE_MS + floor(budget_whole_ms(budget) / BUDGET_PER_CREDITING);
    uint64_t wanted = proof_ms + (tuning->credits_levers ? crediting : 0);
    tuning->end_ms = budget->deadline_ms + NEGLIGIBLE_MS;
    budget_reserve(budget, wanted < left / 2 ? wanted : left / 2);
    if (!left && !budget->is_too_short)
        say("warning: building and measuring have used up the --budget, so there is no time to "
            "search");
    budget->is_too_short |= !left;
}

bool tuning_prepare(struct tuning *tuning, const struct advice_target *filed, uint64_t proof_ms,
                    struct err *err)
{
    if (!may_replace(tuning, filed, err))
        return false;
    reserve_time(tuning, proof_ms);
    return true;
}

/* The wrong compiler or flags may be why the old rules did not match. */
bool tuning_resume(struct tuning *tuning, const struct advice_target *filed, uint64_t proof_ms,
                   struct err *err)
{
    if (!may_replace(tuning, filed, err) || !result_resume(&tuning->file, &tuning->tuner, err))
        return false;
    if (tuning->tuner.is_mostly_stale && !tuning->why_old_stays)
        tuning->why_old_stays = "most of the old rules did not match this build";
    reserve_time(tuning, proof_ms);
    return true;
}

void tuning_sum_up(struct tuning *tuning)
{
    struct tuner *tuner = &tuning->tuner;
    if (tuning->credits_levers && !pool_is_interrupted(&tuner->pool)) {
        say_progress("finding what each lever saved");
        tuner->cutoff_ms = tuning->end_ms;
        findings_credit_levers(tuner, &(struct err){""});
    }
    report_make(&tuning->report, &tuner->tally, tuning->speed);
}

static bool write_advice(struct tuning *tuning, const struct advice_file *file, const char *suffix,
                         struct err *err)
{
    struct buf text = {0};
    char *name = mem_format("%s%s", text_basename(tuning->path), suffix);
    char *beside = mem_format("%s" PROFILE_SUFFIX, name);
    const struct buf *profile = &tuning->profile;
    advice_write(&text, file);
    bool ok = output_write(&tuning->claim, name, text.data, text.size, err) &&
              (!profile->size ||
               output_write(&tuning->claim, beside, profile->data, profile->size, err)) &&
              output_commit(&tuning->claim, err);
    output_release(&tuning->claim);
    buf_free(&text);
    free(beside);
    free(name);
    return ok;
}

bool tuning_keep_unchecked(struct tuning *tuning, const struct advice_file *file, struct err *err)
{
    if (write_advice(tuning, file, ".unchecked", &(struct err){""}))
        err_set(err, "%s; what the search found is in %s.unchecked (rename it to resume from it)",
                err->text, tuning->path);
    return false;
}

static bool keep_old(struct tuning *tuning, const char *profile, struct err *err)
{
    char *path = mem_format("%s.old", tuning->path),
         *beside = mem_format("%s" PROFILE_SUFFIX, path);
    struct buf bytes = {0};
    bool ok = file_replace(path, tuning->old_text.data, tuning->old_text.size, err) &&
              (!file_stamp(profile) || (file_read(profile, SIZE_MAX / 2, &bytes, err) &&
                                        file_replace(beside, bytes.data, bytes.size, err)));
    if (ok)
        say("%s, so they are kept in %s", tuning->why_old_stays, path);
    buf_free(&bytes);
    free(beside);
    free(path);
    return ok;
}

bool tuning_write(struct tuning *tuning, const struct advice_file *file, struct err *err)
{
    const struct buf *page = &tuning->report.page;
    char *profile = mem_format("%s" PROFILE_SUFFIX, tuning->path);
    bool ok = (!tuning->why_old_stays || keep_old(tuning, profile, err)) &&
              write_advice(tuning, file, "", err);
    if (ok && tuning->drops_profile)
        unlink(profile);
    free(profile);
    return tuning->is_written = ok && file_replace(tuning->page_path, page->data, page->size, err);
}
