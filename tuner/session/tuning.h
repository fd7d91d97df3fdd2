/* What `ccgym tune` does alike for a corpus and for a build. */
#pragma once

#include "advice/file.h"
#include "driver/system/output.h"
#include "tuner/engine/tuner.h"

#define CORPUS_DATA_WEIGHT "0.05"

struct tuning {
    /* As they were typed, or NULL. */
    const char *output, *report, *model_path, *link, *data_weight, *compiler, *target, *test,
        *stack_growth;
    struct strv keep;
    bool has_levers; /* the user chose them */
    const struct lever *levers[JOB_MOST_PAIRS + 1];

    char *path; /* where the output leads */
    struct output claim;
    struct buf old_text; /* of the file, as it was found */
    struct advice_file file;
    struct models models;
    struct guarding guarding;
    struct tuner tuner;
};

/* Each frees the tuner. */
bool tune_corpus(struct tuning *tuning, const char *dir, struct err *err);
bool tune_build(struct tuning *tuning, char *const *command, struct err *err);

/* Neither need exist yet, and `other` may be NULL. */
bool tuning_is_same_file(const char *one, const char *other);
/* Before minutes are spent, and so that no other file is overwritten. It reads the file. */
bool tuning_claim_output(struct tuning *tuning, struct err *err);
/* Settles an option that is a command, given what the file has for it. "none" becomes NULL. */
bool tuning_take_command(const struct tuning *tuning, const char *option, const char **command,
                         const char *filed, struct err *err);
/* Once the tuner is open. Fails if the file has rules for `filed` that nothing can check. */
bool tuning_may_replace(const struct tuning *tuning, const struct advice_target *filed,
                        struct err *err);
/* Fails if the file has rules of a kind that this compiler could ask about, but for `lack`. */
bool tuning_may_do_without(const struct tuning *tuning, const struct kind *kind,
                           const struct compiler *compiler, const char *lack, struct err *err);
void tuning_compare_compilers(const struct tuning *tuning, const struct advice_target *filed);
/* After a failure: it must not replace advice that was checked, and minutes of search must not be
 * lost either. Adds that to the error, and returns false. */
bool tuning_keep_unchecked(struct tuning *tuning, const struct advice_file *file, struct err *err);
/* Writes the advice and the page, and prints the table and the summary. */
bool tuning_conclude(struct tuning *tuning, const struct advice_file *file, struct buf *table,
                     const struct buf *page, const char *summary, struct err *err);
