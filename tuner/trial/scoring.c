#include "tuner/trial/scoring.h"

#include "base/hash.h"
#include "base/text.h"
#include "driver/system/process.h"
#include "tuner/trial/baseline.h"

#include <math.h>

enum { COMPILE_TIMEOUT_MS = 3600 * 1000 };

static bool count_plain(const struct rollout *rollout, struct buf *output, struct err *err)
{
    struct strv argv = {0};
    bool ok = corpus_command(rollout->corpus, rollout->module, NULL, &argv, err);
    strv_adopt(&argv, mem_format("-fpass-plugin=%s", rollout->corpus->compiler.plugin));
    const struct process_setup setup = {
        .argv = argv.items, .environment = (char *[]){"CCGYM_EMIT=" VIEW_OF_INSTRUCTIONS, NULL}};
    ok = ok && process_output(setup, COMPILE_TIMEOUT_MS, output, err);
    strv_free(&argv);
    return ok;
}

static bool compile_plain(const void *owner, struct buf *output, struct err *err)
{
    const struct rollout *rollout = owner;
    return rollout->counts_instructions
               ? count_plain(rollout, output, err)
               : corpus_compile(rollout->corpus, rollout->module, output, err);
}

static struct plain_compile plain_of(const struct rollout *rollout)
{
    uint64_t key = corpus_stamp(rollout->corpus, rollout->module);
    return (struct plain_compile){
        rollout->counts_instructions ? hash_text(key, VIEW_OF_INSTRUCTIONS) : key,
        rollout->corpus->modules.items[rollout->module], compile_plain, rollout};
}

bool scoring_plain(const struct rollout *rollout, struct buf *output, struct err *err)
{
    const struct plain_compile plain = plain_of(rollout);
    return plain_output(&plain, output, err);
}

static void add_function(void *functions, const struct symbol *symbol)
{
    json_object_set_new(functions, symbol->name, json_integer(symbol->size));
}

static bool read_counts(const struct buf *output, int64_t *total, json_t *functions,
                        struct err *err)
{
    char *text = mem_string(buf_text(output)), *rest = text, *line = text_next_line(&rest), *name;
    uint64_t count = 0;
    bool ok = (line && text_to_count(line, &count)) || FAIL(err, "no instructions were counted");
    *total = (int64_t)count;
    while (ok && (line = text_next_line(&rest))) {
        int64_t size = strtol(line, &name, 10);
        add_function(functions, &(struct symbol){name + (*name == ' '), .size = size});
    }
    free(text);
    return ok;
}

json_t *scoring_sizes(const struct rollout *rollout, const struct buf *output, struct err *err)
{
    json_t *functions = json_object();
    struct object object = {0};
    int64_t total = 0;
    bool ok = rollout->counts_instructions
                  ? read_counts(output, &total, functions, err)
                  : object_survey(&object, output, false, add_function, functions, err);
    json_t *sizes = ok ? json_pack("{sI sO}", "total", (json_int_t)total + object_total(&object),
                                   "functions", functions)
                       : NULL;
    object_free(&object);
    json_decref(functions);
    return sizes;
}

/* The plain compile's size of a function, or with NULL its total. */
static bool plain_size(const struct rollout *rollout, const char *function, double *size,
                       struct err *err)
{
    struct buf output = {0};
    json_t *sizes =
        scoring_plain(rollout, &output, err) ? scoring_sizes(rollout, &output, err) : NULL;
    *size = function ? json_get_number(json_object_get(sizes, "functions"), function, -1)
                     : json_get_number(sizes, "total", 0);
    bool ok = sizes && (*size >= 0 || FAIL(err, "the plain compile has no function %s", function));
    json_decref(sizes);
    buf_free(&output);
    return ok;
}

static struct score score_of(double saved, double baseline)
{
    return (struct score){saved / fmax(baseline, 1), baseline - saved, baseline, true};
}

static bool measure_instructions(struct rollout *rollout, const struct buf *output, struct err *err)
{
    json_t *sizes = scoring_sizes(rollout, output, err);
    double plain;
    bool ok = sizes && plain_size(rollout, NULL, &plain, err);
    if (ok)
        rollout->score = score_of(plain - json_get_number(sizes, "total", 0), plain);
    json_decref(sizes);
    return ok;
}

/* What the whole corpus's link saves, over the size of this module's plain object. */
static bool measure_linked(struct rollout *rollout, const struct buf *bytes, struct err *err)
{
    struct baseline baseline;
    struct object object;
    if (!object_measure(&object, bytes, err))
        return false;
    if (!baseline_load(&baseline, rollout->corpus, (ptrdiff_t)rollout->module, err)) {
        object_free(&object);
        return false;
    }
    const struct plain plain = baseline.modules[rollout->module];
    int64_t saved =
        plain.share - weight_total(linkage_share(&baseline.linkage, rollout->module, &object));
    rollout->score = score_of((double)saved, (double)plain.total);
    baseline_free(&baseline);
    object_free(&object);
    return plain.total >= 0 || FAIL(err, "the module has no baseline");
}

bool scoring_measure(struct rollout *rollout, const struct buf *output, struct err *err)
{
    const struct plain_compile plain = plain_of(rollout);
    struct score *score = &rollout->score;
    bool is_size = rollout->reward == REWARD_SIZE;
    bool ok = rollout->counts_instructions ? measure_instructions(rollout, output, err)
              : is_size && !rollout->unlinked
                  ? measure_linked(rollout, output, err)
                  : reward_measure(rollout->reward, output, &plain, score, err);
    /* Advice on one function can change others, as when it is then inlined. All of that counts. */
    double own;
    if (ok && is_size && rollout->function &&
        (ok = plain_size(rollout, rollout->function, &own, err)))
        *score = score_of(score->baseline - score->value, own);
    return ok;
}
