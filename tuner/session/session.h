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

    struct memory memory;
    /* By stem_hash: the functions outside the regions that are the goal, and those within that have
     * a section of their own in the target. */
    struct map elsewhere, placed;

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

/* Settles --region, given what the file has for the target. Fails if tuning cannot help there. */
bool session_find_regions(struct session *session, const struct advice_target *filed,
                          struct err *err);
/* For firmware, once the tuner is open. */
void session_find_hints(struct session *session);
/* Before it is. A sketch's compiles stay plain, so that all of its advice can be exported. */
void session_suit_arduino(struct session *session);

/* Settles --run and its goal, given what the file has for the target, and runs the plain build. */
bool session_take_runs(struct session *session, const struct advice_target *filed, struct err *err);
/* Adds those to a draft of the target under these snapshots, with its profile. */
void session_file_runs(struct session *session, struct snapshot *const *snapshots,
                       struct advice_target *target);
/* With a goal or a bound, in place of resuming and of searching. */
bool session_resume_timed(struct session *session, struct err *err);
bool session_search_timed(struct session *session, struct err *err);
