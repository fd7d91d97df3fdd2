/* Checks the command line, and hands over to the Python package. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "clients/cli/commands.h"
#include "clients/cli/parallel.h"
#include "clients/cli/process.h"
#include "clients/cli/say.h"
#include "clients/cli/tune/options.h"

#define DATA_WEIGHT "0.25"

static const char usage[] =
    "usage: ccgym train CORPUS... -o FILE [--budget 10m] [-j N]\n"
    "\n"
    "Learns an inlining model that makes linked code smaller, for --policy model:FILE. It keeps\n"
    "the model that does best on modules held out of training, and plots its curve in FILE.svg.\n"
    "It resumes from FILE.checkpoint, and Ctrl-C keeps the best so far.\n"
    "\n"
    "  --budget TIME      for this run (10m)\n"
    "  --rounds N         how often to fit and validate a model in that time (8)\n"
    "  -j N               how many compiles at once (one for each core)\n"
    "  --validate CORPUS  hold out these, instead of a fifth of the modules; may be repeated\n"
    "  --ray ADDRESS      compile on this Ray cluster\n" SIZE_OPTIONS_USAGE(
        DATA_WEIGHT) "\n"
                     "It needs Python with NumPy and Gymnasium. $CCGYM_PYTHON names the "
                     "interpreter.\n";

/* The one that ccgym was installed for comes first: a virtual environment's, or a checkout's. */
static char *find_python(const char *own)
{
    const char *given = getenv("CCGYM_PYTHON");
    if (given && *given)
        return mem_string(given);
    for (const char *const *name = NAMES("python3", "venv/bin/python3"); *name; name++) {
        char *path = file_resolve(own, *name);
        if (access(path, X_OK) == 0 && strcmp(own, "/usr/bin") != 0)
            return path;
        free(path);
    }
    return mem_format("python3");
}

/* The package that belongs with this executable, in a checkout or installed, comes first. The
 * working directory is left out. */
static const char starter[] =
    "import sys\n"
    "sys.path[:1] = [sys.argv[1] + '/../clients/python', sys.argv[1] + '/../lib/ccgym/python']\n"
    "try:\n"
    "    from ccgym.training.command import main\n"
    "except ImportError as error:\n"
    "    sys.exit(f'ccgym: {sys.executable} cannot train: {error} (pip install numpy gymnasium,'\n"
    "             ' or set CCGYM_PYTHON)')\n"
    "except KeyboardInterrupt:\n"
    "    sys.exit(1)\n"
    "sys.exit(main(*sys.argv[2:]))\n";

int train_main(char **args)
{
    struct size_options options = {.budget = "10m", .data_weight = DATA_WEIGHT};
    const char *rounds = "8", *ray = NULL;
    struct strv held_out = {0};
    const struct flag flags[] = {SIZE_FLAGS(options),
                                 {"--rounds", .value = &rounds},
                                 {"--validate", .values = &held_out},
                                 {"--ray", .value = &ray},
                                 {0}};
    struct command_line line = {.usage = usage, .flags = flags};
    parse_or_exit(&line, args, 1, SIZE_MAX);
    const struct size_settings settings = size_settings_or_exit(&options, "model");
    uint64_t round_count = count_or_exit("--rounds", rounds);
    if (!round_count)
        exit_with_usage("--rounds must be at least 1");

    json_t *json =
        json_pack("{so so so sf so so sf so}", "trained", json_count(line.operands.count),
                  "compiler", options.compiler ? json_text(options.compiler) : json_null(), "ray",
                  ray ? json_text(ray) : json_null(), "seconds", (double)settings.budget_ms / 1000,
                  "rounds", json_count(round_count), "width",
                  ray && !options.width ? json_null() : json_count(settings.width), "data_weight",
                  settings.data_weight, "seed", json_count(settings.seed));
    struct buf text = {0};
    json_append(&text, json, JSON_COMPACT);
    char *own = file_own_dir(), *python = find_python(own);
    setenv("CCGYM_BIN", own, 1);
    setenv("OPENBLAS_NUM_THREADS", "1", 0); /* the same sums on any number of cores */
    struct strv argv = {0};
    STRV_ADD(&argv, python, "-c", starter, own, text.data, options.output);
    strv_extend(&argv, line.operands.items);
    strv_extend(&argv, held_out.items);
    execvp(python, argv.items);
    struct err err;
    err_system(&err, "training needs Python, and cannot run %s", python);
    say_failure(&err);
    _exit(1);
}
