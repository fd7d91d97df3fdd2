/* What a launcher and the daemon say about one job.
 *
 *     launcher                     daemon
 *     JOB                    ->
 *                            <-    GRANT, with the pairs' directory as a descriptor, or ERROR
 *     PING                   <->   PONG, while the compiler runs; ERROR if a stream breaks
 *     ARTIFACT..., EXIT      ->
 *                            <-    RESULT
 *     FALLBACK               ->    if a plain compile then took the job's place
 *
 * What a `_read` function fills in points into the message, except where it has a `_free`. */
#pragma once

#include "base/strv.h"
#include "proto/message.h"

enum { JOB_MOST_PAIRS = 16, JOB_MOST_STREAMS = 33 };

/* In a daemon's folder. Its content changes whenever the advice may have. */
#define CACHE_KEY_FILE "ccgym.key"

/* What a client measures once its compile has ended. */
enum reward { REWARD_NONE, REWARD_SIZE, REWARD_COMMAND };
/* In that order, then NULL. */
extern const char *const reward_names[];
/* False for a name that is not among them. */
bool reward_from_name(const char *name, enum reward *reward);

struct job_request {
    char *directory;
    char *compiler;         /* the executable's path */
    char *compiler_version; /* the first line of what it says of itself */
    unsigned llvm;          /* the major version of its LLVM, or 0 */
    struct strv command;    /* with response files expanded */
    struct strv sources;    /* as the command spells them */
    char *obstacle;         /* why this compile cannot take advice, or NULL */
    char *output;           /* as the command spells it, or NULL */
    char *module;           /* its name in a corpus, or NULL */
    /* From the name of each kind that suits such a compiler to why this one cannot ask it, or "".
     * NULL from a launcher that does not say. */
    json_t *kinds;
    bool is_generator; /* it makes halide decisions, and none of LLVM's */
    bool is_link;      /* if it can ask nothing, it runs as it is, and that is no fallback */
    unsigned stages;   /* any of enum ccgym_stage, or 0 from a launcher that does not say */
    bool is_for_size;  /* it has -Os or -Oz */
    unsigned streams;  /* how many pairs of each kind it needs: NAME, NAME-1 and so on */
    bool is_strict;    /* it would rather fail than go without a kind */
    bool same_names;   /* name the pairs the same in every job */
    uint64_t agent;    /* the one to serve it whatever the rules say, or 0 */
    char *tag;         /* for its policy to know it by */
};

void job_request_write(struct buf *out, const struct job_request *request);
bool job_request_read(struct job_request *request, const struct message *message, struct err *err);
void job_request_free(struct job_request *request);

struct job_grant {
    uint64_t job;
    bool recording;
    enum reward reward;
    const char *warning;  /* about a kind that the job goes without, or NULL */
    const char *advice;   /* the same for the same config and policies, or NULL */
    unsigned link_askers; /* those of kinds that have advice for its link */
    size_t pair_count;    /* 0: run the compiler as it is */
    struct job_pair {
        const char *kind, *name;
        double growth;
        const char *subjects; /* the only ones that need be asked about, between commas, or NULL */
        bool is_guarded;      /* all of its advice has passed the guards */
    } pairs[JOB_MOST_PAIRS];
};

void job_grant_write(struct buf *out, const struct job_grant *grant);
bool job_grant_read(struct job_grant *grant, const struct message *message, struct err *err);

/* How the compiler ended. */
struct job_exit {
    int code, signal;
    bool called_off; /* by its user, so that this is nobody's failure */
    bool has_reward;
    double reward;
};

void job_exit_write(struct buf *out, const struct job_exit *ending);
void job_exit_read(struct job_exit *ending, const struct message *message);
/* "the compiler exited with status 1", or the like. */
void job_exit_describe(const struct job_exit *ending, struct err *text);

struct job_result {
    uint64_t episodes, decisions, replaced;
    const char *error;  /* why a stream broke, or NULL */
    const char *record; /* where the record was kept, or NULL */
};

void job_result_write(struct buf *out, const struct job_result *result);
void job_result_read(struct job_result *result, const struct message *message);
