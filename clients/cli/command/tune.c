#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/command/size_options.h"
#include "clients/cli/system/cache.h"
#include "clients/cli/system/output.h"
#include "clients/cli/system/say.h"
#include "clients/cli/trial/corpus_workload.h"
#include "clients/cli/tune/report.h"
#include "clients/cli/tune/result.h"
#include "model/load.h"

#include <sys/stat.h>
#include <unistd.h>

#define DATA_WEIGHT "0.05"

static const char usage[] =
    "usage: ccgym tune CORPUS -o FILE [--budget 5m] [-j N]\n"
    "\n"
    "Searches for the inlining that makes the linked code smallest, and writes it as an advice\n"
    "file for --policy replay:FILE. It resumes from FILE, with the --link and --data-weight\n"
    "that made it, and Ctrl-C keeps the best so far.\n"
    "\n"
    "  --budget TIME      for the whole run (5m)\n"
    "  --trials N         stop after about this many compiles\n"
    "  -j N               how many compiles at once (one for each core)\n"
    "  --levers LIST      the kinds of decision to search (llvm-inline)\n"
    "  --link COMMAND     your own link, to judge by: sh runs it with the objects as \"$@\", and\n"
    "                     it writes \"$CCGYM_OUTPUT\". With none, no link judges.\n"
    "  --model FILE       the model to start from, instead of the shipped one\n"
    "  --report FILE      the HTML report (the advice file's name and .html)\n" SIZE_OPTIONS_USAGE(
        DATA_WEIGHT) "  --without IDEA     for benchmarks: batches, ordering, bundles, revisits, "
                     "copies or model\n";

struct tuning {
    /* As they were typed, or NULL. */
    const char *output, *report, *model_path, *link, *data_weight;
    const struct lever *levers[JOB_MOST_PAIRS + 1];

    char *path; /* where the output leads */
    struct output claim;
    struct advice_file file;
    struct corpus_workload corpus;
    struct model model;
    struct tuner tuner;
};

static void choose_ideas(struct experience *experience, const struct strv *without)
{
    const char *const *names =
        NAMES("batches", "ordering", "bundles", "revisits", "copies", "model");
    for (size_t i = 0; i < without->count; i++)
        if (!text_among(without->items[i], names))
            exit_with_usage("unknown idea \"%s\"%s", without->items[i],
                            text_hint(without->items[i], names).text);
    experience->ideas =
        (struct ideas){!strv_contains(without, names[0]), !strv_contains(without, names[1]),
                       !strv_contains(without, names[2]), !strv_contains(without, names[3]),
                       !strv_contains(without, names[4])};
}

static void choose_levers(const struct lever **chosen, const char *list)
{
    struct strv names = {0}, wanted = {0};
    char *copy = mem_string(list), *rest = copy;
    for (size_t i = 0; levers[i]; i++)
        strv_add(&names, levers[i]->kind);
    for (const char *name; (name = strsep(&rest, ","));) {
        strv_adopt(&wanted, mem_format(strv_contains(&names, name) ? "%s" : "llvm-%s", name));
        if (!strv_contains(&names, wanted.items[wanted.count - 1]))
            exit_with_usage("unknown lever \"%s\"%s", name,
                            text_hint(name, (const char *const *)names.items).text);
    }
    for (size_t i = 0; levers[i]; i++)
        if (strv_contains(&wanted, levers[i]->kind))
            *chosen++ = levers[i];
    strv_free(&names);
    strv_free(&wanted);
    free(copy);
}

/* Neither need exist yet, and `other` may be NULL. */
static bool is_same_file(const char *one, const char *other)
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

static bool check_report(const struct tuning *tuning, struct err *err)
{
    char *dir = file_dirname(tuning->report);
    bool ok = (access(dir, W_OK) == 0 || FAIL_SYSTEM(err, "cannot write in %s", dir)) &&
              (!is_same_file(tuning->report, tuning->output) ||
               FAIL(err, "--report would overwrite the advice")) &&
              (!is_same_file(tuning->report, tuning->model_path) ||
               FAIL(err, "--report would overwrite the model"));
    free(dir);
    return ok;
}

/* Before minutes are spent, and so that no other file is overwritten. */
static bool claim_output(struct tuning *tuning, struct err *err)
{
    struct buf text = {0};
    struct stat status;
    bool ok = output_claim(&tuning->claim, tuning->path, err) &&
              (!tuning->report || check_report(tuning, err));
    if (ok && stat(tuning->path, &status) == 0 && S_ISREG(status.st_mode))
        ok = file_read(tuning->path, SIZE_MAX / 2, &text, err) &&
             (!text.size || advice_parse(&tuning->file, text.data, text.size, err) ||
              FAIL(err, "%s:%s", tuning->output, err->text));
    tuning->file.dir = file_tidy(NULL, tuning->output);
    *strrchr(tuning->file.dir, '/') = '\0';
    buf_free(&text);
    return ok;
}

/* An advice file may come from anyone, so its command is run only if this user has typed it. */
static bool take_link(struct tuning *tuning, const char *filed, struct err *err)
{
    struct buf known = {0};
    bool is_known = filed && cache_get("links", hash_text(0, filed), &known) &&
                    !strcmp(buf_text(&known), filed);
    buf_free(&known);
    if (!tuning->link && filed && !is_known)
        return FAIL(err,
                    "%s was tuned with a --link that has not been run here. Give --link again, or "
                    "--link none to do without. It was: %s",
                    tuning->output, filed);
    if (!tuning->link && filed)
        say("resuming with the file's --link: %s", tuning->link = filed);
    if (tuning->link && !strcmp(tuning->link, "none"))
        tuning->link = NULL;
    if (tuning->link)
        cache_put("links", hash_text(0, tuning->link), tuning->link, strlen(tuning->link));
    corpus_workload_link_with(&tuning->corpus, tuning->link);
    return true;
}

static bool take_settings(struct tuning *tuning, struct err *err)
{
    const struct workload *workload = tuning->tuner.workload;
    const struct advice_target *target = result_target(&tuning->file, workload);
    const char *weight = advice_setting(target, "data-weight");
    if (target && target->compiler && strcmp(target->compiler, workload->compiler) != 0)
        say("%s was tuned with %s, and this is %s", tuning->output, target->compiler,
            workload->compiler);
    if (!tuning->data_weight && weight && strcmp(weight, DATA_WEIGHT) != 0)
        say("resuming with the file's --data-weight of %s", weight);
    if (!tuning->data_weight)
        tuning->data_weight = weight ? weight : DATA_WEIGHT;
    return take_link(tuning, advice_setting(target, "link"), err) &&
           (objective_parse(&tuning->tuner.search.experience.prices.objective, tuning->data_weight,
                            err) ||
            FAIL_WITHIN(err, "%s", tuning->output));
}

static bool write_advice(struct tuning *tuning, struct snapshot *const *snapshots,
                         const char *suffix, struct err *err)
{
    const struct workload *workload = tuning->tuner.workload;
    struct advice_target target = {mem_string(text_basename(tuning->corpus.corpus.dir)),
                                   mem_string(workload->compiler)};
    struct buf text = {0};
    char *name = mem_format("%s%s", text_basename(tuning->path), suffix);
    STRV_ADD(&target.settings, "data-weight", tuning->data_weight, "link", tuning->link);
    result_store(&tuning->file, workload, snapshots, target);
    advice_write(&text, &tuning->file);
    bool ok = output_write(&tuning->claim, name, text.data, text.size, err) &&
              output_commit(&tuning->claim, err);
    output_release(&tuning->claim);
    buf_free(&text);
    free(name);
    return ok;
}

static bool write_results(struct tuning *tuning, struct err *err)
{
    const struct tally *tally = &tuning->tuner.tally;
    struct buf text = {0};
    struct err summary;
    char *page =
        tuning->report ? mem_string(tuning->report) : mem_format("%s.html", tuning->output);
    report_page(&text, tally);
    bool ok = write_advice(tuning, tally->bests, "", err) &&
              file_replace(page, text.data, text.size, err);
    buf_clear(&text);
    say_progress_done();
    report_table(&text, tally);
    print_buf(&text);
    report_summary(&summary, tally);
    say("%s", summary.text);
    if (ok)
        say("wrote %s and %s", tuning->output, page);
    buf_free(&text);
    free(page);
    return ok;
}

/* It must not replace advice that was checked, and minutes of search must not be lost either. */
static bool keep_unchecked(struct tuning *tuning, struct err *err)
{
    const struct search *search = &tuning->tuner.search;
    struct snapshot **confirmed = mem_alloc(search->module_count * sizeof(struct snapshot *));
    for (size_t i = 0; i < search->module_count; i++)
        confirmed[i] = search->modules[i].confirmed;
    if (write_advice(tuning, confirmed, ".unchecked", &(struct err){""}))
        err_set(err, "%s; what the search found is in %s.unchecked (rename it to resume from it)",
                err->text, tuning->path);
    free(confirmed);
    return false;
}

static bool tune(struct tuning *tuning, struct err *err)
{
    struct tuner *tuner = &tuning->tuner;
    if (!claim_output(tuning, err) || !take_settings(tuning, err) ||
        !tuner_open(tuner, tuning->levers, err) || !result_resume(&tuning->file, tuner, err))
        return false;
    return tuner_run(tuner, err) ? write_results(tuning, err) : keep_unchecked(tuning, err);
}

int tune_main(char **args)
{
    struct tuning tuning = {0};
    struct search *search = &tuning.tuner.search;
    struct size_options options = {.budget = "5m"};
    const char *trials = "0", *lever_list = levers[0]->kind;
    struct strv without = {0};
    const struct flag flags[] = {SIZE_FLAGS(options),
                                 {"--levers", .value = &lever_list},
                                 {"--link", .value = &tuning.link},
                                 {"--report", .value = &tuning.report},
                                 {"--model", .value = &tuning.model_path},
                                 {"--trials", .value = &trials},
                                 {"--without", .values = &without},
                                 {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 1, 1);
    const struct size_settings settings = size_settings_or_exit(&options, "advice", DATA_WEIGHT);
    tuning.output = options.output;
    tuning.data_weight = options.data_weight;
    tuning.path = file_follow(tuning.output);
    tuning.tuner.workload = &tuning.corpus.workload;
    tuning.tuner.budget = (struct budget){clock_millis(), clock_millis() + settings.budget_ms, 0,
                                          count_or_exit("--trials", trials), settings.width};
    search->experience.dice = settings.seed;
    search->model = strv_contains(&without, "model") ? NULL : &tuning.model;
    choose_ideas(&search->experience, &without);
    choose_levers(tuning.levers, lever_list);

    struct err err;
    bool ok =
        model_file_load(&tuning.model, tuning.model_path, &err) &&
        corpus_workload_open(&tuning.corpus, line.operands.items[0], options.compiler, &err) &&
        tune(&tuning, &err);
    if (!ok && *err.text)
        say_failure(&err);
    tuner_free(&tuning.tuner);
    output_release(&tuning.claim);
    advice_free(&tuning.file);
    model_free(&tuning.model);
    corpus_workload_free(&tuning.corpus);
    strv_free(&without);
    strv_free(&line.operands);
    free(tuning.path);
    return !ok;
}
