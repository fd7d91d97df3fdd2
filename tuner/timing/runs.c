#include "tuner/timing/runs.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "driver/system/keeper.h"
#include "tuner/timing/stand_in.h"

#include <math.h>

/* Wrong code may loop for ever, so a run gets this many times as long as the plain one, and more.
 */
enum { SLOWEST = 10, SLOWEST_EMULATED = 300, SLACK_MS = 10000 };
#define NO_LIMIT_MS (1000ULL * 3600 * 24)

struct outcome {
    double seconds, figure;
    size_t figures;
    uint64_t output;
};

/* Returns a hash of the other lines. */
static uint64_t take_figures(const struct buf *text, struct outcome *outcome)
{
    uint64_t hash = 0;
    for (const char *line = text->data, *end = line + text->size, *next; line < end; line = next) {
        next = memchr(line, '\n', (size_t)(end - line));
        next = next ? next + 1 : end;
        if (!text_starts(line, FIGURE_MARK)) {
            hash = hash_bytes(hash, line, (size_t)(next - line));
            continue;
        }
        outcome->figure += strtod(line + strlen(FIGURE_MARK), NULL);
        outcome->figures++;
    }
    return hash;
}

static bool run_one(struct runs *runs, size_t index, char *const *variables, double slowest,
                    struct outcome *outcome, struct err *err)
{
    int output = file_in_memory("output", "", 0, err),
        errors = file_in_memory("errors", "", 0, err);
    struct strv environment = {0};
    struct buf printed = {0};
    double seconds = 0;
    strv_add(&environment, JOURNAL_VARIABLE "=");
    strv_extend(&environment, variables);
    bool ok = output >= 0 && errors >= 0 &&
              keeper_time((struct process_setup){.argv = (char *const *)NAMES(
                                                     "/bin/sh", "-c", runs->commands->items[index]),
                                                 .environment = environment.items,
                                                 .output = output,
                                                 .errors = errors,
                                                 .cancel = runs->cancel},
                          runs->plain_seconds > 0
                              ? SLACK_MS + (uint64_t)(1000 * slowest * runs->plain_seconds)
                              : NO_LIMIT_MS,
                          &seconds, err);
    buf_clear(&runs->said);
    file_read(file_fd_path(errors).text, SIZE_MAX / 2, &runs->said, &(struct err){""});
    ok = ok && file_read(file_fd_path(output).text, SIZE_MAX / 2, &printed, err);
    take_figures(&runs->said, outcome);
    outcome->output = take_figures(&printed, outcome);
    outcome->seconds += seconds;
    file_close(&output);
    file_close(&errors);
    strv_free(&environment);
    buf_free(&printed);
    return ok;
}

static const char *name_of(const struct runs *runs)
{
    return text_basename(runs->target->path);
}

static bool end_stand_in(const struct runs *runs, struct stand_in *stand_in, bool ok,
                         struct err *err)
{
    return stand_in_end(stand_in)
               ? ok
               : FAIL(err, "--run builds %s again (have it only run the target as it is)",
                      name_of(runs));
}

static bool run_all(struct runs *runs, const struct buf *linked, const struct emulator *emulator,
                    char *const *variables, struct outcome *outcome, struct err *err)
{
    struct stand_in stand_in = {0};
    variables = emulator ? emulator->environment.items : variables;
    bool ok = !linked || stand_in_begin(&stand_in, runs->target, linked,
                                        emulator ? emulator->wrapper : NULL, err);
    *outcome = (struct outcome){0};
    for (size_t i = 0; ok && i < runs->commands->count; i++)
        if (!(ok = run_one(runs, i, variables, emulator ? SLOWEST_EMULATED : SLOWEST, outcome,
                           err) &&
                   (outcome->output == runs->outputs[i] || FAIL(err, "it prints something else"))))
            err_prefix(err, "%s", runs->commands->items[i]);
    return end_stand_in(runs, &stand_in, ok, err);
}

bool runs_check(struct runs *runs, const struct buf *linked, char *const *variables,
                struct err *err)
{
    return run_all(runs, linked, NULL, variables, &(struct outcome){0}, err);
}

bool runs_count(struct runs *runs, const struct buf *linked, struct counts *counts, struct err *err)
{
    bool ok = run_all(runs, linked, &runs->emulator, NULL, &(struct outcome){0}, err);
    *counts = emulator_take(&runs->emulator, linked);
    return ok && (counts->all > 0 || FAIL(err, "--run starts it under no QEMU that is on PATH"));
}

bool runs_time(struct runs *runs, const struct buf *linked, double *time, struct err *err)
{
    struct outcome outcome = {0};
    struct counts counts = {0};
    bool ok = runs->timer == BY_COUNT ? runs_count(runs, linked, &counts, err)
                                      : run_all(runs, linked, NULL, NULL, &outcome, err);
    *time = runs->timer == BY_COUNT    ? counts.all
            : runs->timer == BY_FIGURE ? outcome.figure
                                       : outcome.seconds;
    counts_free(&counts);
    return ok && (*time > 0 ||
                  FAIL(err, "--run has not printed \"" FIGURE_MARK " N\" with an N above 0"));
}

/* Otherwise every build would seem as good as the plain one. */
static bool needs_target(struct runs *runs, size_t index, struct err *err)
{
    struct stand_in stand_in;
    struct outcome outcome = {0};
    bool ok = stand_in_begin(&stand_in, runs->target, NULL, NULL, err) &&
              (!run_one(runs, index, NULL, SLOWEST, &outcome, &(struct err){""}) ||
               outcome.output != runs->outputs[index] ||
               FAIL(err,
                    "--run passes and prints the same without %s (it must run that file, and "
                    "show its result): %s",
                    name_of(runs), runs->commands->items[index]));
    return end_stand_in(runs, &stand_in, ok, err);
}

static bool is_close(double one, double other)
{
    return fabs(one - other) <= 1e-4 * one;
}

bool runs_open(struct runs *runs, struct err *err)
{
    const size_t count = runs->commands->count;
    struct outcome first = {0}, second;
    size_t with_figures = 0;
    runs->outputs = mem_alloc(count * sizeof *runs->outputs);
    if (!runs->target->link || !runs->target->plain)
        return FAIL(err, "--run needs a target that runs, and %s %s", name_of(runs),
                    runs->target->link ? "does not link yet" : "is a static library");
    for (size_t i = 0; i < count; i++) {
        size_t before = first.figures;
        if (!run_one(runs, i, NULL, 0, &first, err))
            return FAIL_WITHIN(err, "--run fails without advice: %s", runs->commands->items[i]);
        runs->outputs[i] = first.output;
        with_figures += first.figures > before;
    }
    runs->plain_seconds = first.seconds;
    if (!run_all(runs, NULL, NULL, NULL, &second, err))
        return FAIL_WITHIN(err, "--run must do the same each time, and on its second run");
    if (with_figures && (with_figures < count || !(first.figure > 0 && isfinite(first.figure))))
        return FAIL(err, "every --run must print \"" FIGURE_MARK " N\" with an N above 0, or none");
    runs->timer = with_figures ? BY_FIGURE : BY_CLOCK;
    runs->is_exact = with_figures && is_close(first.figure, second.figure);
    runs->plain_seconds = fmin(first.seconds, second.seconds);
    runs->plain_time = with_figures ? first.figure : runs->plain_seconds;
    for (size_t i = 0; i < count; i++)
        if (!needs_target(runs, i, err))
            return false;
    buf_clear(&runs->said);
    return true;
}

bool runs_begin(struct runs *runs, const struct buf *linked, const char *dir, struct err *lack,
                struct err *err)
{
    const double shortest_seconds = 0.05, fewest_instructions = 10000;
    if (!runs_check(runs, linked, NULL, err))
        return FAIL_WITHIN(err, "--run fails once %s is compiled and linked again", name_of(runs));
    bool can_count = emulator_open(&runs->emulator, linked, dir, lack);
    if (runs->timer == BY_CLOCK && !runs->emulator.is_foreign &&
        runs->plain_seconds < shortest_seconds)
        return FAIL(
            err,
            "--run takes %.0f ms, which is too short to time (give it work for %.0f ms or more)",
            1000 * runs->plain_seconds, 1000 * shortest_seconds);
    if (!can_count || !runs_count(runs, linked, &runs->counts, lack) ||
        !(runs->counts.in_target > 0 ||
          FAIL(lack, "no code ran at the addresses that it is linked for"))) {
        counts_free(&runs->counts);
        runs->counts = (struct counts){0};
        return true;
    }
    *lack->text = '\0';
    if (runs->counts.in_target < fewest_instructions)
        return FAIL(
            err,
            "--run takes %.0f instructions in %s, which is too short to time (give it more work)",
            runs->counts.in_target, name_of(runs));
    if (runs->timer != BY_CLOCK || !runs->emulator.is_foreign)
        return true;
    runs->timer = BY_COUNT;
    bool ok = runs_time(runs, linked, &runs->plain_time, err);
    runs->is_exact = is_close(runs->counts.all, runs->plain_time);
    return ok;
}

bool runs_compare_with(struct runs *runs, const struct buf *linked, struct err *err)
{
    struct counts counts = {0};
    bool ok = runs->counts.all == 0 || runs_count(runs, linked, &counts, err);
    runs->counts.all = counts.all;
    runs->plain_time = runs->timer == BY_COUNT ? counts.all : runs->plain_time;
    counts_free(&counts);
    return ok;
}

bool runs_may_use_board(const struct runs *runs)
{
    return runs->timer != BY_COUNT && runs->emulator.is_foreign;
}

void runs_free(struct runs *runs)
{
    emulator_close(&runs->emulator);
    counts_free(&runs->counts);
    buf_free(&runs->said);
    free(runs->outputs);
}
