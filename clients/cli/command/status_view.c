#include "clients/cli/command/status_view.h"

#include "base/err.h"
#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static void print_padded(struct buf *out, const char *text, size_t width)
{
    size_t start = out->size, shown = 0;
    text_escape(out, text);
    for (size_t i = start; i < out->size; i++)
        shown += (out->data[i] & 0xc0) != 0x80;
    buf_printf(out, "%*s", shown < width ? (int)(width - shown) : 0, "");
}

static size_t widest(const json_t *rows, const char *key, size_t least)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        size_t length = strlen(text_basename(json_get_text(json_array_get(rows, i), key, "")));
        least = length > least ? length : least;
    }
    return least < 40 ? least : 40;
}

static void print_latency(struct buf *out, const json_t *environment, const char *key)
{
    double micros = json_get_number(json_object_get(environment, "latency_us"), key, 0);
    if (!json_get_count(environment, "decisions", 0))
        buf_printf(out, " %7s", "-");
    else if (micros < 1000)
        buf_printf(out, " %5.*fus", micros < 100, micros);
    else
        buf_printf(out, " %5.*fms", micros < 100000, micros / 1000);
}

static void print_environments(struct buf *out, const json_t *environments)
{
    size_t name_width = widest(environments, "name", strlen("ENVIRONMENT")) + 1;
    size_t policy_width = widest(environments, "policy", strlen("POLICY"));
    print_padded(out, "ENVIRONMENT", name_width);
    print_padded(out, "POLICY", policy_width);
    buf_puts(out, "    JOBS RUNNING  DECISIONS   PER-S     P50     P99 REPLACED FALLBACKS\n");
    for (size_t i = 0; i < json_array_size(environments); i++) {
        const json_t *row = json_array_get(environments, i);
        print_padded(out, json_get_text(row, "name", ""), name_width);
        print_padded(out, text_basename(json_get_text(row, "policy", "")), policy_width);
        buf_printf(out, " %7" PRIu64 " %7" PRIu64 " %10" PRIu64 " %7.0f",
                   json_get_count(row, "jobs", 0), json_get_count(row, "running", 0),
                   json_get_count(row, "decisions", 0),
                   json_get_number(row, "decisions_per_second", 0));
        print_latency(out, row, "p50");
        print_latency(out, row, "p99");
        buf_printf(out, " %8" PRIu64 " %9" PRIu64 "\n", json_get_count(row, "replaced", 0),
                   json_get_count(row, "fallbacks", 0));
    }
}

static void print_jobs(struct buf *out, const json_t *jobs)
{
    if (json_array_size(jobs))
        buf_puts(out, "\n     JOB     UID SECONDS  DECISIONS  SOURCE\n");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        buf_printf(out, "%8" PRIu64 " %7" PRIu64 " %7.1f %10" PRIu64 "  ",
                   json_get_count(job, "job", 0), json_get_count(job, "uid", 0),
                   json_get_number(job, "seconds", 0), json_get_count(job, "decisions", 0));
        text_escape(out, json_get_text(job, "source", ""));
        buf_puts(out, "\n");
    }
}

void status_view_table(struct buf *out, const json_t *status)
{
    const json_t *totals = json_object_get(status, "totals");
    uint64_t seconds = (uint64_t)json_get_number(status, "uptime_seconds", 0);
    uint64_t jobs = json_get_count(totals, "jobs", 0);
    struct err line;
    err_set(&line, "ccgymd %s in %s, pid %" PRIu64 ", up %" PRIu64 ":%02u:%02u, recording: %s",
            json_get_text(status, "ccgym", ""), json_get_text(status, "dir", ""),
            json_get_count(status, "pid", 0), seconds / 3600, (unsigned)(seconds / 60 % 60),
            (unsigned)(seconds % 60), json_get_text(status, "recording", ""));
    text_escape(out, line.text);
    buf_printf(out, "\n%" PRIu64 " job%s, %" PRIu64 " running, %" PRIu64 " failed\n", jobs,
               text_plural(jobs), json_get_count(totals, "running", 0),
               json_get_count(totals, "failures", 0));
    if (json_get_text(status, "reload_error", NULL)) {
        buf_puts(out, "the last reload failed: ");
        text_escape(out, json_get_text(status, "reload_error", ""));
        buf_puts(out, "\n");
    }
    buf_puts(out, "\n");
    print_environments(out, json_object_get(status, "environments"));
    print_jobs(out, json_object_get(status, "jobs"));
}

static void print_sample(struct buf *out, const char *name, const json_t *environment,
                         const char *label, double value)
{
    char *escaped = text_escaped(json_get_text(environment, "name", ""));
    buf_printf(out, "ccgym_%s{environment=\"", name);
    for (const char *at = escaped; *at; at++)
        buf_printf(out, strchr("\\\"", *at) ? "\\%c" : "%c", *at);
    buf_printf(out, "\"%s} %.15g\n", label, value);
    free(escaped);
}

static void print_heading(struct buf *out, const char *name, const char *type, const char *help)
{
    buf_printf(out, "# HELP ccgym_%s %s\n# TYPE ccgym_%s %s\n", name, help, name, type);
}

static void print_latencies(struct buf *out, const json_t *row)
{
    static const char *const quantiles[][2] = {
        {"p50", ",quantile=\"0.5\""}, {"p90", ",quantile=\"0.9\""}, {"p99", ",quantile=\"0.99\""}};
    const json_t *latency = json_object_get(row, "latency_us");
    for (size_t i = 0; i < COUNT(quantiles); i++)
        print_sample(out, "decision_seconds", row, quantiles[i][1],
                     json_get_number(latency, quantiles[i][0], 0) / 1e6);
    print_sample(out, "decision_seconds_sum", row, "", json_get_number(latency, "sum", 0) / 1e6);
    print_sample(out, "decision_seconds_count", row, "", json_get_number(row, "decisions", 0));
}

void status_view_prometheus(struct buf *out, const json_t *status)
{
    static const struct {
        const char *key, *name, *type, *help;
    } plain[] = {
        {"jobs", "jobs_total", "counter", "Jobs started."},
        {"running", "jobs_running", "gauge", "Jobs running now."},
        {"failures", "failures_total", "counter", "Jobs whose compiler or stream failed."},
        {"fallbacks", "fallbacks_total", "counter", "Compiles that went without advice."},
        {"decisions", "decisions_total", "counter", "Decisions answered."},
    };
    const json_t *rows = json_object_get(status, "environments");
    for (size_t metric = 0; metric < COUNT(plain); metric++) {
        print_heading(out, plain[metric].name, plain[metric].type, plain[metric].help);
        for (size_t i = 0; i < json_array_size(rows); i++)
            print_sample(out, plain[metric].name, json_array_get(rows, i), "",
                         json_get_number(json_array_get(rows, i), plain[metric].key, 0));
    }
    print_heading(out, "replaced_total", "counter", "Decisions that got the safe advice instead.");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i), *count;
        const char *cause;
        json_object_foreach (json_object_get(row, "replaced_by_cause"), cause, count) {
            char label[64];
            snprintf(label, sizeof label, ",cause=\"%.*s\"",
                     (int)strspn(cause, "abcdefghijklmnopqrstuvwxyz_"), cause);
            print_sample(out, "replaced_total", row, label, json_number_value(count));
        }
    }
    print_heading(out, "decision_seconds", "summary", "From a whole observation to its advice.");
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_latencies(out, json_array_get(rows, i));
    print_heading(out, "reload_failed", "gauge",
                  "1 if the last reload of the config or a policy failed.");
    buf_printf(out, "ccgym_reload_failed %d\n",
               json_get_text(status, "reload_error", NULL) != NULL);
}
