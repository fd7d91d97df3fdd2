#include "tuner/trial/gcc_job.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "driver/compiler/gcc.h"

#include <fcntl.h>
#include <pthread.h>

static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;

/* Returns how many of the steps since `first` leave the default. */
static size_t count_departures(const struct snapshot *snapshot, uint32_t first)
{
    size_t count = 0;
    for (uint32_t i = first; i < snapshot->step_count; i++)
        count += snapshot->steps[i].advice != snapshot->steps[i].by_default;
    return count;
}

static void drop_steps_of_others(struct snapshot *snapshot, uint32_t first,
                                 const struct call_graph *graph)
{
    uint32_t kept = first;
    const char *context = "";
    bool is_there = true;
    for (uint32_t i = first; i < snapshot->step_count; i++) {
        if (snapshot->steps[i].context != context) {
            context = snapshot->steps[i].context;
            is_there = !*context || call_graph_find(graph, context);
        }
        if (is_there)
            snapshot->steps[kept++] = snapshot->steps[i];
    }
    snapshot->step_count = kept;
}

/* Asks about the functions that were not known. Says whether the answers change the command. */
static bool ask_about_fresh(struct trial *trial, struct runner *runner, uint32_t unit,
                            struct compile *compile, const struct call_graph *fresh, bool *changes)
{
    const struct kind *const *all = trial->kinds, *asked[JOB_MOST_PAIRS + 1] = {0};
    uint32_t first = trial->snapshot->step_count;
    for (size_t i = 0, count = 0; all[i]; i++)
        if (all[i]->asker == ASKER_GCC)
            asked[count++] = all[i];
    trial->kinds = asked;
    compile->functions = fresh;
    bool ok = trial_offer(trial, runner, unit, compile, NULL);
    trial->kinds = all;
    *changes = count_departures(trial->snapshot, first);
    return ok;
}

static bool compile_once(struct gcc_history *history, struct trial *trial, struct runner *runner,
                         uint32_t unit, struct compile *compile, const char *dir,
                         struct call_graph *graph, bool *is_outdated)
{
    struct call_graph known = {0}, fresh = {0};
    struct buf ignored = {0};
    pthread_mutex_lock(&known_lock);
    call_graph_add(&known, &history->functions, &known);
    pthread_mutex_unlock(&known_lock);
    compile->functions = &known;
    file_remove(AT_FDCWD, dir);
    bool ok = file_make_dirs(dir, 0700, &trial->failure) &&
              trial_offer(trial, runner, unit, compile, &ignored) &&
              call_graph_read(graph, dir, &compile->words, &trial->failure);
    call_graph_add(&fresh, graph, &known);
    pthread_mutex_lock(&known_lock);
    call_graph_add(&history->functions, &fresh, &history->functions);
    pthread_mutex_unlock(&known_lock);
    *is_outdated = false;
    ok = ok && (!fresh.count || ask_about_fresh(trial, runner, unit, compile, &fresh, is_outdated));
    compile->functions = NULL;
    call_graph_free(&known);
    call_graph_free(&fresh);
    buf_free(&ignored);
    return ok;
}

/* Before its warnings gcc names the function, and then each that it was inlined into. */
static struct map count_warnings(const char *said)
{
    struct map counts = {0};
    char *text = mem_string(said), *rest = text;
    const char *title = "";
    for (char *line; (line = text_next_line(&rest));) {
        if (strstr(line, ": warning: ") && strstr(line, " [-W")) {
            ++*map_at(&counts, hash_text(0, title));
        } else if (!fnmatch("@(?(*: )In *|+( )inlined from )'*'*", line, FNM_EXTMATCH)) {
            *strrchr(line, '\'') = '\0';
            title = strchr(line, '\'') + 1;
        } else if (text_ends(line, "At top level:") || text_ends(line, "At global scope:")) {
            title = "";
        }
    }
    free(text);
    return counts;
}

/* gcc warns of what its passes leave, so advice can bring a warning on, which under -Werror stops a
 * build. */
static bool add_functions(struct gcc_history *history, struct trial *trial, const char *said,
                          const struct call_graph *graph)
{
    struct map counts = count_warnings(said), blamed = {0};
    pthread_mutex_lock(&known_lock);
    if (!history->has_plain)
        history->warnings = map_copy(&counts);
    history->has_plain = true;
    pthread_mutex_unlock(&known_lock);
    for (size_t i = 0; i < graph->count; i++) {
        const struct gcc_function *made = &graph->functions[i];
        struct function *function = snapshot_function(trial->snapshot, made->name);
        uint64_t title = hash_text(0, made->title);
        function->must_stay |= made->risk == RISK_ASSEMBLY || made->risk == RISK_ATTRIBUTE;
        function->caller = made->caller;
        if (*made->title && map_get(&counts, title) > map_get(&history->warnings, title))
            function->blame = BLAME_SHARED;
        if (*made->title)
            map_at(&blamed, title);
    }
    bool ok = true;
    for (const struct map_slot *slot = counts.slots; slot < counts.slots + counts.capacity; slot++)
        ok &= !slot->key || map_find(&blamed, slot->key) ||
              slot->value <= map_get(&history->warnings, slot->key);
    map_free(&counts);
    map_free(&blamed);
    return ok || FAIL(&trial->failure, "the advice brings on a warning");
}

/* Each trial has one core. With no `dir`, gcc tells of no graph, and reads the build's profile. */
static void make_command(const struct gcc_job *job, const char *dir, const char *output,
                         struct strv *argv, struct strv *environment)
{
    struct compile given;
    compile_read_as(&given, &family_gcc, job->argv, job->directory);
    gcc_add_harmless(argv, &given.words);
    strv_extend(environment, job->environment);
    if (dir) {
        gcc_add_graph_options(job->compiler, dir, argv, environment);
    } else {
        const char *name = text_basename(job->built_as), *dot = strrchr(name, '.');
        STRV_ADD(environment, "LC_ALL=C", "CCACHE_DISABLE=1");
        STRV_ADD(argv, "-g0", "-fdiagnostics-color=never", "-dumpdir");
        strv_adopt(argv, mem_copy(job->built_as, (size_t)(name - job->built_as)));
        strv_add(argv, "-dumpbase");
        strv_adopt(argv, mem_copy(name, dot ? (size_t)(dot - name) : strlen(name)));
    }
    if (given.reading.links && given.reading.is_for_lto)
        strv_add(argv, "-flto=1");
    STRV_ADD(argv, "-o", output);
    compile_free(&given);
}

struct command {
    struct strv argv, environment;
    struct compile compile;
};

static void open_command(struct command *command, const struct gcc_job *job, const char *dir,
                         const char *output)
{
    struct compile *compile = &command->compile;
    command->argv = command->environment = (struct strv){0};
    make_command(job, dir, output, &command->argv, &command->environment);
    compile_read_as(compile, &family_gcc, command->argv.items, job->directory);
    compile_borrow(compile, job->compiler);
    compile->environment = command->environment.items;
    compile->user_flags = job->user_flags;
    compile->stays_plain = job->stays_plain;
    compile->original = job->original;
    compile->side_dir = dir;
}

static void close_command(struct command *command)
{
    compile_free(&command->compile);
    strv_free(&command->argv);
    strv_free(&command->environment);
}

bool gcc_job_run(const struct gcc_job *job, struct trial *trial, struct runner *runner,
                 uint32_t unit, struct buf *object)
{
    struct command command;
    struct call_graph graph = {0};
    struct buf ignored = {0};
    /* Before gcc 11, a link leaves its dumps beside its output. */
    char *dir = file_resolve(runner->dir, "gcc"),
         *output = file_resolve(dir, job->linked ? text_basename(job->linked) : "unit.o");
    uint32_t first = trial->snapshot->step_count;
    open_command(&command, job, dir, output);
    bool ok = true;
    for (bool is_outdated = true; ok && is_outdated;) {
        call_graph_free(&graph);
        trial->snapshot->step_count = first;
        ok = compile_once(job->history, trial, runner, unit, &command.compile, dir, &graph,
                          &is_outdated);
    }
    if (ok && job->built_as && gcc_reads_profile(job->argv)) {
        close_command(&command);
        open_command(&command, job, NULL, output);
        command.compile.functions = &graph;
        trial->snapshot->step_count = first;
        ok = trial_offer(trial, runner, unit, &command.compile, &ignored);
    }
    drop_steps_of_others(trial->snapshot, first, &graph);
    ok = ok && add_functions(job->history, trial, buf_text(&runner->said), &graph) &&
         file_read(output, SIZE_MAX / 2, object, &trial->failure);
    call_graph_free(&graph);
    close_command(&command);
    buf_free(&ignored);
    free(output);
    free(dir);
    return ok;
}

void gcc_history_free(struct gcc_history *history)
{
    call_graph_free(&history->functions);
    map_free(&history->warnings);
}
