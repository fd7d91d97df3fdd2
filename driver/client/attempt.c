#include "driver/client/attempt.h"

#include "base/clock.h"
#include "driver/client/pairs.h"
#include "driver/system/signals.h"
#include "proto/record_format.h"

#include <poll.h>
#include <regex.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum host { HOST_WELL, HOST_OBJECTS, HOST_LOST };

struct watch {
    struct attempt *attempt;
    struct connection *connection;
    int signals, request; /* the signal that asked this process to stop, or 0 */
    enum host host;
    bool has_exited;
    struct err doubt; /* as struct advised has it */
};

static void hear_daemon(struct watch *watch)
{
    struct message message;
    struct err *cause = &watch->attempt->cause;
    enum arrival arrival = connection_take(watch->connection, &message, cause);
    if (arrival == LOST) {
        watch->host = HOST_LOST;
    } else if (arrival == ARRIVED) {
        err_set(cause, "%s", json_get_text(message.json, "error", "the daemon makes no sense"));
        watch->host = HOST_OBJECTS;
    }
}

/* Says whether the compiler has exited. Its forks become this process's children as their parents
 * go, and `all` reaps those too. */
static bool reap(pid_t compiler, bool all, int *status)
{
    int seen;
    for (pid_t pid; (pid = waitpid(all ? -1 : compiler, &seen, WNOHANG)) > 0;) {
        if (pid == compiler) {
            *status = seen;
            return true;
        }
    }
    return false;
}

/* Until the compiler exits, or the daemon fails it. */
static void supervise(struct watch *watch, pid_t pid, const struct compile *compile)
{
    struct attempt *attempt = watch->attempt;
    uint64_t next_tick = clock_millis() + CONNECTION_TICK_MS;
    while (!watch->has_exited && watch->host == HOST_WELL &&
           !(compile->is_disposable && watch->request)) {
        struct pollfd fds[] = {{.fd = watch->signals, .events = POLLIN},
                               {.fd = watch->connection->fd, .events = POLLIN},
                               {.fd = attempt->held.ours[HELD_OUTPUT], .events = POLLIN},
                               {.fd = attempt->held.ours[HELD_ERRORS], .events = POLLIN}};
        uint64_t now = clock_millis();
        poll(fds, COUNT(fds), now < next_tick ? (int)(next_tick - now) : 0);
        if (fds[0].revents) {
            int request = signals_take(watch->signals, pid);
            watch->request = request ? request : watch->request;
            watch->has_exited = reap(pid, compile->is_disposable, &attempt->status);
        }
        if (fds[2].revents || fds[3].revents) {
            held_read(&attempt->held);
            held_release_through(&attempt->held, compile->reading.awaited, false);
        }
        if (fds[1].revents)
            hear_daemon(watch);
        if (watch->host == HOST_WELL && clock_millis() >= next_tick) {
            next_tick = clock_millis() + CONNECTION_TICK_MS;
            if (watch->connection->fd >= 0 && !connection_tick(watch->connection, &attempt->cause))
                watch->host = HOST_LOST;
        }
    }
}

static void see_out(struct watch *watch, pid_t pid, const struct compile *compile,
                    const struct advised *advised)
{
    struct attempt *attempt = watch->attempt;
    supervise(watch, pid, compile);
    if (compile->is_attended && !watch->has_exited) {
        kill(pid, SIGINT);
        attempt->status = signals_wait_for(watch->signals, pid);
        watch->has_exited = true;
    }
    /* A driver that was killed leaves its compilers running. One that exits may mean to leave a
     * server. */
    if (!watch->has_exited || WIFSIGNALED(attempt->status))
        process_end_children(0);
    if (!watch->has_exited)
        attempt->status = SIGTERM;
    held_read_last(&attempt->held);
    if (advised->tidy)
        advised->tidy(&attempt->held.bytes[HELD_ERRORS]);
}

static bool run_compiler(struct watch *watch, const struct compile *compile,
                         const struct job_grant *grant)
{
    struct attempt *attempt = watch->attempt;
    struct advised advised;
    int input = -1;
    pid_t pid = -1;
    if (pairs_advise(compile, grant, watch->connection, &advised, &attempt->cause) &&
        (input = compile_open_input(compile, &attempt->cause)) >= 0 &&
        (compile->is_attended ||
         held_open(&attempt->held, compile->output_is_data, &attempt->cause))) {
        struct process_setup setup = advised_setup(&advised);
        setup.path = compile->compiler.path;
        setup.input = input;
        if (!compile->is_attended) {
            setup.output = attempt->held.theirs[HELD_OUTPUT];
            setup.errors = attempt->held.theirs[HELD_ERRORS];
        }
        process_adopt_orphans();
        pid = process_start(&setup, &attempt->cause);
    }
    if (input > 0)
        close(input);
    watch->doubt = advised.doubt;
    held_detach(&attempt->held);
    if (pid >= 0)
        see_out(watch, pid, compile, &advised);
    advised_free(&advised);
    return pid >= 0;
}

static void add_artifact(struct buf *out, const char *label, const struct buf *bytes, size_t most)
{
    message_write(out, MESSAGE_ARTIFACT, json_pack("{ss}", "label", label), bytes->data,
                  bytes->size < most ? bytes->size : most);
}

static bool report(struct watch *watch, const struct compile *compile,
                   const struct job_grant *grant, const struct job_exit *ending,
                   struct job_result *result)
{
    struct connection *connection = watch->connection;
    struct message reply;
    struct err err;
    if (connection->fd < 0)
        return true;
    if (grant->recording) {
        add_artifact(&connection->out, RECORD_STDERR, &watch->attempt->held.bytes[HELD_ERRORS],
                     RECORD_LARGEST_STDERR);
        if (compile->has_input && compile->input.size <= RECORD_LARGEST_STDIN)
            add_artifact(&connection->out, RECORD_STDIN, &compile->input, RECORD_LARGEST_STDIN);
    }
    job_exit_write(&connection->out, ending);
    do {
        if (!connection_await(connection, &reply, &err)) {
            watch->attempt->cause = err;
            return false;
        }
    } while (reply.type != MESSAGE_RESULT);
    job_result_read(result, &reply);
    return true;
}

static bool names_a_line(const char *errors)
{
    regex_t place;
    if (regcomp(&place, "[^ ]:[0-9]+:[0-9]+", REG_EXTENDED | REG_NOSUB) != 0)
        return false;
    bool found = regexec(&place, errors, 0, NULL, 0) == 0;
    regfree(&place);
    return found;
}

/* An error in the source comes before the first question, has a status of 1, and names its line.
 * Any other failure may come from the options that were added. */
static bool advice_may_be_why(const struct attempt *attempt, const struct job_exit *ending,
                              const struct job_result *result)
{
    const char *errors = buf_text(&attempt->held.bytes[HELD_ERRORS]);
    return ending->code != 1 || result->episodes || !names_a_line(errors) ||
           strstr(errors, "bound file") || strstr(errors, "nknown command line argument");
}

static void judge(struct watch *watch, const struct compile *compile, const struct job_grant *grant,
                  bool has_run)
{
    struct attempt *attempt = watch->attempt;
    struct job_exit ending = {.code = has_run ? WEXITSTATUS(attempt->status) : 126,
                              .signal =
                                  WIFSIGNALED(attempt->status) ? WTERMSIG(attempt->status) : 0};
    bool is_stopped = watch->request || (watch->has_exited && signals_is_request(ending.signal));
    ending.called_off = is_stopped && ending.signal != SIGKILL && attempt->status;
    if (has_run && !attempt->status && watch->host == HOST_WELL && !is_stopped && compile->measure)
        ending.has_reward =
            compile->measure(compile, grant, &attempt->held.bytes[HELD_OUTPUT], &ending.reward);
    struct job_result result = {0};
    attempt->daemon_knows =
        watch->host != HOST_LOST && report(watch, compile, grant, &ending, &result);
    attempt->decisions = result.decisions;
    attempt->replaced = result.replaced;
    if (!attempt->daemon_knows)
        pairs_remove(watch->connection);

    /* Without the daemon's word, a compile that ended well may have had a stream fail. */
    if (is_stopped || (has_run && watch->has_exited && !grant->pair_count)) {
        attempt->verdict = VERDICT_STANDS;
        attempt->status = watch->request && !watch->has_exited ? watch->request : attempt->status;
    } else if (!has_run || !attempt->daemon_knows || watch->host != HOST_WELL) {
        attempt->verdict = VERDICT_VOID;
    } else if (attempt->status && advice_may_be_why(attempt, &ending, &result)) {
        attempt->verdict = VERDICT_SUSPECT;
        job_exit_describe(&ending, &attempt->cause);
        err_set(&attempt->cause, "%s under advice", attempt->cause.text);
    } else if (result.error || (!attempt->status && *watch->doubt.text)) {
        attempt->verdict = VERDICT_VOID;
        err_set(&attempt->cause, "%s", result.error ? result.error : watch->doubt.text);
    }
    if (result.record)
        err_set(&attempt->cause, "%s (record: %s)", attempt->cause.text, result.record);
}

void attempt_run(struct attempt *attempt, const struct compile *compile,
                 const struct job_grant *grant, struct connection *connection)
{
    *attempt = (struct attempt){.held = {.ours = {-1, -1}, .theirs = {-1, -1}}};
    struct watch watch = {.attempt = attempt, .connection = connection, .signals = signals_open()};
    bool has_run = watch.signals >= 0 ? run_compiler(&watch, compile, grant)
                                      : FAIL_SYSTEM(&attempt->cause, "cannot watch for signals");
    signals_close(watch.signals);
    judge(&watch, compile, grant, has_run);
}
