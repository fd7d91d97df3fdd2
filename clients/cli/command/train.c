/* Checks the command line, runs the Python package, and writes the files that it hands over. */
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/plot.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/command/python.h"
#include "clients/cli/command/size_options.h"
#include "driver/system/output.h"
#include "driver/system/process.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"
#include "proto/job_message.h"
#include "tuner/search/moves.h"

#define DATA_WEIGHT "1"

static const char usage[] =
    "usage: ccgym train CORPUS... -o FILE [--levers LIST] [--budget 10m] [-j N]\n"
    "\n"
    "Learns a model that makes linked code smaller, for --policy model:FILE. It keeps the model\n"
    "that does best on modules held out of training, and plots its curve in FILE.svg. Ctrl-C "
    "keeps\n"
    "the best so far. It resumes from FILE.checkpoint, which remembers all but the first four\n"
    "options below.\n"
    "\n"
    "  --budget TIME      for this run (10m)\n"
    "  --rounds N         how often to fit and validate a model in that time (8)\n"
    "  -j N               how many compiles at once (one for each core)\n"
    "  --ray ADDRESS      compile on this Ray cluster\n"
    "  --levers LIST      what to learn: for clang any of inline, gate, order and options (the\n"
    "                     last three), and for gcc options and gcc-gate (both)\n"
    "  --stages LIST      where: compile, link for an LTO link, or compile,link (for clang both)\n"
    "  --model FILE       the model to start from and to beat, or none (that of small)\n"
    "  --seed N           for its random choices\n"
    "  --validate CORPUS  hold out these, and not a fifth of the modules; may be "
    "repeated\n" CORPUS_OPTIONS_USAGE(DATA_WEIGHT) PYTHON_USAGE;

/* Each of these two is empty without the option. */
static json_t *kinds_or_exit(const char *list)
{
    const struct lever *chosen[JOB_MOST_PAIRS + 1] = {0};
    json_t *names = json_array();
    if (list)
        levers_or_exit(chosen, list);
    for (size_t i = 0; levers[i]; i++)
        if (levers_have(chosen, levers[i]))
            json_array_append_new(names, json_string(levers[i]->kind));
    return names;
}

static json_t *stages_or_exit(const char *list)
{
    if (!list)
        return json_array();
    if (text_among(list, NAMES("compile,link", "link,compile")))
        return json_pack("[ss]", "compile", "link");
    if (!text_among(list, NAMES("compile", "link")))
        exit_with_usage("--stages takes compile, link or compile,link, and not \"%s\"", list);
    return json_pack("[s]", list);
}

/* Pairs of doubles are each round's minutes and saving. Each is a dot, and the line is the best. */
static void draw_curve(struct buf *bytes)
{
    size_t count = bytes->size / sizeof(struct point);
    struct point *dots = (void *)buf_take(bytes), *bests = mem_alloc((count + 1) * sizeof *bests);
    for (size_t i = 0; i < count; i++)
        bests[i + 1] = (struct point){dots[i].x, fmax(dots[i].y, bests[i].y)};
    plot_svg(bytes, &(struct plot){"minutes", "% smaller than plain, on held-out modules", bests,
                                   count + 1, dots, count});
    free(dots);
    free(bests);
}

/* Does what training/parent.py asks, and leaves the reply in `reply`. It is empty unless a write
 * failed, or for "blame" unless the failure that `bytes` describes is the machine's. */
static void obey(const struct output *output, const char *path, const char *verb, struct buf *bytes,
                 struct err *reply)
{
    static const struct {
        const char *verb, *suffix;
    } files[] = {{"model", ""}, {"checkpoint", ".checkpoint"}, {"plot", ".svg"}};
    struct err err;
    bool ok = FAIL(&err, "the Python package asks for \"%s\", so it is from another ccgym", verb);
    if (!strcmp(verb, "commit"))
        ok = output_commit(output, &err);
    else if (!strcmp(verb, "blame"))
        ok = !process_blames_machine(buf_text(bytes)) || FAIL(&err, "the machine");
    else if (!strcmp(verb, "plot"))
        draw_curve(bytes);
    for (size_t i = 0; i < COUNT(files); i++) {
        if (strcmp(verb, files[i].verb) != 0)
            continue;
        char *name = mem_format("%s%s", text_basename(path), files[i].suffix);
        ok = output_write(output, name, buf_text(bytes), bytes->size, &err);
        free(name);
    }
    if (!ok)
        *reply = err;
}

/* False once Python has gone. A request that it did not finish is dropped. */
static bool serve_request(FILE *python, const struct output *output, const char *path)
{
    char line[64], *count = fgets(line, sizeof line, python) ? strchr(line, ' ') : NULL;
    uint64_t size;
    if (!count)
        return false;
    *count++ = '\0';
    count[strcspn(count, "\n")] = '\0';
    struct buf bytes = {0};
    struct err reply = {""};
    bool ok = text_to_count(count, &size) &&
              (!size || fread(buf_reserve(&bytes, size), 1, size, python) == size);
    if (ok && size)
        buf_commit(&bytes, size);
    if (ok)
        obey(output, path, line, &bytes, &reply);
    buf_free(&bytes);
    return ok && send(fileno(python), reply.text, strlen(reply.text) + 1, MSG_NOSIGNAL) > 0;
}

/* Python never writes the output itself, so it can do no harm if it outlives this process and the
 * lock. Closes both ends of `link`. Returns Python's wait status, or -1. */
static int run_python(char **argv, int link[2], const struct output *output, const char *path,
                      struct err *err)
{
    int signals = signals_open(), status = -1;
    FILE *python = fdopen(link[0], "r");
    const struct process_setup setup = {.argv = argv, .inherited = {link[1]}};
    pid_t child = python ? process_start(&setup, err) : -1;
    if (child < 0)
        err_system(err, "training needs Python, and cannot run %s", argv[0]);
    file_close(&link[1]);
    struct pollfd fds[] = {{.fd = signals, .events = POLLIN}, {.fd = link[0], .events = POLLIN}};
    for (bool is_open = child > 0; is_open;) {
        if (poll(fds, COUNT(fds), -1) <= 0)
            continue;
        if (fds[0].revents)
            signals_take(signals, child);
        if (fds[1].revents)
            is_open = serve_request(python, output, path);
    }
    if (python)
        fclose(python);
    else
        file_close(&link[0]);
    if (child > 0)
        status = signals_wait_for(signals, child);
    signals_close(signals);
    return status;
}

int train_main(char **args)
{
    struct size_options options = {.budget_ms = 10 * 60000};
    uint64_t round_count = 8;
    const char *ray = NULL, *lever_list = NULL, *stages = NULL, *model = "";
    struct strv held_out = {0};
    const struct flag flags[] = {SIZE_FLAGS(options),
                                 {"--rounds", .count = &round_count, .least = 1},
                                 {"--validate", .values = &held_out},
                                 {"--ray", .value = &ray},
                                 {"--levers", .value = &lever_list},
                                 {"--stages", .value = &stages},
                                 {"--model", .value = &model},
                                 {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 1, SIZE_MAX);
    const struct size_settings settings = size_settings_or_exit(&options, "model", DATA_WEIGHT);

    json_t *scope =
        json_pack("{so so}", "levers", kinds_or_exit(lever_list), "stages", stages_or_exit(stages));

    int link[2];
    struct err err;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, link) < 0) {
        err_system(&err, "cannot start training");
        exit(say_failure(&err));
    }
    json_t *json =
        json_pack("{so so so sf so so sf so}", "trained", json_count(line.operands.count),
                  "compiler", options.compiler ? json_text(options.compiler) : json_null(), "ray",
                  ray ? json_text(ray) : json_null(), "seconds", (double)options.budget_ms / 1000,
                  "rounds", json_count(round_count), "width",
                  ray && !options.width ? json_null() : json_count(settings.width), "data_weight",
                  settings.weighting.data_weight, "seed", json_count(settings.seed));
    json_object_update_new(json, json_pack("{si sb sb}", "parent", link[1], "has_data_weight",
                                           options.data_weight != NULL, "has_seed",
                                           options.seed != NULL));
    json_object_update_new(json, scope);
    struct buf text = {0};
    json_append(&text, json, JSON_COMPACT);
    setenv("OPENBLAS_NUM_THREADS", "1", 0); /* the same sums on any number of cores */
    struct strv argv = python_command("training.command", "train");
    STRV_ADD(&argv, text.data, options.output, model);
    strv_extend(&argv, line.operands.items);
    strv_extend(&argv, held_out.items);
    struct output output;
    int status = output_claim(&output, options.output, &err)
                     ? run_python(argv.items, link, &output, options.output, &err)
                     : -1;
    output_release(&output);
    strv_free(&argv);
    strv_free(&held_out);
    strv_free(&line.operands);
    buf_free(&text);
    json_decref(json);
    if (status < 0)
        return say_failure(&err);
    process_exit_as(status);
}
