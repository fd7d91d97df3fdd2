/* The user's build and tests, as `ccgym tune` runs them: with their output held back. */
#pragma once

#include "advice/file.h"

struct user_build {
    char *const *argv;
    const char *test; /* for sh, or NULL */
    bool is_strict;   /* what fails under advice is not run again without */
    int cancel;       /* a run gives up once this is readable */

    uint64_t build_ms, test_ms; /* that the plain ones took */
    struct buf said;            /* by whichever ran last */
    /* Of the last advised build. */
    int64_t *sizes;     /* for each target of its advice, as built_size gives it */
    uint64_t fallbacks; /* its jobs that could not take advice */
    uint64_t stale;     /* its units whose advice was */
};

enum ending {
    ENDING_PASSED,
    ENDING_IDLE,
    ENDING_BUILD_FAILED,
    ENDING_TEST_FAILED,
    ENDING_RUN_FAILED,
    ENDING_GUARD_FAILED,
    ENDING_TEST_REBUILT
};

/* Plain, into a journal. */
bool user_build_watch(struct user_build *build, const char *journal, struct err *err);
/* On what that has built. */
bool user_build_test_plain(struct user_build *build, struct err *err);
/* Builds under the advice, which is also at `path`, and tests. A build that compiles nothing is
 * idle, and is not tested. `err` says why it did not pass. This fails only if it is cancelled,
 * the machine is at fault, or the tests replace the target. */
bool user_build_advise(struct user_build *build, const struct advice_file *advice, const char *path,
                       enum ending *ending, struct err *err);
void user_build_free(struct user_build *build);
