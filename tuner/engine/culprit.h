/* The rules that make a user's tests fail. */
#pragma once

#include "tuner/engine/findings.h"

struct examiner {
    /* Builds under those snapshots' rules, and tests. It fails only if it cannot tell. */
    bool (*examine)(void *owner, const struct tryout *tryout, bool *passes, struct err *err);
    void *owner;
    const char *if_none_passes; /* the error for when it fails even with no rules */
};

/* The tally's best has failed. Drops rules until the rest pass,
 * says which, and makes the rest the best. They are also the last to be examined. */
bool culprits_drop(struct tuner *tuner, struct examiner examiner, struct err *err);
