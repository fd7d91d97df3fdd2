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
    struct speed speed; /* with --run */
    char *profile;      /* where a new one is kept meanwhile, or NULL */
    bool had_profile;   /* the file's advice for this target has one */
    char *name;         /* the target's, in the advice file */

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

/* Settles --run and its goal, given what the file has for the target, and runs the plain build. */
bool session_take_runs(struct session *session, const struct advice_target *filed, struct err *err);
/* Adds those to a draft of the target under these snapshots, with its profile. */
void session_file_runs(struct session *session, struct snapshot *const *snapshots,
                       struct advice_target *target);
/* With a goal or a bound, in place of resuming and of searching. */
bool session_resume_timed(struct session *session, struct err *err);
bool session_search_timed(struct session *session, struct err *err);
