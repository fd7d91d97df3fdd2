#include "base/file.h"
#include "base/flags.h"
#include "base/text.h"
#include "clients/cli/commands.h"
#include "clients/cli/launcher/attempt.h"
#include "clients/cli/launcher/generator.h"
#include "clients/cli/private.h"
#include "clients/cli/process.h"
#include "clients/cli/say.h"
#include "clients/cli/signals.h"
#include "proto/settings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static const char usage[] =
    "usage: ccgym halide [SETTINGS] [--budget 2m] -- GENERATOR ARGS...\n"
    "       ccgym halide [SETTINGS] [--budget 2m] --pipeline NAME -o DIR\n"
    "\n"
    "Tunes the schedule of a Halide generator that has estimates, and emits its outputs:\n"
    "\n"
    "    ccgym halide -- ./generator -g blur -o out target=host\n"
    "\n"
    "Without settings it uses a running daemon whose rules give the generator a halide\n"
    "environment, or else a private one with the policy anneal.\n"
    "\n"
    "  --budget TIME              for the search (2m); none for no limit\n"
    "  --candidates N             stop after timing this many\n"
    "  --input [NAME=]FILE        a PNG or JPEG to time on; several are averaged\n"
    "  --seeded-inputs N          how many inputs to make up, without --input (3)\n"
    "  --once                     play one episode, and emit the schedule that it ends with\n"
    "  --no-compare               do not time Halide's own autoschedulers\n"
    "  --steps N                  the most in an episode (5000)\n"
    "  --max-stage-directives N   the most on a stage (10)\n"
    "  --max-stages N             rows in an observation, unless the pipeline has more (32)\n"
    "  --reward-at-end            pay an episode's rewards with its last step\n"
    "  --pipeline NAME, -o DIR    one of ccgym's example pipelines, for the host\n"
    "  --autoscheduler FILE       ccgym's plugin, if it is not where `make halide` put it\n"
    "  --leash                    for programs: be quiet, and stop as soon as stdin is closed\n"
    "\n" SETTINGS_USAGE;

struct tuning {
    struct daemon_settings settings;
    const char *budget, *pipeline, *output, *plugin;
    struct {
        const char *flag, *key, *value;
    } counts[5];
    struct strv images;
    bool once, no_compare, reward_at_end, has_leash;
};

/* They reach the autoscheduler through the environment, which works in every version of Halide. */
static void export_options(const struct tuning *tuning, const char *outputs)
{
    uint64_t millis = 0, count;
    if (strcmp(tuning->budget, "none") != 0 &&
        (!text_to_millis(tuning->budget, &millis) || !millis))
        exit_with_usage("--budget takes a time such as 30s or 2m, not \"%s\"", tuning->budget);
    json_t *images = json_array();
    for (size_t i = 0; i < tuning->images.count; i++)
        json_array_append_new(images, json_text(tuning->images.items[i]));
    json_t *json = json_pack("{sf so so sb sb sb sb}", "budget", (double)millis / 1000, "report",
                             json_text(outputs), "images", images, "once", tuning->once, "compare",
                             !tuning->no_compare, "reward_at_end", tuning->reward_at_end, "quiet",
                             tuning->has_leash);
    for (size_t i = 0; i < COUNT(tuning->counts); i++) {
        const char *value = tuning->counts[i].value;
        if (value && (!text_to_count(value, &count) || !count))
            exit_with_usage("%s takes a number from 1 up, not \"%s\"", tuning->counts[i].flag,
                            value);
        if (value)
            json_object_set_new(json, tuning->counts[i].key, json_count(count));
    }
    struct buf text = {0};
    json_append(&text, json, JSON_COMPACT);
    setenv("CCGYM_HALIDE", text.data, 1);
    buf_free(&text);
    json_decref(json);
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

static bool find_job(struct tuning *tuning, struct compile *compile, struct private_daemon *daemon,
                     struct connection *connection, struct job_grant *grant, struct err *err)
{
    struct daemon_settings *settings = &tuning->settings;
    bool has_settings = settings->config || settings->policy || settings->seed ||
                        settings->record || settings->environments.count || settings->plugins.count;
    if (!has_settings && ask_for_job(compile, NULL, connection, grant, err))
        return true;
    if (!has_settings && getenv("CCGYM_AGENT"))
        return false;
    if (!settings->config && !settings->environments.count)
        strv_add(&settings->environments, "halide");
    if (!settings->config && !settings->policy)
        settings->policy = "anneal";
    return private_start(daemon, settings, err) &&
           ask_for_job(compile, daemon->dir, connection, grant, err);
}

static _Noreturn void tune(struct tuning *tuning, char *const *command)
{
    struct private_daemon daemon = {.leash = -1};
    struct strv argv = {0};
    struct compile compile;
    struct connection connection;
    struct job_grant grant;
    struct attempt attempt = {.status = W_EXITCODE(1, 0)};
    struct err err = {""};
    char *outputs = NULL, *report = NULL;
    uint64_t old_report = 0;
    if (generator_command(command, tuning->plugin, &argv, &outputs, &err)) {
        export_options(tuning, outputs);
        old_report = file_stamp(report = mem_format("%s.tuning.json", outputs));
        compile_read_as(&compile, &family_generator, argv.items, NULL);
        compile.is_disposable = tuning->has_leash;
        compile.is_attended = !tuning->has_leash;
        if (find_job(tuning, &compile, &daemon, &connection, &grant, &err)) {
            attempt_run(&attempt, &compile, &grant, &connection);
            connection_close(&connection);
            err = attempt.verdict == VERDICT_VOID ? attempt.cause : (struct err){""};
        }
    }
    daemon.is_unresponsive = attempt.verdict == VERDICT_VOID;
    private_stop(&daemon);
    if (tuning->has_leash && !*err.text)
        process_describe(command[0], attempt.status, &attempt.capture.bytes[CAPTURE_ERRORS], &err);
    if (tuning->has_leash)
        print_json(json_pack("{so}", "error", json_text(err.text)), JSON_COMPACT);
    else if (*err.text)
        say_failure(&err);
    if (!attempt.status && !tuning->has_leash &&
        (!file_stamp(report) || file_stamp(report) == old_report)) {
        say("the generator never called the autoscheduler, so nothing was tuned");
        attempt.status = W_EXITCODE(1, 0);
    } else if (!attempt.status && !tuning->has_leash)
        say("wrote %s.*, with the schedule in .schedule.h and the search in .tuning.svg", outputs);
    process_exit_as(attempt.status);
}

int halide_main(char **args)
{
    struct tuning tuning = {.budget = "2m",
                            .counts = {{"--candidates", "candidates"},
                                       {"--seeded-inputs", "seeded_inputs"},
                                       {"--steps", "steps"},
                                       {"--max-stage-directives", "max_stage_directives"},
                                       {"--max-stages", "max_stages"}}};
#define COUNT_FLAG(i)                                                                              \
    {                                                                                              \
        tuning.counts[i].flag, .value = &tuning.counts[i].value                                    \
    }
    const struct flag flags[] = {DAEMON_FLAGS(tuning.settings),
                                 COUNT_FLAG(0),
                                 COUNT_FLAG(1),
                                 COUNT_FLAG(2),
                                 COUNT_FLAG(3),
                                 COUNT_FLAG(4),
                                 {"--budget", .value = &tuning.budget},
                                 {"--input", .values = &tuning.images},
                                 {"--once", .present = &tuning.once},
                                 {"--no-compare", .present = &tuning.no_compare},
                                 {"--reward-at-end", .present = &tuning.reward_at_end},
                                 {"--pipeline", .value = &tuning.pipeline},
                                 {"-o", .value = &tuning.output},
                                 {"--autoscheduler", .value = &tuning.plugin},
                                 {"--leash", .present = &tuning.has_leash},
                                 {0}};
    struct command_line line = {.usage = usage, .flags = flags, .stop_at_operand = true};
    parse_or_exit(&line, args, 0, 0);
    if (!line.command == !tuning.pipeline || !tuning.pipeline != !tuning.output)
        exit_with_usage("give a generator's command after --, or --pipeline NAME and -o DIR");
    const char *const *examples =
        NAMES("blur", "unsharp", "harris", "iir_blur", "max_filter", "equalize", "bilateral_grid",
              "interpolate", "conv_layer", "matmul");
    if (tuning.pipeline && !text_among(tuning.pipeline, examples))
        exit_with_usage("unknown pipeline \"%s\"%s", tuning.pipeline,
                        text_hint(tuning.pipeline, examples).text);
    if (tuning.has_leash)
        signals_take_leash();
    if (line.command)
        tune(&tuning, line.command);

    struct err err;
    char *generator = generator_find("pipelines", "", &(unsigned){0}, &err);
    if (!generator)
        return say_failure(&err);
    tune(&tuning, (char *[]){generator, "-g", (char *)tuning.pipeline, "-o", (char *)tuning.output,
                             "target=host", NULL});
}
