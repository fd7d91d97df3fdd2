#include "base/file.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/command/size_options.h"
#include "driver/system/say.h"
#include "model/load.h"
#include "tuner/session/tuning.h"

static const char usage[] =
    "usage: ccgym tune -o FILE [OPTIONS] -- BUILD...\n"
    "       ccgym tune CORPUS -o FILE [OPTIONS]\n"
    "\n"
    "Searches for the decisions that make a program, library or image smallest or fastest, and\n"
    "writes them as an advice file. Guards keep what the plain build does: see ccgym check "
    "--help.\n"
    "BUILD is a clean build through the launcher:\n"
    "\n"
    "    ccgym tune -o app.advice -- sh -c 'make clean && make CC=\"ccgym clang-22\"'\n"
    "    make clean\n"
    "    ccgym run --verify --policy replay:app.advice -- make CC=\"ccgym clang-22\"\n"
    "\n"
    "It resumes from FILE, with the settings that made it, and Ctrl-C keeps the best so far.\n"
    "\n"
    "  --budget TIME      for the whole run (5m)\n"
    "  --trials N         stop after about this many trials\n"
    "  -j N               how many trials at once (one for each core)\n"
    "  --levers LIST      for clang any of inline, gate, order and options, and for gcc options\n"
    "                     and gcc-gate (all, but for clang's corpus only inline)\n"
    "  --model FILE       the models to start from, instead of the shipped ones, or none\n"
    "  --report FILE      the HTML report (the advice file's name and .html)\n"
    "  --without IDEA     for benchmarks: batches, ordering, bundles, revisits, copies, reuse,\n"
    "                     model or sharing\n"
    "  --seed N           for its random choices\n"
    "\nFor a build:\n"
    "  --target PATH      the file that you ship, where the build makes several\n"
    "  --region NAME      shrink this memory region of the linker script (any that overflows)\n"
    "  --test COMMAND     your tests, which sh runs. Advice that fails them is dropped.\n"
    "  --run COMMAND      a typical use of the target, which sh runs and tune times. It must "
    "print\n"
    "                     the same each time. Several add up.\n"
    "  --max-slowdown N%  with --run: the smallest target that is at most this much slower\n"
    "  --goal GOAL        size, or with --run speed (size)\n"
    "  --max-growth N%    with --goal speed: the target may be at most this much "
    "larger\n" GUARD_OPTIONS_USAGE "\nFor a corpus:\n"
    "  --link COMMAND     your own link, to judge by: sh runs it with the objects as \"$@\", and\n"
    "                     it writes \"$CCGYM_OUTPUT\". With none, no link "
    "judges.\n" CORPUS_OPTIONS_USAGE(CORPUS_DATA_WEIGHT);

static void choose_ideas(struct experience *experience, const struct strv *without)
{
    const char *const *names =
        NAMES("batches", "ordering", "bundles", "revisits", "copies", "reuse", "model", "sharing");
    for (size_t i = 0; i < without->count; i++)
        if (!text_among(without->items[i], names))
            exit_with_usage("unknown idea \"%s\"%s", without->items[i],
                            text_hint(without->items[i], names).text);
    experience->ideas =
        (struct ideas){!strv_contains(without, names[0]), !strv_contains(without, names[1]),
                       !strv_contains(without, names[2]), !strv_contains(without, names[3]),
                       !strv_contains(without, names[4]), !strv_contains(without, names[5])};
}

/* The bolder of the two shipped models for calls comes first, as the search undoes its mistakes. */
static bool load_models(struct models *models, const char *path, struct err *err)
{
    return models_load_file(models, path, err) &&
           (path || models_load_shipped(models, shipped_small(), err));
}

static void refuse_misplaced(const struct tuning *tuning, const struct command_line *line)
{
    const struct {
        const char *name, *value;
        bool is_for_build;
    } options[] = {{"--target", tuning->target, true},
                   {"--region", tuning->region, true},
                   {"--test", tuning->test, true},
                   {"--max-stack-growth", tuning->stack_growth, true},
                   {"--keep", tuning->keep.count ? "" : NULL, true},
                   {"--run", tuning->runs.count ? "" : NULL, true},
                   {"--goal", tuning->goal, true},
                   {"--max-slowdown", tuning->slowdown, true},
                   {"--max-growth", tuning->growth, true},
                   {"--link", tuning->link},
                   {"--data-weight", tuning->data_weight},
                   {"--compiler", tuning->compiler}};
    if (!line->command == !line->operands.count)
        exit_with_usage(line->command
                            ? "give a corpus or a build, and not both"
                            : "say what to tune, as in: ccgym tune -o app.advice -- sh -c "
                              "'make clean && make CC=\"ccgym clang\"'");
    for (size_t i = 0; i < COUNT(options); i++)
        if (options[i].value && options[i].is_for_build == !line->command)
            exit_with_usage("%s is only for tuning a %s", options[i].name,
                            line->command ? "corpus" : "build");
    struct err err;
    if ((tuning->stack_growth &&
         !stack_bound_parse(&(struct stack_bound){0}, tuning->stack_growth, &err)) ||
        !tuning_read_aims(tuning, &(struct aims){0}, &err))
        exit_with_usage("%s", err.text);
}

int tune_main(char **args)
{
    struct tuning tuning = {.guarding = {{STACK_BOUND_DEFAULT}, &tuning.keep},
                            .tuner.guarding = &tuning.guarding};
    struct search *search = &tuning.tuner.search;
    struct size_options options = {.budget_ms = 5 * 60000};
    uint64_t trials = 0;
    const char *lever_list = NULL;
    struct strv without = {0};
    const struct flag flags[] = {SIZE_FLAGS(options),
                                 {"--levers", .value = &lever_list},
                                 {"--link", .value = &tuning.link},
                                 {"--target", .value = &tuning.target},
                                 {"--region", .value = &tuning.region},
                                 {"--test", .value = &tuning.test},
                                 {"--max-stack-growth", .value = &tuning.stack_growth},
                                 {"--keep", .values = &tuning.keep},
                                 {"--run", .values = &tuning.runs},
                                 {"--goal", .value = &tuning.goal},
                                 {"--max-slowdown", .value = &tuning.slowdown},
                                 {"--max-growth", .value = &tuning.growth},
                                 {"--report", .value = &tuning.page_path},
                                 {"--model", .value = &tuning.model_path},
                                 {"--trials", .count = &trials},
                                 {"--without", .values = &without},
                                 {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 0, 1);
    tuning.output = options.output;
    tuning.data_weight = options.data_weight;
    tuning.compiler = options.compiler;
    refuse_misplaced(&tuning, &line);
    const struct size_settings settings =
        size_settings_or_exit(&options, "advice", CORPUS_DATA_WEIGHT);
    char *usual_page = mem_format("%s.html", tuning.output);
    tuning.page_path = tuning.page_path ? tuning.page_path : usual_page;
    tuning.path = file_follow(tuning.output);
    tuning.tuner.budget = (struct budget){clock_millis(), clock_millis() + options.budget_ms, 0,
                                          trials, settings.width};
    search->experience.dice = settings.seed;
    bool names_none = tuning.model_path && !strcmp(tuning.model_path, "none");
    if (tuning.model_path && !names_none && strv_contains(&without, "model"))
        exit_with_usage("give --model FILE or --without model, and not both");
    search->models = names_none || strv_contains(&without, "model") ? NULL : &tuning.models;
    choose_ideas(&search->experience, &without);
    tuning.tuner.uses_messages = strv_contains(&without, "sharing");
    if ((tuning.has_levers = lever_list))
        levers_or_exit(tuning.levers, lever_list);
    for (size_t i = 0; !lever_list && levers[i]; i++)
        tuning.levers[i] = levers[i];

    struct err err;
    bool ok = (!search->models || load_models(&tuning.models, tuning.model_path, &err)) &&
              (line.command ? tune_build(&tuning, line.command, &err)
                            : tune_corpus(&tuning, line.operands.items[0], &err));
    say_progress_done();
    print_buf(&tuning.report.table);
    if (*tuning.report.summary.text)
        say("%s", tuning.report.summary.text);
    if (tuning.is_written)
        say("wrote %s%s and %s", tuning.output, tuning.profile.size ? ", its profile" : "",
            tuning.page_path);
    if (!ok && *err.text)
        say_failure(&err);
    output_release(&tuning.claim);
    buf_free(&tuning.old_text);
    buf_free(&tuning.report.page);
    free(usual_page);
    advice_free(&tuning.file);
    models_free(&tuning.models);
    guarding_free(&tuning.guarding);
    strv_free(&tuning.keep);
    strv_free(&tuning.runs);
    buf_free(&tuning.profile);
    strv_free(&without);
    strv_free(&line.operands);
    free(tuning.path);
    return !ok;
}
