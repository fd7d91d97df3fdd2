/* The launcher: `ccgym COMPILER ARGS...`.
 *
 * It asks the daemon for a job, runs the compiler with advice, and ends as the compiler did. If
 * that goes wrong through no fault of the source, it says so in one line and compiles without
 * advice. */
#include "clients/cli/launcher/launch.h"

#include "base/file.h"
#include "base/text.h"
#include "clients/cli/launcher/noted.h"
#include "clients/cli/launcher/reward.h"
#include "driver/client/attempt.h"
#include "driver/compiler/provenance.h"
#include "driver/compiler/request.h"
#include "driver/system/process.h"
#include "driver/system/say.h"
#include "driver/system/signals.h"
#include "tuner/capture/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const *command_names;

static _Noreturn void become_compiler(const struct compile *compile)
{
    struct err err;
    int input = compile_open_input(compile, &err);
    if (input < 0)
        _exit(say_failure(&err));
    if (input > 0)
        dup2(input, STDIN_FILENO);
    execvp(compile->argv[0], compile->argv);
    int number = errno;
    if (number == ENOENT && !strchr(compile->argv[0], '/'))
        say("\"%s\" is not a command of ccgym's or a compiler on PATH%s", compile->argv[0],
            text_hint(compile->argv[0], command_names).text);
    else
        say("cannot run %s: %s", compile->argv[0], strerror(number));
    _exit(process_failure_status(number));
}

/* A build must not take what an attempt left for the result of a compile that failed. */
static void remove_output(const struct compile *compile)
{
    struct stat status;
    char *output = compile_output(compile);
    if (output && lstat(output, &status) == 0 && S_ISREG(status.st_mode))
        unlink(output);
    free(output);
}

/* ccache keeps nothing if the compiler writes nothing, and then runs the command again by itself.
 */
static void escape_cache(const struct compile *compile)
{
    if (!provenance_is_cached())
        return;
    remove_output(compile);
    _exit(0);
}

static _Noreturn void fall_back(const struct compile *compile, bool strict, const char *cause)
{
    if (!strict)
        escape_cache(compile);
    say(strict ? "error: %s; --strict allows no compile without advice"
               : "%s; compiling without advice",
        cause);
    if (strict)
        _exit(1);
    become_compiler(compile);
}

static void tell_of_fallback(const struct attempt *attempt, struct connection *connection)
{
    struct err ignored;
    if (!attempt->daemon_knows)
        return;
    message_write(&connection->out, MESSAGE_FALLBACK, NULL, NULL, 0);
    connection_send(connection, &ignored);
}

static _Noreturn void end_as(const struct attempt *attempt)
{
    if (!held_release(&attempt->held) && !attempt->status) {
        say("cannot write the compiler's output: %s", strerror(errno));
        _exit(1);
    }
    process_exit_as(attempt->status);
}

/* If it fails this way too, the fault is in the source, and there is nothing to add. */
static _Noreturn void try_without_advice(const struct compile *compile,
                                         const struct attempt *attempt,
                                         struct connection *connection)
{
    struct err err;
    int input = compile_open_input(compile, &err), signals = signals_open();
    pid_t pid =
        input < 0
            ? -1
            : process_start(&(struct process_setup){.argv = compile->argv, .input = input}, &err);
    if (pid < 0)
        end_as(attempt);
    int status = signals_wait_for(signals, pid);
    if (WIFSIGNALED(status))
        process_end_children(0);
    if (!status) {
        say("%s: %s; compiled without advice", compile->reading.sources.items[0],
            attempt->cause.text);
        tell_of_fallback(attempt, connection);
    }
    process_exit_as(status);
}

/* The caller has acted on the first part of the attempt's output. The same command runs again with
 * no options behind it, and says only the rest. */
static _Noreturn void finish_without_advice(const struct compile *compile,
                                            const struct attempt *attempt,
                                            struct connection *connection)
{
    struct attempt plain = {.held = {.ours = {-1, -1}}};
    struct advised advised = {0};
    struct err err;
    if (!compile->family->advise(compile, &(struct additions){0}, &advised, &err))
        _exit(say_failure(&err));
    struct process_setup setup = advised_setup(&advised);
    setup.input = compile_open_input(compile, &err);
    setup.errors = file_in_memory("stderr", "", 0, &err);
    int signals = signals_open();
    pid_t pid = setup.input < 0 || setup.errors < 0 ? -1 : process_start(&setup, &err);
    if (pid < 0)
        _exit(say_failure(&err));
    plain.status = signals_wait_for(signals, pid);
    file_read(file_fd_path(setup.errors).text, SIZE_MAX / 2, &plain.held.bytes[HELD_ERRORS], &err);
    held_release_through(&plain.held, compile->reading.awaited, true);
    if (!plain.status) {
        say("%s: %s; compiled without advice", compile->reading.sources.items[0],
            attempt->cause.text);
        tell_of_fallback(attempt, connection);
    }
    end_as(&plain);
}

static _Noreturn void conclude(const struct compile *compile, struct attempt *attempt,
                               struct connection *connection, bool strict)
{
    bool is_short = attempt->verdict == VERDICT_STANDS && !attempt->status && attempt->replaced;
    if (!strict && (is_short || attempt->verdict != VERDICT_STANDS))
        escape_cache(compile);
    if (strict && is_short) {
        attempt->verdict = VERDICT_VOID;
        err_set(&attempt->cause, "%" PRIu64 " decision%s did not get the policy's advice",
                attempt->replaced, text_plural(attempt->replaced));
    }
    if (attempt->verdict == VERDICT_STANDS)
        end_as(attempt);
    if (attempt->held.released && !strict)
        finish_without_advice(compile, attempt, connection);
    if (attempt->verdict == VERDICT_SUSPECT && !strict)
        try_without_advice(compile, attempt, connection);
    err_prefix(&attempt->cause, "%s", compile->reading.sources.items[0]);
    if (attempt->verdict == VERDICT_SUSPECT) {
        held_release(&attempt->held);
        if (!WIFEXITED(attempt->status) || WEXITSTATUS(attempt->status) != 1)
            say("error: %s", attempt->cause.text);
        process_exit_as(attempt->status);
    }
    if (strict && !attempt->status)
        remove_output(compile);
    if (!strict)
        tell_of_fallback(attempt, connection);
    fall_back(compile, strict, attempt->cause.text);
}

static bool is_strict(void)
{
    const char *text = getenv("CCGYM_STRICT");
    bool value = text && *text && strcmp(text, "0") != 0;
    if (text)
        text_to_bool(text, &value);
    return value;
}

/* The name, or the compiler's path if the name would lead back here. */
static char *past_own_link(char *name)
{
    char *first = compiler_is_named(name) ? process_find(name) : NULL;
    char *real = first ? compiler_find(name) : NULL;
    if (first && !real) {
        say("%s is a link to ccgym, and PATH has no compiler of that name", first);
        _exit(process_failure_status(ENOENT));
    }
    bool is_link = first && strcmp(first, real) != 0;
    free(first);
    if (is_link)
        return real;
    free(real);
    return name;
}

static void check_objects(const struct compile *compile)
{
    struct err err;
    if (provenance_check_link(compile, &err))
        return;
    say("%s: %s", compile->is_strict ? "error" : "warning", err.text);
    if (compile->is_strict)
        _exit(1);
}

static void insist_on_advice(const struct compile *compile, const struct job_grant *grant)
{
    unsigned unable = compile->has_lld ? ASKER_PLUGIN : ASKER_PLUGIN | ASKER_LINK;
    if (*compile->link_lack.text && grant->link_askers & unable)
        fall_back(compile, true, compile->link_lack.text);
    if (grant->job && grant->warning && !compile->reading.only_links)
        fall_back(compile, true, grant->warning);
    if (grant->job && provenance_is_cached() && !provenance_has_key())
        fall_back(compile, true,
                  "ccache cannot see the advice change (add " CACHE_KEY_FILE
                  " in the daemon's folder to CCACHE_EXTRAFILES)");
}

void launch(char **argv, bool strict, const char *const *commands)
{
    struct compile compile;
    struct connection connection;
    struct job_grant grant;
    struct attempt attempt;
    struct err err, unreachable;
    command_names = commands;
    strict |= is_strict();
    argv[0] = past_own_link(argv[0]);
    compile_read(&compile, argv, NULL);
    const char *journal = getenv(JOURNAL_VARIABLE);
    int status;
    if (journal && noted_run(&compile, journal, &status))
        process_exit_as(status);
    compile.is_strict = strict;
    noted_list_link(&compile);
    if (!journal)
        check_objects(&compile);
    if (journal || !compile.reading.compiles)
        become_compiler(&compile);

    file_fill_stdio();
    bool is_connected = connection_open(&connection, NULL, &unreachable);
    if (!compile_request(&compile, &connection.out, &err))
        become_compiler(&compile);
    if (!is_connected && !strict && compile.reading.only_links && *compile.link_lack.text)
        become_compiler(&compile);
    if (!is_connected && !*compile.obstacle.text)
        compiler_takes_advice(&compile.compiler, &compile.obstacle);
    if (!is_connected)
        fall_back(&compile, strict,
                  *compile.obstacle.text ? compile.obstacle.text : unreachable.text);
    if (!connection_expect_grant(&connection, &grant, &err))
        fall_back(&compile, strict, err.text);
    if (strict)
        insist_on_advice(&compile, &grant);
    if (grant.job && !provenance_has_key())
        escape_cache(&compile);
    if (!grant.job && grant.warning)
        say("%s: %s; linking without advice", compile.reading.output, grant.warning);
    if (!grant.job)
        become_compiler(&compile);

    if (grant.warning)
        say("%s; %s with the other kinds of advice", grant.warning,
            compile.reading.only_links ? "linking" : "compiling");

    if (*compile.link_lack.text && grant.pair_count && !compile.reading.only_links)
        say("%s: %s; linking without advice", compile.reading.output, compile.link_lack.text);

    compile.measure = launcher_reward;
    if (!compile_take_input(&compile, &err))
        _exit(say_failure(&err));
    attempt_run(&attempt, &compile, &grant, &connection);
    if (attempt.verdict == VERDICT_STANDS && !attempt.status)
        provenance_note(&compile, grant.advice);
    conclude(&compile, &attempt, &connection, strict);
}
