/* The guards, as a search meets them. Each trial's code is compared with the plain code, and a
 * function that fails is marked, which makes its changes cost more than they can gain. No I/O. */
#pragma once

#include "tuner/guard/guard.h"
#include "tuner/trial/trial.h"

struct guarding {
    struct guard_terms terms;
    const struct strv *keep; /* the user's patterns */
    struct err lack;         /* why nothing can be checked, or empty */
    uint64_t millis;         /* that the guards have taken, on all cores */
    struct map refused;      /* the functions that have failed one */

    /* Private. */
    struct binary *whole, **parts; /* the plain target, and each module unless that is the target */
    size_t part_count;
    struct stack_outline outline;
    struct guard_terms part_terms; /* these also keep what has failed in a link */
};

/* For each trial that has ended well. A module's first is its plain one. */
void guarding_judge(struct guarding *guarding, const struct workload *workload, struct trial *trial,
                    bool is_confirmation);
/* After every plain trial. `linked` is the plain target. A later call changes nothing. */
bool guarding_begin(struct guarding *guarding, const struct buf *linked, struct err *err);
/* On a whole target. With a NULL `plain`, against the one that the search began with. Fails if it
 * cannot check them. */
bool guarding_check(struct guarding *guarding, const struct buf *plain, const struct buf *tuned,
                    struct faults *faults, struct err *err);
/* From now on, the functions that are to blame for a whole target's faults get less room. */
void guarding_tighten(struct guarding *guarding, const struct faults *faults);
/* Marks them in a snapshot, and says whether it has any. */
bool guarding_mark(struct snapshot *snapshot, const struct faults *faults);
/* The plain trials are to run again. */
void guarding_forget(struct guarding *guarding);
void guarding_free(struct guarding *guarding);
