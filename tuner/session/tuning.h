/* What `ccgym tune` does alike for a corpus and for a build. */
#pragma once

#include "advice/file.h"
#include "driver/system/output.h"
#include "tuner/engine/tuner.h"
#include "tuner/report/report.h"

#define CORPUS_DATA_WEIGHT "0.05"

struct tuning {
    /* As they were typed, or NULL. */
    const char *output, *page_path, *model_path, *link, *data_weight, *compiler, *target, *test,
        *stack_growth, *goal, *slowdown, *growth, *region;
    struct strv keep, runs;
    bool has_levers; /* the user chose them */
    const struct lever *levers[JOB_MOST_PAIRS + 1];

    char *path; /* where the output leads */
    struct output claim;
    struct buf old_text; /* of the file, as it was found */
    struct advice_file file;
    struct models models;
    struct guarding guarding;
    struct tuner tuner;
    const struct speed *speed; /* once --run has timed the result */
    struct buf profile;        /* to write beside the advice, if it uses a new one */
    bool drops_profile;        /* the one that is there is of no more use */
    const char *why_old_stays; /* or NULL if no copy of the old file is needed */
    uint64_t end_ms;           /* after which only what must be done is done */
    bool credits_levers;       /* the budget has room to measure what each lever saved */

    struct report report; /* its summary is empty until there is one */
    bool is_written;
};

/* Each frees the tuner. */
bool tune_corpus(struct tuning *tuning, const char *dir, struct err *err);
bool tune_build(struct tuning *tuning, char *const *command, struct err *err);

/* Reads the goal and its bounds, which need not have come with --run yet. */
bool tuning_read_aims(const struct tuning *tuning, struct aims *aims, struct err *err);
/* Neither need exist yet, and `other` may be NULL. */
bool tuning_is_same_file(const char *one, const char *other);
/* Before minutes are spent, and so that no other file is overwritten. It reads the file. */
bool tuning_claim_output(struct tuning *tuning, struct err *err);
/* Settles an option that is a command, given what the file has for it. "none" becomes NULL. */
bool tuning_take_command(const struct tuning *tuning, const char *option, const char **command,
                         const char *filed, struct err *err);
/* Leaves the levers that the workload has. `filed` is its target in the file, or NULL. */
bool tuning_begin(struct tuning *tuning, const struct workload *workload,
                  const struct advice_target *filed, struct err *err);
/* Once the tuner is open. It keeps `proof_ms` back from the search. Fails if the file has rules
 * that this run cannot try. */
bool tuning_prepare(struct tuning *tuning, const struct advice_target *filed, uint64_t proof_ms,
                    struct err *err);
/* The same, and it gives the tuner the file's rules. */
bool tuning_resume(struct tuning *tuning, const struct advice_target *filed, uint64_t proof_ms,
                   struct err *err);
/* Makes the report. */
void tuning_sum_up(struct tuning *tuning);
/* After a failure: it must not replace advice that was checked, and minutes of search must not be
 * lost either. Adds that to the error, and returns false. */
bool tuning_keep_unchecked(struct tuning *tuning, const struct advice_file *file, struct err *err);
/* The advice and the page. */
bool tuning_write(struct tuning *tuning, const struct advice_file *file, struct err *err);
