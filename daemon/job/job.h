/* A job: one compiler process, however it reached the daemon. It holds what it started with, counts
 * what happens, and owns the record. No I/O. */
#pragma once

#include "base/list.h"
#include "daemon/config/config.h"
#include "daemon/record/record.h"

struct agent;
struct episode;

/* One environment's part in a job. */
struct seat {
    struct job *job;
    const struct environment *environment;
    struct policy *policy;
    bool has_agent; /* which is then the policy, and may have chosen the next three */
    uint64_t deadline_ms;
    double growth;
    enum reward reward;
    uint64_t episodes, decisions, replaced;
};

struct job {
    struct list link;
    uint64_t id, started_ms;
    uid_t uid;
    struct config *config;
    char *source, *tag, *compiler, *path, *output, *module;
    char *directory; /* only if it has several sources */
    unsigned llvm;   /* the compiler's major version, or 0 */
    unsigned stages; /* any of enum ccgym_stage, or 0 if they are not known */
    bool is_for_size;
    struct strv words;     /* its command, unless it is bare */
    bool is_bare;          /* it came by a pair in pipes/ */
    char *error;           /* why a stream broke, or NULL */
    struct record *record; /* or NULL */
    struct list episodes;  /* each pair's last stays open until the job's outcome is known */
    struct seat seats[JOB_MOST_PAIRS];
    size_t seat_count;
};

/* Those that are running, oldest first, and how things have gone so far. */
extern struct list jobs;
extern struct job_totals {
    uint64_t jobs, failures, fallbacks, unmatched;
} job_totals;

struct job *job_open(uid_t uid, const char *source, bool is_bare);
/* The environment is one of the current config's. With a NULL `agent`, any that is attached to it
 * may take the seat. */
struct seat *job_seat(struct job *job, const struct environment *environment, struct agent *agent);
/* Keeps the first cause. */
void job_fail(struct job *job, const char *cause);
struct job_result job_result(const struct job *job);
