/* One stream's observations, as a policy is to see them. No I/O. */
#pragma once

#include "base/map.h"
#include "kinds/kind.h"
#include "proto/log_reader.h"

struct questions {
    const struct kind *kind;
    struct binding binding;
    uint8_t *legal;
    /* Its owner may set these two once it is open. */
    const struct strv *words; /* the user's command, or NULL */
    bool is_guarded;          /* choices are legal whose risk a guard covers */
    bool is_section_guarded;  /* and so are passes in a function that has a section of its own */
    enum risk risk;           /* of the last decision's function */

    /* Private. */
    const uint8_t *risks; /* of each of the last decision's choices, or NULL */
    struct map subjects;  /* from a subject to its row in `risk_rows`, plus 1 */
    struct buf risk_rows;
    bool is_for_link;
    struct log_header header;   /* once it has begun, without the hidden feature */
    struct ccgym_tensor hidden; /* where that is in the stream; a count of 0 if there is none */
};

/* Fails, with nothing to free, if the header does not suit the kind. */
bool questions_open(struct questions *questions, const struct kind *kind,
                    const struct log_header *header, struct err *err);
/* Takes the first observation, which may show that a feature has to be hidden, or NULL if the
 * stream had none. `llvm` is a version or 0. Returns a view with what the stream tells. */
struct ccgym_episode questions_begin(struct questions *questions, const char *observation,
                                     unsigned llvm);
/* Which one of a job's `stages` an episode is in, by its header. */
uint32_t questions_stage(const struct log_header *header, unsigned stages);
/* The reader's last observation, which it changes and which the result points into. */
struct ccgym_decision questions_pose(struct questions *questions, struct log_reader *reader);
/* Of a choice in the last decision, other than the safe one. */
enum risk questions_risk(const struct questions *questions, double choice);
void questions_free(struct questions *questions);
