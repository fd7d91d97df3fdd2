/* A made-up compiler, whose sizes are simple sums. It makes the snapshots that a real one would. */
#pragma once

#include "tuner/search/prices.h"

enum { CALL_BYTES = 5, MOST_CALLS = 12 };

/* A function that is never called is exported, and weighs 100 bytes and its calls. One that is
 * called makes no calls, and is emitted only if some call to it stays. A function's
 * `weight.data` counts the calls that stay in it. */
struct program {
    struct made_up_call {
        const char *caller, *callee;
        int callee_bytes, inlined_bytes;
        bool by_default;
    } calls[MOST_CALLS + 1]; /* then a zeroed one */
    /* A set of calls, as bits, and what a function of its own weighs if they are all inlined. */
    unsigned clash;
    int clash_bytes;
};

/* Of the size of code. */
struct prices *made_up_prices(void);
/* Settled, with one user. */
struct snapshot *made_up_compile(const struct program *program, const struct map *rules);
/* The same, where `inlined` has a bit for each call that is. */
struct snapshot *made_up_choose(const struct program *program, unsigned inlined);
unsigned made_up_inlined(const struct snapshot *snapshot);
