#include "base/file.h"
#include "base/flags.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/command/halide_outputs.h"
#include "driver/client/attempt.h"
#include "driver/client/private.h"
#include "driver/compiler/request.h"
#include "driver/system/process.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"
#include "kinds/kind.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "usage: ccgym halide [SETTINGS] [--budget 2m] -- GENERATOR ARGS...\n"
    "       ccgym halide [SETTINGS] [--budget 2m] --pipeline NAME -o DIR\n"
    "\n"
    "Tunes a Halide generator's schedule for each of its targets, and emits its outputs:\n"
    "\n"
    "    ccgym halide -- ./generator -g blur -o out target=host\n"
    "\n"
    "It uses its own search, unless a policy is to choose the moves. That takes a setting such\n"
    "as --policy, an option for episodes, or a running daemon whose rules give the generator a\n"
    "halide environment. The default policy is anneal.\n"
    "\n"
    "  --budget TIME              for each target's search (2m); none for no limit\n"
    "  --candidates N             stop after timing this many\n"
    "  --input [NAME=]FILE        a PNG or JPEG to time on; several are averaged\n"
    "  --estimate [NAME=]VALUE    a size such as 1920x1080x3, or a scalar input's value. Several\n"
    "                             sizes are tuned together.\n"
    "  --runner COMMAND           time candidates on another machine. COMMAND PROGRAM must run\n"
    "                             the program there, with its stdin and stdout.\n"
    "  --cc COMMAND               the C compiler that links those programs\n"
    "  --seeded-inputs N          how many inputs to make up, without --input (3)\n"
    "  --link FILE                a shared library with the pipeline's extern functions. With\n"
    "                             --runner, an object or a static library.\n"
    "  --no-compare               do not try Halide's own autoschedulers\n"
    "  --compare-limit TIME       how long they may take (5m)\n"
    "  --max-stage-directives N   the most on a stage (10)\n"
    "  --pipeline NAME, -o DIR    one of ccgym's example pipelines, or generated-SEED, for the "
    "host\n"
    "  --autoscheduler FILE       ccgym's plugin, if it is not where `make halide` put it\n"
    "  --print-autoscheduler N    print the plugin's path for Halide N, which may build it\n"
    "\n"
    "For episodes:\n"
    "  --once                     play one, and emit the schedule that it ends with\n"
    "  --steps N                  the most in an episode (5000)\n"
    "  --max-stages N             rows in an observation, unless the pipeline has more (32)\n"
    "  --more-actions             also offer wrappers, slices, strips and phases\n"
    "  --reward-at-end            pay an episode's rewards with its last step\n"
    "  --start guess|simple       where an episode starts: the first guess, or a schedule with "
    "each\n"
    "                             Func inlined or at the root\n"
    "  --by-model                 with --leash: take times from the cost model, and compile "
    "nothing\n"
    "  --leash                    for programs: be quiet, and stop as soon as stdin is closed\n"
    "\n";

struct tuning {
    struct daemon_settings settings;
    const char *budget, *pipeline, *output, *plugin, *runner, *cc, *start;
    uint64_t compare_limit, candidates, seeded_inputs, steps, max_stage_directives, max_stages;
    struct strv images, libraries, estimates;
    bool once, more_actions, no_compare, reward_at_end, has_leash, by_model;
};

static json_t *texts_of(const struct strv *texts)
{
    json_t *list = json_array();
    for (size_t i = 0; i < texts->count; i++)
        json_array_append_new(list, json_text(texts->items[i]));
    return list;
}

static json_t *options_for(const struct tuning *tuning)
{
    uint64_t millis = 0;
    if (strcmp(tuning->budget, "none") != 0 &&
        (!text_to_millis(tuning->budget, &millis) || !millis))
        exit_with_usage("--budget takes a time such as 30s or 2m, not \"%s\"", tuning->budget);
    json_t *json = json_pack("{sf so so sb sb sb sb}", "budget", (double)millis / 1000, "images",
                             texts_of(&tuning->images), "estimates", texts_of(&tuning->estimates),
                             "once", tuning->once, "compare", !tuning->no_compare, "reward_at_end",
                             tuning->reward_at_end, "quiet", tuning->has_leash);
    json_t *libraries = json_array();
    for (size_t i = 0; i < tuning->libraries.count; i++) {
        char *path = file_resolve(NULL, tuning->libraries.items[i]);
        json_array_append_new(libraries, json_text(path));
        free(path);
    }
    json_object_set_new(json, "libraries", libraries);
    json_object_set_new(json, "compare_limit", json_real((double)tuning->compare_limit / 1000));
    json_object_set_new(json, "more_actions", json_boolean(tuning->more_actions));
    json_object_set_new(json, "by_model", json_boolean(tuning->by_model));
    json_object_set_new(json, "starts_simple",
                        json_boolean(tuning->start && !strcmp(tuning->start, "simple")));
    if (tuning->settings.seed)
        json_object_set_new(
            json, "seed", json_count(count_or_exit("--seed", tuning->settings.seed) % UINT32_MAX));
    const char *const keys[] = {"candidates", "seeded_inputs", "steps", "max_stage_directives",
                                "max_stages"};
    const uint64_t counts[] = {tuning->candidates, tuning->seeded_inputs, tuning->steps,
                               tuning->max_stage_directives, tuning->max_stages};
    for (size_t i = 0; i < COUNT(keys); i++)
        if (counts[i])
            json_object_set_new(json, keys[i], json_count(counts[i]));
    return json;
}

/* Returns a folder for the programs that go to the other machine, if there is one. */
static char *export_runner(const struct tuning *tuning)
{
    struct err err;
    char *scratch = tuning->runner ? file_make_temp_dir(&err) : NULL;
    if (tuning->runner && !scratch)
        exit(say_failure(&err));
    setenv("CCGYM_HALIDE_RUNNER", scratch ? tuning->runner : "", 1);
    setenv("CCGYM_HALIDE_CC", tuning->cc ? tuning->cc : "", 1);
    setenv("CCGYM_HALIDE_SCRATCH", scratch ? scratch : "", 1);
    return scratch;
}

/* The connection is left open only if it has a pair. */
static bool ask_for_job(struct compile *compile, const char *dir, struct connection *connection,
                        struct job_grant *grant, struct err *err)
{
    bool ok = connection_open(connection, dir, err) &&
              compile_request(compile, &connection->out, err) &&
              connection_expect_grant(connection, grant, err) &&
              (grant->pair_count || FAIL(err, "no rule gives the generator a halide environment"));
    if (!ok)
        connection_close(connection);
    return ok;
}

static bool names_a_daemon(const struct daemon_settings *settings)
{
    return settings->config || settings->policy || settings->record ||
           settings->environments.count || settings->plugins.count;
}

static bool asks_for_episodes(const struct tuning *tuning)
{
    return names_a_daemon(&tuning->settings) || tuning->once || tuning->more_actions ||
           tuning->reward_at_end || tuning->has_leash || tuning->steps || tuning->max_stages ||
           tuning->start;
}

/* The grant has no pair if the autoscheduler is to use its own search. */
static bool find_job(struct tuning *tuning, struct compile *compile, struct private_daemon *daemon,
                     struct connection *connection, struct job_grant *grant, struct err *err)
{
    struct daemon_settings *settings = &tuning->settings;
    bool has_settings = names_a_daemon(settings) || settings->seed;
    if (!has_settings && ask_for_job(compile, NULL, connection, grant, err))
        return true;
    if (!has_settings && getenv("CCGYM_AGENT"))
        return false;
    if (!asks_for_episodes(tuning)) {
        grant->pair_count = 0;
        return true;
    }
    if (!settings->config && !settings->environments.count)
        strv_add(&settings->environments, "halide");
    if (!settings->config && !settings->policy)
        settings->policy = "anneal";
    return private_start(daemon, settings, err) &&
           ask_for_job(compile, daemon->dir, connection, grant, err);
}

static void do_nothing(int number)
{
    (void)number;
}

/* Ctrl-C ends the search. One that comes before the generator has started waits for it, and one
 * that comes after it has exited must not lose its work. */
static void outlast_interrupts(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, NULL);
    if (signal(SIGINT, do_nothing) == SIG_IGN)
        signal(SIGINT, SIG_IGN);
}

static void refuse(struct attempt *attempt, const char *cause)
{
    attempt->verdict = VERDICT_VOID;
    err_set(&attempt->cause, "%s", cause);
}

static _Noreturn void tune(struct tuning *tuning, char *const *command)
{
    struct private_daemon daemon = {.leash = -1};
    struct strv argv = {0};
    struct compile compile;
    struct connection connection;
    struct job_grant grant;
    struct output output = {0};
    struct attempt attempt = {.status = W_EXITCODE(1, 0)};
    struct err err = {""}, problem;
    struct generated outputs = {0};
    json_t *options = options_for(tuning);
    char *scratch = export_runner(tuning);
    if (generator_command(command, tuning->plugin, &argv, &outputs, &err) &&
        halide_claim(&output, &outputs, &argv, options, &err)) {
        compile_read_as(&compile, &family_generator, argv.items, NULL);
        compile.is_disposable = tuning->has_leash;
        compile.is_attended = !tuning->has_leash;
        if (find_job(tuning, &compile, &daemon, &connection, &grant, &err)) {
            outlast_interrupts();
            if (grant.pair_count) {
                if (outputs.targets == 1)
                    attempt_run(&attempt, &compile, &grant, &connection);
                else
                    refuse(&attempt, "a policy schedules one target, so run it once for each");
                connection_close(&connection);
            } else {
                unsetenv("CCGYM_HALIDE_CHANNEL");
                if (!signals_run(&(struct process_setup){.argv = argv.items}, &attempt.status,
                                 &attempt.cause))
                    attempt.verdict = VERDICT_VOID;
            }
            err = attempt.verdict == VERDICT_VOID ? attempt.cause : (struct err){""};
        }
    }
    if (!attempt.status && !halide_keep_outputs(&output, &outputs, &problem)) {
        err = problem;
        attempt.status = W_EXITCODE(1, 0);
    }
    output_release(&output);
    if (scratch)
        file_remove(AT_FDCWD, scratch);
    json_decref(options);
    daemon.is_unresponsive = attempt.verdict == VERDICT_VOID;
    private_stop(&daemon);
    if (tuning->has_leash && !*err.text)
        process_describe(command[0], attempt.status, &attempt.held.bytes[HELD_ERRORS], &err);
    if (tuning->has_leash)
        print_json(json_pack("{so}", "error", json_text(err.text)), JSON_COMPACT);
    else if (*err.text)
        say_failure(&err);
    if (!attempt.status && !tuning->has_leash)
        say("wrote %s.*, with the schedule in .schedule.h and the search in .tuning.svg",
            outputs.base);
    process_exit_as(attempt.status);
}

static _Noreturn void tune_example(struct tuning *tuning)
{
    const char *const *examples =
        NAMES("blur", "unsharp", "harris", "iir_blur", "max_filter", "equalize", "bilateral_grid",
              "interpolate", "conv_layer", "matmul", "diffuse", "denoise", "fusion", "develop",
              "edges", "video", "guided", "flow", "stereo", "wavelet", "generated-0");
    uint64_t seed;
    const char *name = tuning->pipeline;
    bool is_generated = text_starts(name, "generated-") &&
                        text_to_count(name + strlen("generated-"), &seed) && seed <= INT32_MAX;
    if (!is_generated && !text_among(name, examples))
        exit_with_usage("unknown pipeline \"%s\"%s", name, text_hint(name, examples).text);
    struct err err;
    char *generator = generator_find("pipelines", "", &(unsigned){0}, &err);
    if (!generator)
        exit(say_failure(&err));
    tune(tuning, (char *[]){generator, "-g", is_generated ? "generated" : (char *)name, "-o",
                            (char *)tuning->output, "target=host",
                            is_generated ? mem_format("seed=%u", (unsigned)seed) : NULL, NULL});
}

static int print_autoscheduler(unsigned version)
{
    struct err err;
    char *path = generator_find("autoscheduler", ".so", &version, &err);
    if (!path)
        return say_failure(&err);
    puts(path);
    free(path);
    return 0;
}

int halide_main(char **args)
{
    struct tuning tuning = {.budget = "2m", .compare_limit = 5 * 60000};
    uint64_t wanted_version = 0;
    const struct flag flags[] = {
        DAEMON_FLAGS(tuning.settings),
        {"--candidates", .count = &tuning.candidates, .least = 1},
        {"--seeded-inputs", .count = &tuning.seeded_inputs, .least = 1},
        {"--steps", .count = &tuning.steps, .least = 1},
        {"--max-stage-directives", .count = &tuning.max_stage_directives, .least = 1},
        {"--max-stages", .count = &tuning.max_stages, .least = 1},
        {"--budget", .value = &tuning.budget},
        {"--input", .values = &tuning.images},
        {"--estimate", .values = &tuning.estimates},
        {"--runner", .value = &tuning.runner},
        {"--cc", .value = &tuning.cc},
        {"--print-autoscheduler", .count = &wanted_version, .least = 1},
        {"--link", .values = &tuning.libraries},
        {"--compare-limit", .millis = &tuning.compare_limit},
        {"--more-actions", .present = &tuning.more_actions},
        {"--start", .value = &tuning.start},
        {"--by-model", .present = &tuning.by_model},
        {"--once", .present = &tuning.once},
        {"--no-compare", .present = &tuning.no_compare},
        {"--reward-at-end", .present = &tuning.reward_at_end},
        {"--pipeline", .value = &tuning.pipeline},
        {"-o", .value = &tuning.output},
        {"--autoscheduler", .value = &tuning.plugin},
        {"--leash", .present = &tuning.has_leash},
        {0}};
    struct command_line line = {
        .usage = kind_usage(usage), .flags = flags, .stop_at_operand = true};
    parse_or_exit(&line, args, 0, 0);
    if (wanted_version)
        return print_autoscheduler((unsigned)wanted_version);
    if (tuning.runner ? !*tuning.runner : tuning.cc != NULL)
        exit_with_usage("--runner takes a command, and --cc is only for that");
    if (!line.command == !tuning.pipeline || !tuning.pipeline != !tuning.output)
        exit_with_usage("give a generator's command after --, or --pipeline NAME and -o DIR");
    if (tuning.start && !text_among(tuning.start, NAMES("guess", "simple")))
        exit_with_usage("--start takes guess or simple, not \"%s\"", tuning.start);
    if (tuning.by_model && !tuning.has_leash)
        exit_with_usage("--by-model emits nothing, and so is only for --leash");
    if (tuning.has_leash)
        signals_take_leash();
    if (line.command)
        tune(&tuning, line.command);
    tune_example(&tuning);
}
