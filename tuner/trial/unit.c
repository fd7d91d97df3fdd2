#include "tuner/trial/unit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "driver/compiler/gcc.h"
#include "driver/compiler/identify.h"
#include "tuner/trial/remarks.h"

#include <unistd.h>

static struct strv options_without_lto(const struct frontend *frontend)
{
    struct strv kept = {0};
    for (char *const *option = frontend->options.items; *option; option++)
        if (!text_starts(*option, "-flto="))
            strv_add(&kept, *option);
    return kept;
}

/* The journal has all that a compile read in a sandbox that the build has removed. */
const char *unit_directory(const struct unit *unit)
{
    return file_stamp(unit->piece->note->directory) ? unit->piece->note->directory : "/";
}

/* For an ordinary object, bitcode stands in for the source only if it gives the very same bytes. An
 * object for LTO would have names for its values, so there only the link can tell. */
static bool try_bitcode(struct unit *unit, struct frontend *frontend, const char *path)
{
    const struct piece *piece = unit->piece;
    const char *directory = unit_directory(unit), *compiler = unit->compiler.path;
    struct frontend parser = piece->frontend;
    struct buf bitcode = {0}, object = {0};
    struct err err = {""};
    parser.options = options_without_lto(&piece->frontend);
    frontend->language = mem_string("ir");
    frontend->source = mem_string(path);
    strv_extend(&frontend->options, piece->frontend.options.items);
    frontend_detach(frontend, directory);
    bool is_parsed = frontend_freeze(&parser, compiler, directory, 0, &bitcode, &err);
    /* The build may have deleted a header that it generated. */
    if (!is_parsed)
        frontend_run(&piece->frontend, compiler, directory, NAMES("-w"), 0, &object,
                     &unit->failure);
    bool ok = is_parsed && file_replace(path, bitcode.data, bitcode.size, &unit->failure) &&
              (piece->is_for_lto ||
               (*piece->hash &&
                frontend_run(frontend, compiler, directory, NAMES("-w"), 0, &object, &err) &&
                !strcmp(journal_hash(&object).text, piece->hash)));
    strv_free(&parser.options);
    buf_free(&bitcode);
    buf_free(&object);
    return ok;
}

static void make_command(struct unit *unit, const struct frontend *frontend)
{
    strv_free(&unit->argv);
    strv_add(&unit->argv, unit->compiler.path);
    strv_extend(&unit->argv, frontend->options.items);
    if (unit->compiler.gcc) {
        mem_replace(&unit->built_as, frontend->output);
        STRV_ADD(&unit->argv, "-x", gcc_preprocessed_language(frontend->language),
                 unit->piece->frozen);
        return;
    }
    STRV_ADD(&unit->argv, "-w", "-o", "-", "-x", frontend->language, frontend->source);
}

void unit_prepare(struct unit *unit, const char *bitcode)
{
    const struct note *note = unit->piece->note;
    struct frontend shortcut = {0};
    pthread_mutex_init(&unit->lock, NULL);
    bool has_shortcut =
        compiler_identify(&unit->compiler, note->is_gcc ? note->compiler : note->jobs.items[0],
                          &unit->failure) &&
        !note->is_gcc && try_bitcode(unit, &shortcut, bitcode);
    if (!*unit->failure.text)
        make_command(unit, has_shortcut ? &shortcut : &unit->piece->frontend);
    frontend_free(&shortcut);
}

uint64_t unit_digest(const struct unit *unit)
{
    uint64_t hash = strv_hash(hash_text(0, unit->compiler.version), &unit->piece->note->flags);
    return file_digest(hash_text(hash, unit->piece->hash),
                       file_in(unit_directory(unit), unit->argv.items[unit->argv.count - 1]).text);
}

static void forget_kept(struct unit *unit)
{
    for (size_t i = 0; i < UNIT_MOST_KEPT; i++)
        snapshot_release(unit->kept[i]);
    memset(unit->kept, 0, sizeof unit->kept);
}

void unit_fix(struct unit *unit, const struct map *rules)
{
    forget_kept(unit);
    unit->fixed_rules = rules;
}

void unit_use_source(struct unit *unit)
{
    forget_kept(unit);
    make_command(unit, &unit->piece->frontend);
}

static bool run_clang(const struct unit *unit, uint32_t number, struct trial *part,
                      struct runner *runner)
{
    struct compile compile;
    struct strv argv = {0};
    struct buf remarks = {0};
    const struct path path = file_in(runner->dir, "remarks.yaml");
    strv_extend(&argv, unit->argv.items);
    if (!unit->compiler.plugin && unit->compiler.asks)
        STRV_ADD(&argv, "-opt-record-file", path.text, "-opt-record-passes", "inline-ml");
    compile_read_as(&compile, &family_clang, argv.items, unit_directory(unit));
    compile_borrow(&compile, &unit->compiler);
    compile.user_flags = &unit->piece->note->flags;
    compile.stays_plain = unit->stays_plain;
    compile.is_one_of_several = unit->piece->note->objects.count > 1;
    bool ok = trial_offer(part, runner, number, &compile, &part->snapshot->bytes);
    if (!unit->compiler.plugin && file_read(path.text, SIZE_MAX / 2, &remarks, &(struct err){""}))
        remarks_name_calls(part->snapshot, &remarks);
    compile_free(&compile);
    unlink(path.text);
    buf_free(&remarks);
    strv_free(&argv);
    return ok;
}

static bool compile_anew(struct unit *unit, uint32_t number, struct trial *part,
                         struct runner *runner)
{
    const struct gcc_job job = {
        &unit->compiler,
        unit->argv.items,
        unit_directory(unit),
        .built_as = unit->built_as,
        .history = &unit->history,
        .stays_plain = unit->stays_plain,
        .original = {unit->piece->frontend.source, &unit->piece->note->flags}};
    uint64_t started_ms = clock_millis();
    bool ok = unit->compiler.gcc ? gcc_job_run(&job, part, runner, number, &part->snapshot->bytes)
                                 : run_clang(unit, number, part, runner);
    part->snapshot->millis = clock_millis() - started_ms;
    return ok;
}

static void put_first(struct unit *unit, size_t from)
{
    struct snapshot *first = unit->kept[from];
    memmove(unit->kept + 1, unit->kept, from * sizeof(struct snapshot *));
    unit->kept[0] = first;
}

static void hand_over(const struct unit *unit, const struct snapshot *made, struct trial *trial,
                      struct buf *object)
{
    struct snapshot *snapshot = trial->snapshot;
    if (!unit->fixed_rules)
        snapshot_repeat(snapshot, made, &trial->rules);
    for (const struct function *one = made->functions; one < made->functions + made->function_count;
         one++) {
        struct function *function = snapshot_function(snapshot, one->name);
        function->blame = one->blame > function->blame ? one->blame : function->blame;
        function->must_stay |= one->must_stay;
    }
    snapshot->millis += unit->fixed_rules ? 0 : made->millis;
    buf_append(object, made->bytes.data, made->bytes.size);
}

static bool take_kept(struct unit *unit, struct trial *trial, struct buf *object)
{
    size_t at = 0;
    pthread_mutex_lock(&unit->lock);
    while (at < UNIT_MOST_KEPT && unit->kept[at] && !unit->fixed_rules &&
           !snapshot_would_repeat(unit->kept[at], &trial->rules))
        at++;
    bool is_found = at < UNIT_MOST_KEPT && unit->kept[at];
    if (is_found) {
        put_first(unit, at);
        hand_over(unit, unit->kept[0], trial, object);
    }
    pthread_mutex_unlock(&unit->lock);
    return is_found;
}

/* Whether a model that the trial obeys has a say in this unit. */
static bool is_counselled(const struct unit *unit, const struct trial *trial)
{
    unsigned stage = unit->piece->is_for_lto ? CCGYM_BEFORE_LINK : CCGYM_COMPILE;
    for (const struct kind *const *kind = trial->kinds; trial->models && *kind; kind++)
        if (trial->obeys & ((*kind)->is_about_calls ? OBEYS_CALLS : OBEYS_PASSES) &&
            models_suit_job(trial->models, (*kind)->name, stage, true))
            return true;
    return false;
}

bool unit_compile(struct unit *unit, uint32_t number, bool keeps, struct trial *trial,
                  struct runner *runner, struct buf *object)
{
    bool goes_by_rules = trial->has_settled_rules && !is_counselled(unit, trial);
    if (keeps && (goes_by_rules || unit->fixed_rules) && take_kept(unit, trial, object))
        return true;
    static const struct workload_target other_target;
    struct trial part = *trial;
    part.snapshot = snapshot_new();
    part.pauses &= !keeps;
    if (unit->fixed_rules)
        part = (struct trial){.rules = *unit->fixed_rules,
                              .kinds = kinds,
                              .target = &other_target,
                              .snapshot = part.snapshot};
    bool ok = compile_anew(unit, unit->fixed_rules ? 0 : number, &part, runner);
    for (uint32_t i = 0; keeps && i < part.snapshot->step_count; i++)
        part.snapshot->steps[i].is_late = false;
    trial->lap = part.lap;
    trial->failure = part.failure;
    trial->was_stopped = part.was_stopped;
    trial->model_problem = part.model_problem;
    if (ok)
        hand_over(unit, part.snapshot, trial, object);
    pthread_mutex_lock(&unit->lock);
    if (ok && keeps) {
        snapshot_replace(&unit->kept[UNIT_MOST_KEPT - 1], part.snapshot);
        put_first(unit, UNIT_MOST_KEPT - 1);
    }
    snapshot_release(part.snapshot);
    pthread_mutex_unlock(&unit->lock);
    return ok;
}

void unit_free(struct unit *unit)
{
    forget_kept(unit);
    gcc_history_free(&unit->history);
    free(unit->built_as);
    compiler_free(&unit->compiler);
    strv_free(&unit->argv);
}
