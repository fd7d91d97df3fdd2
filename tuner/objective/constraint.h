/* What a result must keep, whatever it gains. A function that is blamed for breaking a constraint
 * costs more than it can save, so the search takes its changes back and keeps the others. */
#pragma once

#include "tuner/trial/trial.h"

struct constraint {
    /* Sets blames in the snapshot of a trial that has ended well. A module's first is plain. */
    void (*judge_trial)(struct constraint *constraint, struct trial *trial, bool is_confirmation);
    /* Optional: whether it holds in a link of modules that have each passed. It adds to `blames`,
     * as snapshot_blame takes them. */
    bool (*judge_link)(struct constraint *constraint, const struct buf *linked, struct map *blames);
};
