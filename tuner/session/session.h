/* One run of `ccgym tune -- BUILD`. */
#pragma once

#include "tuner/session/tuning.h"
#include "tuner/session/user_build.h"
#include "tuner/trial/build_workload.h"

struct session {
    struct tuning *tuning;
    struct user_build build;
    struct scratch scratch;
    struct journal journal;
    struct target target;
    struct pieces pieces;
    struct build_workload work;
    char *name; /* the target's, in the advice file */

    bool has_plain_failed; /* as a target that does not fit makes it */

    struct advice_file draft;
    enum ending ending; /* of the build under the draft */
};

/* Makes the draft: the advice file as it would be with these snapshots. */
void session_draft(struct session *session, struct snapshot *const *snapshots, int64_t size);
/* Builds and tests under the best advice, and drops what fails. Leaves the draft to be written. */
bool session_prove(struct session *session, struct err *err);
/* Whether the build has failed under the advice, as it did without. */
bool session_overflows(const struct session *session);
