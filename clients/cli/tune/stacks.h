/* The stack frames that advice has made larger. No I/O. */
#pragma once

#include "clients/cli/trial/snapshot.h"

struct stacks {
    bool has_limit;
    int64_t most_growth;

    bool is_complete; /* no more plain frames are noted */
    struct map plain; /* from a function to its frame in the plain build */
};

/* Call it for each module's plain snapshot. */
void stacks_note_plain(struct stacks *stacks, size_t module, const struct snapshot *plain);
/* 0 for a function that the plain build does without. */
int64_t stacks_plain(const struct stacks *stacks, size_t module, const struct function *function);
bool stacks_is_over(const struct stacks *stacks, size_t module, const struct function *function);
void stacks_free(struct stacks *stacks);
