#include "base/file.h"
#include "base/text.h"
#include "clients/cli/command/commands.h"
#include "clients/cli/command/verify.h"
#include "driver/client/advised_run.h"
#include "driver/client/caches.h"
#include "driver/compiler/compiler.h"
#include "driver/system/say.h"
#include "kinds/kind.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

static const char usage[] =
    "usage: ccgym run [SETTINGS] [--strict] [--verify] -- COMMAND...\n"
    "\n"
    "Runs a command with a private daemon, and ends as the command does. A compiler is launched;\n"
    "a build needs the launcher before its compiler:\n"
    "\n"
    "    ccgym run --policy random -- clang-22 -Oz -c main.c\n"
    "    ccgym run --policy script:mine.lua -- make -j8 CC=\"ccgym clang-22\"\n"
    "\n"
    "  --strict               fail rather than compile without advice\n"
    "  --verify               the same, and fail unless the build really got the policy's advice,\n"
    "                         all of it and none stale, and a tuned target has its tuned size.\n"
    "                         This is the one for CI.\n"
    "  --quiet                leave out the closing summary\n"
    "  --log-level LEVEL      error, warning, info or debug\n"
    "\n";

/* As in replay:<(git show main:app.advice). The file is read more than once. */
static bool save_piped_file(struct daemon_settings *settings, struct err *err)
{
    const char *colon = settings->policy ? strchr(settings->policy, ':') : NULL;
    struct buf bytes = {0};
    struct stat status;
    if (!colon || stat(colon + 1, &status) < 0 || !S_ISFIFO(status.st_mode))
        return true;
    int copy = file_read(colon + 1, SIZE_MAX / 2, &bytes, err)
                   ? file_in_memory("policy", bytes.data, bytes.size, err)
                   : -1;
    buf_free(&bytes);
    if (copy < 0 || fchmod(copy, 0600) < 0)
        return false;
    char *shared = file_shared_path(copy);
    settings->policy =
        mem_format("%.*s:%s", (int)(colon - settings->policy), settings->policy, shared);
    free(shared);
    return true;
}

int run_main(char **args)
{
    struct daemon_settings settings = {0};
    struct advised_run run = {0};
    struct strv environment = {0};
    bool verifies = false, is_quiet = false;
    const struct flag flags[] = {DAEMON_FLAGS(settings),
                                 {"--strict", .present = &run.strict},
                                 {"--verify", .present = &verifies},
                                 {"--quiet", .present = &is_quiet},
                                 {0}};
    struct command_line line = {
        .usage = kind_usage(usage), .flags = flags, .stop_at_operand = true};
    parse_or_exit(&line, args, 0, 0);
    if (!line.command)
        exit_with_usage("nothing to run (as in: ccgym run --policy random -- make)");

    struct err err;
    run.command.argv = line.command;
    run.launch =
        compiler_is_named(line.command[0]) ||
        (compiler_head(line.command) == 2 && !strcmp(text_basename(line.command[0]), "zig"));
    run.strict |= verifies;
    if (!save_piped_file(&settings, &err))
        return say_failure(&err);
    if (verifies)
        caches_bypass(true, &environment);
    struct built built = {0};
    bool follows_links = verifies || !run.launch;
    if (follows_links && !built_begin(&built, &err))
        return say_failure(&err);
    if (follows_links)
        strv_add(&environment, built.variable);
    run.command.environment = environment.items;
    if (!advised_run(&run, &settings, &err)) {
        if (*err.text)
            say_failure(&err);
        process_exit_as(run.status);
    }
    if (!is_quiet && !verifies && !run.launch && !run.status &&
        !verify_small(&settings, &run, &err))
        say("warning: %s", err.text);
    if (!is_quiet)
        advised_run_summarise(&run);
    if (!run.status &&
        (!verify_matched(&run, &err) || (follows_links && !verify_objects(&run, &built, &err)))) {
        say("%s: %s", run.strict ? "error" : "warning", err.text);
        run.status = W_EXITCODE(run.strict, 0);
    }
    if (verifies && !run.status &&
        (!verify_small(&settings, &run, &err) || !verify_run(&run, &err) ||
         !verify_sizes(&run, &built, &err))) {
        say("error: --verify: %s", err.text);
        run.status = W_EXITCODE(1, 0);
    }
    process_exit_as(run.status);
}
