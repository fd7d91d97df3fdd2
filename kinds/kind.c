#include "kinds/kind.h"

#include "proto/job_message.h"
#include "proto/log_writer.h"

#include <ctype.h>
#include <pthread.h>

/* clang-format off */
#define KINDS(ROW) \
    ROW(kind_inline) \
    ROW(kind_evict) \
    ROW(kind_priority) \
    ROW(kind_halide) \
    ROW(kind_gate) \
    ROW(kind_order) \
    ROW(kind_options) \
    ROW(kind_gcc_gate) \
    ROW(kind_level) \
    ROW(kind_profile) \
    ROW(kind_speed_options) \
    ROW(kind_gcc_profile) \
    ROW(kind_classic)
/* clang-format on */

#define DECLARE(name) extern const struct kind name;
#define POINT_AT(name) &(name),
KINDS(DECLARE)
const struct kind *const kinds[] = {KINDS(POINT_AT) NULL};
const size_t kind_count = COUNT(kinds) - 1;
_Static_assert(COUNT(kinds) - 1 <= JOB_MOST_PAIRS, "a job has room for every kind");

static const char *names[COUNT(kinds)];

static void collect_names(void)
{
    for (size_t i = 0; i < kind_count; i++)
        names[i] = kinds[i]->name;
}

const char *const *kind_names(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, collect_names);
    return names;
}

const struct kind *kind_named(const char *name)
{
    const struct kind *const *kind = kinds;
    while (*kind && strcmp((*kind)->name, name) != 0)
        kind++;
    return *kind;
}

double kind_choice_named(const char *kind_name, const char *subject, const char *name)
{
    const struct kind *kind = kind_named(kind_name);
    const char *known;
    name += *name == '-'; /* as opt once had it */
    for (size_t i = 0; kind && kind->choice_name && (known = kind->choice_name(subject, i)); i++)
        if (!strcmp(known, name))
            return (double)i;
    return -1;
}

const struct kind *kind_of(const struct log_header *header, struct err *err)
{
    const struct ccgym_tensor *advice = &header->advice;
    if (!advice->name) {
        err_set(err, "the header asks for no advice");
        return NULL;
    }
    for (size_t i = 0; i < kind_count; i++) {
        if (strcmp(advice->name, kinds[i]->advice_name) != 0)
            continue;
        if (advice->type == kinds[i]->advice_type && advice->count == 1)
            return kinds[i];
        err_set(err, "\"%s\" should be one %s", advice->name,
                tensor_type_name(kinds[i]->advice_type));
        return NULL;
    }
    err_set(err, "no kind gives the advice \"%s\"", advice->name);
    return NULL;
}

bool kind_allows(const struct binding *binding, const uint8_t *legal, double advice)
{
    if (!(advice >= binding->low && advice <= binding->high)) /* and so not NaN */
        return false;
    return !binding->choices || (advice == (double)(size_t)advice && legal[(size_t)advice]);
}

bool kind_is_set_by(const struct kind *kind, const char *arg)
{
    for (size_t i = 0; i < kind_count; i++)
        for (const char *const *option = kinds[i]->own_options; option && *option; option++)
            if ((!kind || kind == kinds[i]) && strstr(arg, *option))
                return true;
    return false;
}

const char *kind_usage(const char *head)
{
    static struct buf text;
    buf_printf(
        &text,
        "%sSettings:\n"
        "  --config FILE          a YAML file of environments and rules\n"
        "  --env NAME[,NAME]      send every job to these environments, or kinds\n"
        "  --policy NAME[:FILE]   default, random, replay:FILE, sequence:FILE, script:FILE,\n"
        "                         small, model, model:FILE, onnx:FILE, or a plugin of your own\n"
        "  --seed N               the policy's seed\n"
        "  --record DIR           keep every job's record there\n"
        "  --plugins DIR          look for plugins there first\n"
        "\nKinds, of which the first is the default:\n ",
        head);
    for (size_t i = 0; i < kind_count; i++)
        buf_printf(&text, " %s", kinds[i]->name);
    buf_puts(&text, "\n");
    return text.data;
}

struct ccgym_tensor kind_feature(const struct log_header *header, const char *name)
{
    const struct ccgym_tensor *found = log_header_find(header, name);
    if (!found)
        return (struct ccgym_tensor){0};
    return (struct ccgym_tensor){
        .type = found->type, .count = found->count, .offset = found->offset};
}

bool kind_enable_advisor(struct hookup *hookup, struct additions *additions, struct err *err)
{
    (void)err;
    const char *const *options = hookup->kind->own_options;
    strv_adopt(&additions->llvm_options, mem_format("%s=release", options[0]));
    strv_adopt(&additions->llvm_options, mem_format("%s=%s", options[1], hookup->base));
    return true;
}

bool kind_enable_plugin(struct hookup *hookup, struct additions *additions, struct err *err)
{
    (void)err;
    char *variable = mem_format("CCGYM_CHANNEL_%s=%s", hookup->kind->advice_name, hookup->base);
    for (char *at = variable; *at != '='; at++)
        *at = (char)toupper(*at);
    strv_adopt(&additions->environment, variable);
    return additions->needs_plugin = true;
}

bool kind_bind_masked(struct binding *binding, const struct log_header *header, struct err *err)
{
    struct ccgym_tensor mask = kind_feature(header, "mask");
    if (!mask.count)
        return FAIL(err, "the stream needs the feature \"mask\"");
    *binding = (struct binding){
        .choices = mask.count, .high = (double)(mask.count - 1), .features = {mask}};
    return true;
}

double kind_observe_masked(struct binding *binding, char *observation, uint8_t *legal)
{
    for (size_t i = 0; i < binding->choices; i++)
        legal[i] = !i || ccgym_value(&binding->features[0], observation, i) != 0;
    return 0;
}

bool kind_bind_values(struct binding *binding, const struct log_header *header, size_t most,
                      struct err *err)
{
    *binding = (struct binding){
        .choices = most, .high = (double)(most - 1), .features = {kind_feature(header, "values")}};
    return binding->features[0].count || FAIL(err, "an option needs the feature \"values\"");
}

double kind_observe_values(struct binding *binding, char *observation, uint8_t *legal)
{
    for (size_t i = 0; i < binding->choices; i++)
        legal[i] = !i || (double)i < ccgym_value(&binding->features[0], observation, 0);
    return 0;
}

bool kind_bind_gate(struct binding *binding, const struct log_header *header, struct err *err)
{
    *binding = (struct binding){
        .choices = 2, .high = 1, .blind_advice = 1, .features = {kind_feature(header, "pass")}};
    return binding->features[0].count || FAIL(err, "a gate needs the feature \"pass\"");
}

size_t kind_observe_gate(const struct binding *binding, const char *observation, uint8_t *legal,
                         size_t count)
{
    double pass = ccgym_value(&binding->features[0], observation, 0);
    legal[0] = legal[1] = 1;
    return pass >= 0 && pass < (double)count ? (size_t)pass : count;
}

bool kind_is_ruled_out(const char *patterns, const struct strv *words)
{
    char *any = mem_format("@(%s)", patterns);
    size_t at = 0;
    while (at < words->count && fnmatch(any, words->items[at], FNM_EXTMATCH) != 0)
        at++;
    free(any);
    return at < words->count;
}

bool kind_has_loose_floats(const struct strv *words)
{
    return kind_is_ruled_out(
        "-Ofast|-f@(fast|associative|reciprocal)-math|-ffp-model=@(fast|aggressive)|"
        "-funsafe-math-optimizations",
        words);
}

enum risk kind_risk_to_flags(const char *pass, bool is_added, const struct strv *words)
{
    static const struct {
        const char *passes, *flags;
    } rows[] = {{"slp-vectorizer", "?(tree-)slp-vectorize"},
                {"loop-vectorize", "?(tree-)vectorize"},
                {"loop-unroll*", "unroll-loops"},
                {"tailcallelim", "optimize-sibling-calls"},
                {"simplifycfg-switch", "jump-tables"}};
    for (size_t i = 0; i < COUNT(rows); i++) {
        if (fnmatch(rows[i].passes, pass, 0) != 0)
            continue;
        char *flag = mem_format("-f%s%s", is_added ? "no-" : "", rows[i].flags);
        bool is_set = kind_is_ruled_out(flag, words);
        free(flag);
        return is_set ? RISK_FLAG : RISK_NONE;
    }
    return RISK_NONE;
}

static void write_header(struct buf *log, const struct hookup *hookup, const char *const *features)
{
    struct ccgym_tensor tensor = {hookup->kind->advice_name, CCGYM_INT64, 1, &(int64_t){1}, 1};
    struct log_header header = {.advice = tensor_copy(&tensor),
                                .unit = hookup->is_for_link ? mem_string("") : NULL};
    while ((tensor.name = *features++))
        log_header_add(&header, &tensor);
    log_write_header(log, &header);
    log_header_free(&header);
}

bool kind_ask(struct hookup *hookup, const char *function, const char *subject,
              const char *const *features, const int64_t *values, int64_t *advice, struct err *err)
{
    struct buf log = {0};
    size_t count = 0;
    while (features[count])
        count++;
    if (!hookup->has_asked)
        write_header(&log, hookup, features);
    hookup->has_asked = true;
    if (function) {
        log_write_detailed_context(&log, function,
                                   &(struct log_details){subject, .risk = risk_name(hookup->risk)});
        hookup->asked_in_context = 0;
    }
    log_write_observation(&log, hookup->asked_in_context++, values, count * sizeof *values);
    bool ok = hookup->exchange(hookup, &log, advice, err);
    buf_free(&log);
    return ok;
}

void additions_free(struct additions *additions)
{
    strv_free(&additions->llvm_options);
    strv_free(&additions->options);
    strv_free(&additions->linker_options);
    strv_free(&additions->environment);
    strv_free(&additions->backend_options);
}
