#include "clients/cli/advised_run.h"
#include "clients/cli/commands.h"
#include "clients/cli/launcher/compiler.h"
#include "clients/cli/say.h"
#include "proto/settings.h"

static const char usage[] =
    "usage: ccgym run [SETTINGS] [--strict] -- COMMAND...\n"
    "\n"
    "Runs a command with a private daemon, and ends as the command does. A compiler is launched;\n"
    "a build needs the launcher before its compiler:\n"
    "\n"
    "    ccgym run --policy random -- clang-22 -Oz -c main.c\n"
    "    ccgym run --policy script:mine.lua -- make -j8 CC=\"ccgym clang-22\"\n"
    "\n"
    "  --strict               fail rather than compile without advice\n"
    "  --log-level LEVEL      error, warning, info or debug\n"
    "\n" SETTINGS_USAGE;

int run_main(char **args)
{
    struct daemon_settings settings = {0};
    struct advised_run run = {0};
    const struct flag flags[] = {DAEMON_FLAGS(settings), {"--strict", .present = &run.strict}, {0}};
    struct command_line line = {.usage = usage, .flags = flags, .stop_at_operand = true};
    parse_or_exit(&line, args, 0, 0);
    if (!line.command)
        exit_with_usage("nothing to run (as in: ccgym run --policy random -- make)");

    struct err err;
    run.command.argv = line.command;
    run.launch = compiler_is_named(line.command[0]);
    if (advised_run(&run, &settings, &err))
        advised_run_summarise(&run);
    else if (*err.text)
        say_failure(&err);
    process_exit_as(run.status);
}
