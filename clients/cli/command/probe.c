#include "base/file.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/system/say.h"
#include "clients/cli/system/signals.h"
#include "clients/cli/trial/corpus_workload.h"
#include "clients/cli/tune/examples.h"
#include "model/load.h"

static const char usage[] =
    "usage: ccgym probe CORPUS MODULE [--model FILE] [--trials N]\n"
    "\n"
    "Compiles a module, and then again with some inlining decisions flipped. Prints what each\n"
    "flip cost or saved as a line of JSON, and then the raw observations. ccgym train runs it.\n"
    "\n"
    "  --model FILE       whose decisions to start from, instead of the compiler's\n"
    "  --trials N         the most compiles with flips (3)\n"
    "  --seed N           for the choice of flips\n"
    "  --compiler CLANG   instead of the version that made the corpus\n"
    "  -o FILE            keep the object from before any flip\n"
    "  --leash            stop as soon as stdin is closed\n";

struct probe {
    struct corpus_workload corpus;
    struct runner runner;
    struct trial first;
    uint64_t trials, seed;
};

static bool explore(struct probe *probe, struct examples *examples, struct err *err)
{
    struct experience experience = {.ideas.batches = true, .is_curious = true, .dice = probe->seed};
    struct history history = {0};
    struct moves *moves =
        moves_for(probe->first.snapshot, (const struct lever *[]){levers[0], NULL});
    bool ok = true, has_news = true;
    for (; ok && has_news && probe->trials; probe->trials--) {
        struct batch batch = batch_pack(&experience, &history, moves, 1);
        struct trial trial = probe->first;
        trial.snapshot = NULL;
        trial_bound(&trial, probe->first.snapshot);
        batch_apply(&batch, &trial.rules);
        if ((has_news = batch.promise >= 1))
            trial_run(&trial, &probe->corpus.workload, &probe->runner);
        if (has_news && !*trial.failure.text)
            examples_add(examples, &batch, trial.snapshot);
        ok = !process_blames_machine(trial.failure.text) || FAIL(err, "%s", trial.failure.text);
        trial_free(&trial);
        batch_free(&batch);
    }
    moves_release(moves);
    history_free(&history);
    experience_free(&experience);
    return ok;
}

static bool run_probe(struct probe *probe, const char *object, struct err *err)
{
    struct trial *first = &probe->first;
    struct scratch scratch;
    struct buf out = {0};
    bool ok = scratch_open(&scratch, err);
    probe->runner = (struct runner){&scratch, 0, scratch.dir};
    if (ok)
        trial_run(first, &probe->corpus.workload, &probe->runner);
    ok = ok && (!*first->failure.text || FAIL(err, "%s", first->failure.text)) &&
         (!*first->model_problem.text || FAIL(err, "%s", first->model_problem.text)) &&
         (!object ||
          file_replace(object, first->snapshot->bytes.data, first->snapshot->bytes.size, err));
    if (ok) {
        struct examples examples = examples_for(first->snapshot);
        if ((ok = explore(probe, &examples, err)))
            examples_write(&out, &examples, first->snapshot);
        examples_free(&examples);
    }
    scratch_close(&scratch);
    buf_free(&probe->runner.said);
    print_buf(&out);
    buf_free(&out);
    trial_free(first);
    return ok;
}

int probe_main(char **args)
{
    const char *path = NULL, *trials = "3", *seed = "0", *compiler = NULL, *object = NULL;
    bool has_leash = false;
    const struct flag flags[] = {{"--model", .value = &path},
                                 {"--trials", .value = &trials},
                                 {"--seed", .value = &seed},
                                 {"--compiler", .value = &compiler},
                                 {"-o", .value = &object},
                                 {"--leash", .present = &has_leash},
                                 {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 2, 2);
    struct model model = {0};
    struct probe probe = {.first = {.kinds = (const struct kind *[]){kinds[0], NULL},
                                    .model = path ? &model : NULL,
                                    .obeys_model = true,
                                    .keeps_observations = true},
                          .trials = count_or_exit("--trials", trials),
                          .seed = count_or_exit("--seed", seed)};
    if (has_leash)
        signals_take_leash();

    struct err err;
    bool ok = corpus_workload_open(&probe.corpus, line.operands.items[0], compiler, &err);
    ptrdiff_t module = ok ? corpus_find(&probe.corpus.corpus, line.operands.items[1], &err) : -1;
    probe.first.module = (size_t)module;
    ok = module >= 0 && (!path || model_file_load(&model, path, &err)) &&
         run_probe(&probe, object, &err);
    model_free(&model);
    corpus_workload_free(&probe.corpus);
    strv_free(&line.operands);
    return ok ? 0 : say_failure(&err);
}
