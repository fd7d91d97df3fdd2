/* A simulated compiler, for load and faults. It passes for clang, speaks the interactive protocol
 * with none of the project's own code, and writes the advice that it got to its output, one number
 * on a line. Without advice it writes "plain". What it does is set with -D:
 *
 *     -Did=N          sent as the feature "id"
 *     -Ddecisions=N   how many to ask for (4)
 *     -Dgate=FILE     after the first, create FILE.ID and wait for a shared lock on FILE
 *     -Drace=MILLIS   for benchmarks: see race()
 *     -Dfault=NAME    see misbehave(); faults happen only under advice
 *     -Dwarning=TEXT  print this on stderr
 *     -Dexit=N        end with this status
 *
 * Like LLVM, it takes the end of the advice pipe for "try again". */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define SPEC(name, type) "{\"name\":\"" name "\",\"type\":\"" type "\",\"port\":0,\"shape\":[1]}"
#define FEATURES                                                                                   \
    "{\"features\":[" SPEC("id", "int64_t") "," SPEC("cost_estimate", "int64_t") "," SPEC(         \
        "inlining_default", "int64_t") "],"

static char **arguments;

static const char *after(const char *prefix, const char *otherwise)
{
    for (char **arg = arguments; *arg; arg++)
        if (!strncmp(*arg, prefix, strlen(prefix)))
            return (*arg)[strlen(prefix)] || !arg[1] ? *arg + strlen(prefix) : arg[1];
    return otherwise;
}

static int64_t number(const char *prefix, const char *otherwise)
{
    return strtoll(after(prefix, otherwise), NULL, 10);
}

static bool has_fault(const char *name)
{
    return !strcmp(after("-Dfault=", ""), name);
}

static FILE *open_or_exit(const char *base, const char *suffix, const char *mode)
{
    char path[4200];
    snprintf(path, sizeof path, "%s%s", base, suffix);
    FILE *file = fopen(path, mode);
    if (!file) {
        perror(path);
        exit(1);
    }
    return file;
}

static void wait_at_gate(void)
{
    const char *gate = after("-Dgate=", NULL);
    char suffix[32];
    if (!gate)
        return;
    snprintf(suffix, sizeof suffix, ".%" PRId64, number("-Did=", "0"));
    fclose(open_or_exit(gate, suffix, "w"));
    FILE *lock = open_or_exit(gate, "", "r");
    flock(fileno(lock), LOCK_SH);
    fclose(lock);
}

static void send_header(FILE *out, bool is_priority)
{
    if (has_fault("huge-tensor"))
        fputs("{\"features\":[{\"name\":\"x\",\"type\":\"double\",\"shape\":[4294967296,"
              "4294967296]}]}\n",
              out);
    if (has_fault("long-header"))
        fprintf(out, "{\"features\":[%*s]}\n", 300 << 10, "");
    fprintf(out, FEATURES "\"advice\":%s}\n{\"context\":\"\"}\n",
            is_priority ? SPEC("priority", "float") : SPEC("inlining_decision", "int64_t"));
}

/* After the first decision. */
static void misbehave(FILE *out)
{
    if (has_fault("garbage"))
        fputs("\x7f garbage\n", out);
    if (has_fault("long-line"))
        fprintf(out, "{\"context\":\"%*s\"}\n", 2 << 20, "");
    if (has_fault("truncate") || has_fault("stall"))
        fputs("{\"observation\":1}\nhalf", out);
    fflush(out);
    if (has_fault("truncate"))
        exit(0);
    if (has_fault("stall"))
        pause();
    if (has_fault("crash")) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
}

static double receive(FILE *in, bool is_priority)
{
    union {
        float priority;
        int64_t choice;
    } advice = {.choice = 0};
    size_t size = is_priority ? sizeof advice.priority : sizeof advice.choice;
    for (size_t got = 0; got < size;) {
        ssize_t more = read(fileno(in), (char *)&advice + got, size - got);
        got += more > 0 ? (size_t)more : 0;
    }
    return is_priority ? advice.priority : (double)advice.choice;
}

static int64_t nanos_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* The gate's file holds the time to start at, so that a crowd races in the same span. */
static int64_t wait_for_start(void)
{
    char text[32] = "";
    wait_at_gate();
    FILE *gate = fopen(after("-Dgate=", ""), "r");
    int64_t start = gate && fgets(text, sizeof text, gate) ? strtoll(text, NULL, 10) : nanos_now();
    if (gate)
        fclose(gate);
    clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME,
                    &(struct timespec){start / 1000000000, start % 1000000000}, NULL);
    return start;
}

/* Asks without a pause, with observations of the inliner's size. Writes how many were answered. */
static void race(FILE *in, FILE *out, FILE *result)
{
    enum { FEATURE_COUNT = 39 };
    int64_t features[FEATURE_COUNT] = {0}, step = 0;
    fputs("{\"features\":[", out);
    for (int i = 1; i < FEATURE_COUNT; i++)
        fprintf(out, SPEC("feature_of_a_call_%d", "int64_t") ",", i);
    fputs(SPEC("inlining_default", "int64_t") "],\"advice\":" SPEC(
              "inlining_decision", "int64_t") "}\n{\"context\":\"\"}\n",
          out);
    for (int64_t end = INT64_MAX; nanos_now() < end; step++) {
        fprintf(out, "{\"observation\":%" PRId64 "}\n", step);
        fwrite(features, sizeof features, 1, out);
        fputc('\n', out);
        fflush(out);
        receive(in, false);
        if (!step)
            end = wait_for_start() + number("-Drace=", "0") * 1000000;
    }
    fprintf(result, "%" PRId64 "\n", step - 1);
}

static void ask(FILE *in, FILE *out, bool is_priority, FILE *result)
{
    int64_t id = number("-Did=", "0"), decisions = number("-Ddecisions=", "4");
    send_header(out, is_priority);
    for (int64_t step = 0; step < decisions; step++) {
        const int64_t features[] = {id, step, step % 2};
        fprintf(out, "{\"observation\":%" PRId64 "}\n", step);
        fwrite(features, sizeof features, 1, out);
        fputc('\n', out);
        fflush(out);
        if (!has_fault("deaf"))
            fprintf(result, "%.0f\n", receive(in, is_priority));
        if (step == 0) {
            wait_at_gate();
            misbehave(out);
        }
    }
}

static void converse(const char *base, bool is_priority, FILE *result)
{
    FILE *in = open_or_exit(base, ".in", "r"), *out = open_or_exit(base, ".out", "w");
    if (after("-Drace=", NULL))
        race(in, out, result);
    else
        ask(in, out, is_priority, result);
    fclose(out);
    fclose(in);
}

int main(int count, char **args)
{
    arguments = args + (count > 0);
    if (after("--version", NULL))
        return puts("clang version 22.0.0 (simulated)") < 0;
    const char *inliner = after("-inliner-interactive-channel-base=", NULL);
    const char *priority = after("-regalloc-priority-interactive-channel-base=", NULL);
    if (after("-Dwarning=", NULL))
        fprintf(stderr, "%s\n", after("-Dwarning=", ""));
    FILE *result = open_or_exit(after("-o", "/dev/null"), "", "w");
    if ((!inliner && !priority) || has_fault("never-opens"))
        fputs("plain\n", result);
    else
        converse(priority ? priority : inliner, priority, result);
    return fclose(result) == 0 ? (int)number("-Dexit=", "0") : 1;
}
