/* One module of a corpus, compiled as a job of the daemon. */
#pragma once

#include "tuner/capture/corpus.h"
#include "tuner/reward/reward.h"

/* The view that the LLVM plugin writes in place of the object, when instructions are counted. */
#define VIEW_OF_INSTRUCTIONS "instructions"

struct rollout {
    const struct corpus *corpus;
    size_t module;
    const char *name; /* for its record, or NULL for the module's */
    enum reward reward;
    bool unlinked; /* the size is the object's own, and not its share in the corpus's link */
    bool counts_instructions; /* as the size, so `view` must be that of instructions */
    const char *remarks;      /* a file for LLVM's remark on each inlining decision, or NULL */
    const char *all_remarks;  /* the same for every pass, of either compiler */
    bool makes_assembly;      /* in place of the object */
    /* These need the LLVM plugin, and may be NULL. */
    const char *function; /* the only one to be asked about, whose size the reward goes by */
    const char *view;     /* to make in place of the object */
    const char *tally;    /* a file for the view of instructions, beside the object */
    const char *control;  /* the descriptor of an agent's socket */
    /* A pair that an agent serves itself, or NULL. It is named after its kind, and its folder is
     * removed with it. */
    const char *pair;
    double growth; /* for that pair */

    struct buf object;
    struct score score;
    uint64_t decisions;
};
