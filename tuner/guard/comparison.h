/* Two builds side by side, for the guards.
 *
 * One build may inline a call that the other makes. So a function is compared along with the
 * callees that only its own build calls, which leaves the same source on both sides. */
#pragma once

#include "tuner/guard/faults.h"
#include "tuner/guard/terms.h"

enum side { PLAIN_SIDE, TUNED_SIDE, SIDES };

/* A function with those callees. */
struct reach {
    const struct routine *own;
    int32_t frame, tallies[TALLIES];
    uint64_t float_hash;
    struct call *calls; /* to other functions than those, with depths from the first one's entry */
    uint32_t *taken;    /* those callees */
    uint32_t call_count, taken_count;
};

/* A function that both builds have. */
struct pair {
    const struct label *labels[SIDES];
    struct reach plain, tuned;
};

struct comparison {
    const struct binary *sides[SIDES];
    const struct guard_terms *terms;
    const struct stack_outline *outline;
    struct pair *pairs;
    size_t pair_count;
    struct faults faults;
    const char *guard; /* that is running */

    /* Private. */
    uint32_t *kinship; /* a forest of the routines of both sides */
    bool *has_twin;
};

struct guard {
    const char *name;
    /* Either may be NULL. */
    void (*check_pair)(struct comparison *comparison, const struct pair *pair);
    void (*check_whole)(struct comparison *comparison);
};

/* Needs the first three fields. */
void comparison_open(struct comparison *comparison);
/* It leaves the faults. */
void comparison_close(struct comparison *comparison);

/* The same for a routine and its twins, and for every call through a pointer. */
uint32_t comparison_identity(const struct comparison *comparison, enum side side, uint32_t routine);
bool comparison_has_twin(const struct comparison *comparison, enum side side, uint32_t routine);
/* Whether both sides are objects or both are linked, so that equal code has equal hashes. */
bool comparison_is_like_for_like(const struct comparison *comparison);
/* "" for a call through a pointer. */
const char *comparison_callee(const struct comparison *comparison, enum side side,
                              const struct call *call);
uint32_t comparison_count_calls(const struct comparison *comparison, enum side side,
                                const struct call *calls, uint32_t count, uint32_t identity);
/* The pair's calls on one side to functions whose names suit. */
int32_t comparison_count_named(const struct comparison *comparison, const struct pair *pair,
                               enum side side, bool (*suits)(const char *name));
/* The first function that the pair calls less often when tuned and that suits, or NULL. */
const struct routine *
comparison_find_inlined(const struct comparison *comparison, const struct pair *pair,
                        bool (*suits)(const struct comparison *, const struct routine *));
/* Whether one build inlines a call in it that the other does not. */
bool pair_is_reshaped(const struct pair *pair);

/* The fault's text is `other`, demangled, between two pieces of text. */
void comparison_fault_with(struct comparison *comparison, const struct pair *pair,
                           const char *before, const char *other, const char *after);
/* With a NULL text, it only blames the function for another fault. It takes over the text. */
void comparison_fault(struct comparison *comparison, const char *function, char *text);
#define PAIR_FAULT(comparison, pair, ...)                                                          \
    comparison_fault(comparison, (pair)->labels[TUNED_SIDE]->name, mem_format(__VA_ARGS__))
