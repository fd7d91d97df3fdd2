#include <stdlib.h>

#include "base/text.h"
#include "clients/cli/commands.h"
#include "clients/cli/process.h"
#include "clients/cli/say.h"
#include "clients/cli/signals.h"
#include "clients/cli/tune/lane.h"
#include "clients/cli/tune/lesson.h"
#include "models/load.h"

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
    "  --leash            stop as soon as stdin is closed\n";

static bool explore(struct lane *lane, const struct trial *first, uint64_t trials, uint64_t seed,
                    struct lessons *lessons, struct err *err)
{
    struct experience experience = {.ideas.batches = true, .is_curious = true, .dice = seed};
    struct notes notes = {0};
    struct moves *moves = moves_for(first->snapshot, SCOPE_CALLEE);
    bool ok = true, has_news = true;
    for (; ok && has_news && trials; trials--) {
        struct batch batch = batch_pack(&experience, &notes, moves);
        struct trial trial = *first;
        trial.snapshot = snapshot_new(&(struct map){0});
        trial_bound(&trial, first->snapshot);
        batch_apply(&batch, &trial.snapshot->rules);
        has_news = batch.promise >= 1;
        if (has_news && (ok = lane_run(lane, &trial, err)) && !*trial.failure.text)
            lessons_add(lessons, &batch, trial.snapshot);
        if (ok && process_blames_machine(trial.failure.text))
            ok = FAIL(err, "%s", trial.failure.text);
        snapshot_release(trial.snapshot);
        batch_free(&batch);
    }
    moves_release(moves);
    map_free(&notes.tried);
    return ok;
}

static bool probe(const struct corpus *corpus, struct trial first, uint64_t trials, uint64_t seed,
                  struct err *err)
{
    struct lane lane = {.corpus = corpus, .keeps_observations = true};
    first.snapshot = snapshot_new(&(struct map){0});
    bool ok = lane_open(&lane, err) && lane_run(&lane, &first, err) &&
              (!*first.failure.text || FAIL(err, "%s", first.failure.text)) &&
              (!*first.model_problem.text || FAIL(err, "%s", first.model_problem.text));
    struct lessons lessons = lessons_for(first.snapshot);
    struct buf out = {0};
    if ((ok = ok && explore(&lane, &first, trials, seed, &lessons, err)))
        lessons_write(&out, &lessons, first.snapshot);
    lane_close(&lane);
    print_buf(&out);
    buf_free(&out);
    lessons_free(&lessons);
    snapshot_release(first.snapshot);
    return ok;
}

int probe_main(char **args)
{
    const char *path = NULL, *trials = "3", *seed = "0", *compiler = NULL;
    bool has_leash = false;
    const struct flag flags[] = {
        {"--model", .value = &path},        {"--trials", .value = &trials},
        {"--seed", .value = &seed},         {"--compiler", .value = &compiler},
        {"--leash", .present = &has_leash}, {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 2, 2);
    uint64_t most = count_or_exit("--trials", trials), dice = count_or_exit("--seed", seed);
    if (has_leash)
        signals_take_leash();

    struct corpus corpus;
    struct model model = {0};
    struct err err;
    ptrdiff_t module = -1;
    bool ok =
        corpus_open(&corpus, line.operands.items[0], &err) &&
        (module = corpus_find(&corpus, line.operands.items[1], &err)) >= 0 &&
        corpus_choose_compiler(&corpus, compiler, &err) &&
        (!path || model_file_load(&model, path, &err)) &&
        probe(&corpus,
              (struct trial){(size_t)module, .model = path ? &model : NULL, .obeys_model = true},
              most, dice, &err);
    model_free(&model);
    corpus_free(&corpus);
    strv_free(&line.operands);
    return ok ? 0 : say_failure(&err);
}
