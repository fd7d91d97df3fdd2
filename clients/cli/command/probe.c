#include "base/file.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/command/size_options.h"
#include "driver/compiler/request.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"
#include "model/load.h"
#include "tuner/engine/examples.h"
#include "tuner/objective/size.h"
#include "tuner/trial/corpus_workload.h"
#include "tuner/trial/linked_workload.h"

#include <unistd.h>

static const char usage[] =
    "usage: ccgym probe CORPUS MODULE [--levers LIST] [--model FILE] [--trials N]\n"
    "       ccgym probe CORPUS MODULE... --lto [OPTIONS]\n"
    "\n"
    "Compiles a module, and then again with some decisions changed. Prints what each change cost\n"
    "or saved as a line of JSON, and then, except on a terminal, the raw observations.\n"
    "ccgym train runs it.\n"
    "\n"
    "  --levers LIST      whose questions to count. The first is the one that is changed "
    "(inline).\n"
    "  --model FILE       whose decisions to start from, instead of the compiler's\n"
    "  --trials N         the most compiles with changes (3)\n"
    "  --lto              link the modules as one program with LTO, and probe that link\n"
    "  --odds SUBJECT:CHOICE=WEIGHT   how often to try that move; may be repeated\n"
    "  --seed N           for the choice of changes\n"
    "  --compiler CLANG   instead of the version that made the corpus\n"
    "  -o FILE            keep the object from before any change\n"
    "  --leash            stop as soon as stdin is closed\n";

struct probe {
    struct corpus_workload corpus;
    struct linked_workload linked;
    const struct workload *workload;
    const struct lever *levers[JOB_MOST_PAIRS + 1];
    const struct kind *kinds[JOB_MOST_PAIRS + 1];
    struct experience experience;
    struct runner runner;
    struct trial first;
    uint64_t trials;
};

static bool explore(struct probe *probe, struct examples *examples, struct err *err)
{
    const struct durations all_alike = {
        {1, 1, 1}, .most_ms = 1, .head_start = 1, .takes_wholesale = true};
    struct history history = {0};
    struct moves *moves =
        moves_for(probe->first.snapshot, (const struct lever *[]){probe->levers[0], NULL},
                  probe->experience.prices.objective, NULL);
    bool ok = true, has_news = true;
    for (; ok && has_news && probe->trials; probe->trials--) {
        struct batch batch = batch_pack(&probe->experience, &history, moves, &all_alike);
        struct trial trial = probe->first;
        trial.snapshot = NULL;
        trial.observed = NULL;
        if (!examples->kind->is_about_calls) { /* so that the move is all that changes */
            trial.obeys = OBEYS_CALLS;
            trial.rules = map_copy(&probe->first.snapshot->rules);
        }
        trial_bound(&trial, probe->first.snapshot);
        batch_apply(&batch, &trial.rules);
        if ((has_news = batch.promise >= 1))
            trial_run(&trial, probe->workload, &probe->runner);
        if (has_news && !*trial.failure.text)
            examples_add(examples, &batch, trial.snapshot);
        ok = !process_blames_machine(trial.failure.text) || FAIL(err, "%s", trial.failure.text);
        trial_free(&trial);
        batch_free(&batch);
    }
    moves_release(moves);
    history_free(&history);
    return ok;
}

static json_t *facts_of(const struct probe *probe)
{
    const struct snapshot *base = probe->first.snapshot;
    json_t *asked = json_object();
    for (const struct lever *const *lever = probe->levers; *lever; lever++) {
        const struct kind *kind = kind_named((*lever)->kind);
        size_t count = 0;
        for (size_t i = 0; i < base->step_count; i++)
            count += base->steps[i].kind == kind;
        json_object_set_new(asked, kind->name, json_count(count));
    }
    return json_pack("{so sI sb}", "asked", asked, "bytes", (json_int_t)object_total(&base->object),
                     "is_for_size", base->is_for_size);
}

static bool run_probe(struct probe *probe, const char *object, struct err *err)
{
    struct trial *first = &probe->first;
    struct buf out = {0};
    trial_run(first, probe->workload, &probe->runner);
    bool ok = (!*first->failure.text || FAIL(err, "%s", first->failure.text)) &&
              (!*first->model_problem.text || FAIL(err, "%s", first->model_problem.text)) &&
              (!object ||
               file_replace(object, first->snapshot->bytes.data, first->snapshot->bytes.size, err));
    if (ok) {
        struct examples examples =
            examples_for(first->snapshot, kind_named(probe->levers[0]->kind));
        if ((ok = !probe->trials || explore(probe, &examples, err)))
            examples_write(&out, &examples, first->snapshot, facts_of(probe));
        examples_free(&examples);
    }
    if (ok && isatty(STDOUT_FILENO))
        out.size = strcspn(out.data, "\n") + 1;
    print_buf(&out);
    trial_free(first);
    return ok;
}

/* A model's kind is asked about only where the compiler has it. */
static bool choose_kinds(struct probe *probe, struct err *err)
{
    const struct compile compile = compile_by(&probe->corpus.corpus.compiler);
    const struct models *models = probe->first.models;
    struct err lack;
    for (size_t i = 0, count = 0; levers[i]; i++) {
        const struct kind *kind = kind_named(levers[i]->kind);
        bool can_ask = compile_can_ask(&compile, kind, &lack);
        if (levers_have(probe->levers, levers[i]) && !can_ask)
            return FAIL(err, "%s", lack.text);
        if (levers_have(probe->levers, levers[i]) ||
            (can_ask && models && models_decide(models, kind->name)))
            probe->kinds[count++] = kind;
    }
    probe->first.kinds = probe->kinds;
    probe->corpus.weighs_tables = probe->kinds[1] || !probe->kinds[0]->is_about_calls ||
                                  (models && models->items->move_count);
    return true;
}

static bool open_workload(struct probe *probe, const struct strv *operands, bool links,
                          const char *dir, struct err *err)
{
    const struct corpus *corpus = &probe->corpus.corpus;
    size_t *modules = mem_alloc(operands->count * sizeof *modules);
    ptrdiff_t found = 0;
    for (size_t i = 1; found >= 0 && i < operands->count; i++)
        modules[i - 1] = (size_t)(found = corpus_find(corpus, operands->items[i], err));
    probe->first.module = links ? 0 : *modules;
    probe->workload = links ? &probe->linked.workload : &probe->corpus.workload;
    bool ok = found >= 0 && (!links || linked_workload_open(&probe->linked, corpus, modules,
                                                            operands->count - 1, dir, err));
    free(modules);
    return ok;
}

static void read_odds(struct experience *experience, const struct strv *odds)
{
    for (size_t i = 0; i < odds->count; i++) {
        char *copy = mem_string(odds->items[i]), *rest = copy;
        const char *subject = strsep(&rest, ":"), *choice = strsep(&rest, "=");
        uint64_t number;
        double weight;
        if (!rest || !text_to_count(choice, &number) || !text_to_number(rest, &weight) ||
            weight < 0 || weight > 1e6)
            exit_with_usage("--odds takes the like of licm:0=2.5, and not \"%s\"", odds->items[i]);
        experience_set_odds(experience, subject, number, weight);
        free(copy);
    }
}

int probe_main(char **args)
{
    const char *path = NULL, *compiler = NULL, *object = NULL, *lever_list = "inline";
    bool has_leash = false, links = false;
    struct strv odds = {0};
    struct probe probe = {.first.obeys = OBEYS_ALL,
                          .experience = {.ideas.batches = true, .is_curious = true},
                          .trials = 3};
    const struct flag flags[] = {
        {"--model", .value = &path},          {"--levers", .value = &lever_list},
        {"--trials", .count = &probe.trials}, {"--lto", .present = &links},
        {"--odds", .values = &odds},          {"--seed", .count = &probe.experience.dice},
        {"--compiler", .value = &compiler},   {"-o", .value = &object},
        {"--leash", .present = &has_leash},   {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 2, SIZE_MAX);
    if (!links && line.operands.count > 2)
        exit_with_usage("several modules are probed together only with --lto");
    struct models models = {0};
    probe.first.models = path ? &models : NULL;
    levers_or_exit(probe.levers, lever_list);
    const struct size_objective code = size_objective((struct weighting){0});
    probe.experience.prices.objective = &code.objective;
    read_odds(&probe.experience, &odds);
    probe.first.observed = kind_named(probe.levers[0]->kind);
    probe.first.examined = probe.levers[1] ? NULL : probe.first.observed;
    if (has_leash)
        signals_take_leash();

    struct err err;
    struct scratch scratch;
    bool ok = scratch_open(&scratch, &err);
    probe.runner = (struct runner){&scratch, 0, scratch.dir};
    ok = ok && corpus_workload_open(&probe.corpus, line.operands.items[0], compiler, &err) &&
         (!path || models_load_file(&models, path, &err)) && choose_kinds(&probe, &err) &&
         open_workload(&probe, &line.operands, links, scratch.dir, &err) &&
         run_probe(&probe, object, &err);
    scratch_close(&scratch);
    buf_free(&probe.runner.said);
    models_free(&models);
    experience_free(&probe.experience);
    linked_workload_free(&probe.linked);
    corpus_workload_free(&probe.corpus);
    strv_free(&odds);
    strv_free(&line.operands);
    return ok ? 0 : say_failure(&err);
}
