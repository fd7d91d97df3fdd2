/* The guards, as a constraint. Each trial's code is compared with the plain code. No I/O. */
#pragma once

#include "tuner/guard/guard.h"
#include "tuner/objective/constraint.h"

struct guarding {
    struct guard_terms terms;
    const struct strv *keep; /* the user's patterns */
    struct err lack;         /* why nothing can be checked, or empty */
    uint64_t millis;         /* that the guards have taken, on all cores */
    struct map refused;      /* the functions that have failed one */

    /* Private. */
    struct constraint constraint;
    const struct workload *workload;
    struct binary *whole, **parts; /* the plain target, and each module unless that is the target */
    size_t part_count;
    struct stack_outline outline;
    struct guard_terms part_terms; /* these also keep what has failed in a link */
};

struct constraint *guarding_constraint(struct guarding *guarding, const struct workload *workload);
/* After every plain trial. `linked` is the plain target. A later call changes nothing. */
bool guarding_begin(struct guarding *guarding, const struct buf *linked, struct err *err);
/* On a whole target. With a NULL `plain`, against the one that the search began with. Fails if it
 * cannot check them. */
bool guarding_check(struct guarding *guarding, const struct buf *plain, const struct buf *tuned,
                    struct faults *faults, struct err *err);
/* The module's next trial is what its later ones are compared with. A link is still compared with
 * the plain target. */
void guarding_rebase(struct guarding *guarding, size_t module);
/* The plain trials are to run again. */
void guarding_forget(struct guarding *guarding);
void guarding_free(struct guarding *guarding);
