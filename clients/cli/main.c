#include "base/file.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/launcher/launch.h"
#include "driver/compiler/compiler.h"
#include "driver/system/say.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *name;
    int (*main)(char **args);
    const char *summary;
} commands[] = {
    {"run", run_main, "run one command with a private daemon"},
    {"doctor", doctor_main, "find out what a compiler can do, by trying it"},
    {"status", status_main, "show what the daemon has done"},
    {"top", top_main, "watch it work"},
    {"log", log_main, "print a record, or any log in LLVM's format"},
    {"replay", rerun_main, "run a recorded compile again with the same advice"},
    {"corpus", corpus_main, "capture a project's modules, to train or tune on"},
    {"rollout", rollout_main, "compile one module of a corpus, and print its reward"},
    {"dataset", dataset_main, "list or build the named datasets"},
    {"evaluate", evaluate_main, "score a policy on a dataset or corpus, or check a result"},
    {"tune", tune_main, "make a program, library or image smaller"},
    {"check", check_main, "check that a tuned build keeps what the plain one does"},
    {"export", export_main, "write advice as options, for a build without ccgym"},
    {"train", train_main, "learn a model from a corpus"},
    {"model", model_main, "describe a model"},
    {"probe", probe_main, "measure what changing each of a module's decisions does"},
    {"size", size_main, "print the size of objects once they are linked"},
    {"halide", halide_main, "tune the schedule of a Halide generator"},
};

static const char *const *command_names(void)
{
    static const char *names[COUNT(commands) + 1];
    for (size_t i = 0; i < COUNT(commands); i++)
        names[i] = commands[i].name;
    return names;
}

static const char *usage(void)
{
    static struct buf text;
    buf_puts(&text, "usage: ccgym [--strict] COMPILER ARGS...\n"
                    "       ccgym COMMAND [ARGS...]\n"
                    "\n"
                    "Lets a policy make a compiler's optimisation decisions:\n"
                    "\n"
                    "    ccgym run --policy random -- make CC=\"ccgym clang-22\"\n"
                    "\n"
                    "Commands, each with its own --help:\n");
    for (size_t i = 0; i < COUNT(commands); i++)
        buf_printf(&text, "  %-10s%s\n", commands[i].name, commands[i].summary);
    buf_puts(
        &text,
        "\n"
        "Environment:\n"
        "  CCGYM_DIR       the daemon's directory; else $XDG_RUNTIME_DIR/ccgym, else /run/ccgym\n"
        "  CCGYM_STRICT=1  the same as --strict: fail rather than compile without advice\n"
        "  CCGYM_TIMEOUT   how long to bear a silent daemon (10s)\n");
    return text.data;
}

int main(int count, char **args)
{
    if (count > 0 && compiler_is_named(args[0])) /* it was started through a link */
        launch(args, false, command_names());
    if (count > 1 && *args[1] != '-') {
        for (size_t i = 0; i < COUNT(commands); i++) {
            if (!strcmp(args[1], commands[i].name)) {
                file_fill_stdio();
                return commands[i].main(args + 2);
            }
        }
        if (strcmp(args[1], "help") != 0)
            launch(args + 1, false, command_names());
        fputs(usage(), stdout);
        return 0;
    }
    bool strict = false;
    struct command_line line = {.usage = usage(),
                                .flags =
                                    (const struct flag[]){{"--strict", .present = &strict}, {0}},
                                .stop_at_operand = true};
    parse_or_exit(&line, args + (count > 0), 0, 0);
    if (line.command)
        launch(line.command, strict, command_names());
    fputs(line.usage, stderr);
    return EXIT_USAGE;
}
