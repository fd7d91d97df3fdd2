/* One compile of one module: each decision, and what each function came to weigh. No I/O. */
#pragma once

#include "clients/cli/reward/linkage.h"
#include "proto/advice.h"
#include "proto/json.h"

#define NONE UINT32_MAX

/* One decision. */
struct call {
    uint64_t keys[ADVICE_LEVELS];
    int level;                    /* of the rule that decided it, or -1 */
    bool is_inlined, is_external; /* the callee's body is there only to be inlined */
    bool by_default;              /* what the compiler would have done */
    float lean;                   /* a model's score for inlining over calling, or 0 */
    int64_t cost, users;
    /* Functions, once the snapshot is named. */
    uint32_t caller, callee, next_from, next_to;
};

struct function {
    char *name;
    uint64_t hash, group; /* the group is 0 if it is not shared */
    struct weight weight;
    bool is_emitted;
    uint32_t first_from, first_to; /* calls */
};

struct snapshot {
    unsigned users;
    struct map rules;
    struct advice_mark mark;
    struct call *calls;
    uint32_t call_count, function_count;
    struct function *functions;
    struct map by_name; /* to the index plus 1 */
    struct object object;
    struct buf bytes;
    uint64_t millis;

    /* Only where the lane keeps them. */
    json_t *header;
    struct buf observations;
};

/* What a byte is worth to the search. */
struct prices {
    struct linkage linkage;
    struct map dead; /* functions that the user's link drops */

    double data; /* read-only data and unwind tables, where code is 1 */
    double copy; /* any copy of anything, even one that the link drops */
};

/* It has one user. */
struct snapshot *snapshot_new(const struct map *rules);
struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);
/* Holds `snapshot` in the slot, and releases what was there. */
void snapshot_replace(struct snapshot **slot, struct snapshot *snapshot);
struct call *snapshot_add_call(struct snapshot *snapshot);
/* Measures `bytes`, and lists its functions. */
bool snapshot_weigh(struct snapshot *snapshot, struct err *err);
/* Finds each call's caller and callee in LLVM's remarks, which it changes, and drops the rules that
 * decided nothing. Where the remarks do not tell, all calls share one caller. */
void snapshot_name(struct snapshot *snapshot, char *remarks);
/* Replaces the rules with the most general ones that make every decision as it was made, even one
 * that came from a model. */
void snapshot_freeze(struct snapshot *snapshot);

/* NULL if it has no such function. */
const struct function *snapshot_find(const struct snapshot *snapshot, uint64_t hash);

/* `function` may be NULL. */
double function_price(const struct prices *prices, size_t module, const struct function *function);
double snapshot_price(const struct prices *prices, size_t module, const struct snapshot *snapshot);
double weight_price(const struct prices *prices, struct weight weight);
