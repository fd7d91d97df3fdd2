/* One module of a corpus, compiled as a job of the daemon. There is no fallback. */
#pragma once

#include "clients/cli/capture/corpus.h"
#include "clients/cli/measure/reward.h"

struct rollout {
    const struct corpus *corpus;
    size_t module;
    enum reward reward;
    bool unlinked;       /* the size is the object's own, and not its share in the corpus's link */
    const char *remarks; /* a file for LLVM's remark on each inlining decision, or NULL */

    struct buf object;
    struct score score;
    uint64_t decisions;
};

bool rollout_run(struct rollout *rollout, struct err *err);
