#include "base/file.h"
#include "base/flags.h"
#include "base/hash.h"
#include "base/text.h"
#include "clients/cli/cache.h"
#include "clients/cli/commands.h"
#include "clients/cli/output.h"
#include "clients/cli/parallel.h"
#include "clients/cli/say.h"
#include "clients/cli/tune/link.h"
#include "clients/cli/tune/options.h"
#include "clients/cli/tune/report.h"
#include "models/load.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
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
    "  --link COMMAND     your own link, to judge by: sh runs it with the objects as \"$@\", and\n"
    "                     it writes \"$CCGYM_OUTPUT\". With none, no link judges.\n"
    "  --model FILE       the model to start from, instead of the shipped one\n"
    "  --report FILE      the HTML report (the advice file's name and .html)\n" SIZE_OPTIONS_USAGE(
        DATA_WEIGHT) "  --without IDEA     for benchmarks: batches, ordering, bundles, revisits, "
                     "copies or model\n";

struct tuning {
    const char *output, *report, *model_path;
    const char *data_weight; /* as it was typed, or NULL */
    char *file;              /* where the output leads */
    struct output claim;
    struct corpus corpus;
    struct advice_file earlier;
    struct user_link link;
    struct model model;
    struct search search;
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

static bool may_write(const char *path, struct err *err)
{
    char *dir = file_dirname(path);
    bool ok = access(dir, W_OK) == 0 || FAIL_SYSTEM(err, "cannot write in %s", dir);
    free(dir);
    return ok;
}

/* Neither need exist yet. */
static bool is_same_file(const char *one, const char *other)
{
    char *ends[] = {file_follow(one), file_follow(other)};
    char *dirs[] = {file_dirname(ends[0]), file_dirname(ends[1])};
    bool is_same = file_stamp(dirs[0]) == file_stamp(dirs[1]) &&
                   !strcmp(text_basename(ends[0]), text_basename(ends[1]));
    free(ends[0]);
    free(ends[1]);
    free(dirs[0]);
    free(dirs[1]);
    return is_same;
}

/* Before minutes are spent, and so that no other file is overwritten. */
static bool read_earlier(struct tuning *tuning, struct err *err)
{
    struct buf text = {0};
    bool ok = output_claim(&tuning->claim, tuning->file, err) &&
              (!tuning->report ||
               (may_write(tuning->report, err) &&
                (!is_same_file(tuning->output, tuning->report) ||
                 FAIL(err, "--report would overwrite the advice")) &&
                (!tuning->model_path || !is_same_file(tuning->model_path, tuning->report) ||
                 FAIL(err, "--report would overwrite the model"))));
    struct stat status;
    if (ok && stat(tuning->output, &status) == 0 && S_ISREG(status.st_mode))
        ok = file_read(tuning->output, SIZE_MAX / 2, &text, err) &&
             (!text.size || advice_parse(&tuning->earlier, text.data, text.size, err) ||
              FAIL(err, "%s:%s", tuning->output, err->text));
    const char *before = tuning->earlier.compiler, *now = tuning->corpus.compiler.version;
    if (ok && before && strcmp(before, now) != 0)
        say("%s was tuned with %s, and this is %s", tuning->output, before, now);
    buf_free(&text);
    return ok;
}

/* An advice file may come from anyone, so its command is run only if this user has typed it. */
static bool take_settings(struct tuning *tuning, struct err *err)
{
    const char *link = advice_setting(&tuning->earlier, "link");
    const char *weight = advice_setting(&tuning->earlier, "data-weight");
    struct buf known = {0};
    if (!tuning->link.command && link) {
        bool is_known = cache_get("links", hash_bytes(0, link, strlen(link)), &known) &&
                        !strcmp(buf_text(&known), link);
        buf_free(&known);
        if (!is_known)
            return FAIL(err,
                        "%s was tuned with a --link that has not been run here. Give --link again, "
                        "or --link none to do without. It was: %s",
                        tuning->output, link);
        say("resuming with the file's --link: %s", tuning->link.command = link);
    }
    if (tuning->link.command && !strcmp(tuning->link.command, "none"))
        tuning->link.command = NULL;
    if ((link = tuning->link.command))
        cache_put("links", hash_bytes(0, link, strlen(link)), link, strlen(link));
    if (!tuning->data_weight && weight && strcmp(weight, DATA_WEIGHT) != 0)
        say("resuming with the file's --data-weight of %s", weight);
    if (!tuning->data_weight)
        tuning->data_weight = weight ? weight : DATA_WEIGHT;
    return data_weight_from(tuning->data_weight, &tuning->search.experience.prices.data, err) ||
           FAIL_WITHIN(err, "%s", tuning->output);
}

static bool write_advice(const struct tuning *tuning, const char *suffix, struct err *err)
{
    struct buf text = {0};
    char *name = mem_format("%s%s", text_basename(tuning->file), suffix);
    report_advice(&text, &tuning->search, &tuning->earlier,
                  NAMES("data-weight", tuning->data_weight, "link", tuning->link.command));
    bool ok = output_write(&tuning->claim, name, text.data, text.size, err) &&
              output_commit(&tuning->claim, err);
    buf_free(&text);
    free(name);
    return ok;
}

static void keep_defaults(struct search *search)
{
    for (struct module *module = search->modules;
         module < search->modules + search->corpus->modules.count; module++) {
        if (module->plain)
            snapshot_replace(&module->best, module->plain);
    }
    search->best = search->plain;
}

static void judge(struct tuning *tuning, struct err *summary)
{
    struct search *search = &tuning->search;
    struct weight plain = tuning->link.command ? tuning->link.plain : search->plain;
    struct weight best = tuning->link.command ? tuning->link.best : search->best;
    if (best.code > plain.code || weight_total(best) >= weight_total(plain)) {
        keep_defaults(search);
        err_set(summary,
                "no gain in %" PRIu64 " trials, so this corpus keeps the compiler's defaults",
                search->trials.finished);
        return;
    }
    err_set(summary,
            "%s: code from %" PRId64 " to %" PRId64
            " bytes (%+.1f%%); with read-only data from %" PRId64 " to %" PRId64 " (%+.1f%%)",
            tuning->link.command ? "after your link" : "after linking", plain.code, best.code,
            100.0 * (double)(best.code - plain.code) / (double)(plain.code + !plain.code),
            weight_total(plain), weight_total(best),
            100.0 * (double)(weight_total(best) - weight_total(plain)) /
                (double)weight_total(plain));
}

static bool write_results(struct tuning *tuning, struct err *err)
{
    struct buf text = {0};
    struct err summary;
    char *page =
        tuning->report ? mem_string(tuning->report) : mem_format("%s.html", tuning->output);
    judge(tuning, &summary);
    bool ok = write_advice(tuning, "", err);
    report_page(&text, &tuning->search, summary.text);
    ok = ok && file_replace(page, text.data, text.size, err);
    output_release(&tuning->claim);
    buf_clear(&text);
    say_progress_done();
    report_table(&text, &tuning->search);
    print_buf(&text);
    say("%s", summary.text);
    if (ok)
        say("wrote %s and %s", tuning->output, page);
    buf_free(&text);
    free(page);
    return ok;
}

/* It must not replace advice that was checked, and minutes of search must not be lost either. */
static bool keep_unchecked(const struct tuning *tuning, struct err *err)
{
    struct err ignored;
    if (write_advice(tuning, ".unchecked", &ignored))
        err_set(err, "%s; what the search found is in %s.unchecked (rename it to resume from it)",
                err->text, tuning->file);
    return false;
}

static bool tune(struct tuning *tuning, unsigned width, uint64_t budget_ms, struct err *err)
{
    struct search *search = &tuning->search;
    struct user_link *link = &tuning->link;
    if (!read_earlier(tuning, err) || !take_settings(tuning, err) ||
        !search_open(search, &tuning->corpus, width, budget_ms, err) ||
        (link->command && !link_survey(link, search, err)) ||
        !search_resume(search, &tuning->earlier, err))
        return false;
    if (link->command)
        search->deadline_ms -= link_reserve(link, search);
    if (!search_run(search, err) || (link->command && !link_choose(link, search, err)))
        return keep_unchecked(tuning, err);
    return write_results(tuning, err);
}

int tune_main(char **args)
{
    struct tuning tuning = {0};
    struct experience *experience = &tuning.search.experience;
    struct size_options options = {.budget = "5m"};
    const char *trials = "0";
    struct strv without = {0};
    const struct flag flags[] = {SIZE_FLAGS(options),
                                 {"--link", .value = &tuning.link.command},
                                 {"--report", .value = &tuning.report},
                                 {"--model", .value = &tuning.model_path},
                                 {"--trials", .value = &trials},
                                 {"--without", .values = &without},
                                 {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 1, 1);
    tuning.data_weight = options.data_weight;
    options.data_weight = options.data_weight ? options.data_weight : DATA_WEIGHT;
    const struct size_settings settings = size_settings_or_exit(&options, "advice");
    tuning.output = options.output;
    tuning.search.most_trials = count_or_exit("--trials", trials);
    tuning.file = file_follow(tuning.output);
    experience->dice = settings.seed;
    choose_ideas(experience, &without);
    tuning.search.model = strv_contains(&without, "model") ? NULL : &tuning.model;

    struct err err;
    bool ok = model_file_load(&tuning.model, tuning.model_path, &err) &&
              corpus_open(&tuning.corpus, line.operands.items[0], &err) &&
              corpus_choose_compiler(&tuning.corpus, options.compiler, &err) &&
              tune(&tuning, settings.width, settings.budget_ms, &err);
    if (!ok && *err.text)
        say_failure(&err);
    search_free(&tuning.search);
    output_release(&tuning.claim);
    free(tuning.file);
    advice_free(&tuning.earlier);
    model_free(&tuning.model);
    corpus_free(&tuning.corpus);
    strv_free(&without);
    strv_free(&line.operands);
    return !ok;
}
