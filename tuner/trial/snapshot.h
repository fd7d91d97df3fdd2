/* One compile of one module: each decision, and what each function came to weigh. No I/O. */
#pragma once

#include "advice/keys.h"
#include "tuner/binary/binary.h"
#include "tuner/measure/linkage.h"

#define NONE UINT32_MAX

/* One decision. Its strings are interned. */
struct step {
    const struct kind *kind;
    const char *context, *subject;
    uint64_t keys[ADVICE_LEVELS]; /* which differ between a module's units */
    uint32_t unit, ordinal;
    int32_t advice, by_default, noted[KIND_MOST_NOTED];
    const char *legal;  /* a 1 or a 0 for each choice, or NULL if there are only two */
    float lean;         /* a model's score for advice of 1 over 0, or 0 */
    const char *hopes;  /* a letter for each choice, in a subject's first step, or NULL */
    uint32_t row;       /* its place among the snapshot's observations, if it is there */
    int level;          /* of the rule that decided it, or -1 */
    bool by_name;       /* its keys are from names, and not from features */
    bool stays_in_unit; /* it names no function, and bears only on those of its own unit */
    bool is_fixed;      /* only the default is legal */
    uint8_t risk;       /* of its function, as enum risk has it */
    bool was_idle;      /* the next question said that it changed nothing */
    bool is_late;       /* it comes after the optimiser, and bears on no other function */

    /* Once the snapshot is settled. The callee is NONE unless the step is about a call. */
    uint32_t function, callee, next_from, next_to;
};

/* For breaking a constraint, or for a warning that the plain compile does not have. */
enum blame {
    BLAME_NONE,
    BLAME_SUSPECT, /* its caller fails */
    BLAME_SHARED,  /* it is one of several causes */
    BLAME_WHOLE,
};

struct function {
    const char *name;            /* interned; "" for decisions that bear on the whole module */
    uint64_t hash, lasting_hash; /* of that, and of its lasting name */
    uint64_t group;              /* 0 if it is not shared */
    struct weight weight;
    /* Where it is known: its weight without its part in what the compiler has made for several
     * functions, which moves elsewhere change. */
    int64_t own_bytes;
    uint64_t code; /* a hash of its instructions, wherever they lie, or 0 if they were not read */
    uint32_t departures; /* its steps about passes that do not take the default */
    bool is_emitted;
    /* It weighs the same if no other function is generated, and the link is not made. */
    bool is_apart;
    bool must_stay; /* as the compiler has said */
    enum blame blame;
    uint32_t
        origin; /* the unit before the link that it is from, plus 1, or 0 if that is not known */
    uint64_t caller;         /* the hash of one that calls it, where that is known */
    bool is_unit;            /* it is no function, and has the steps that stay in its origin */
    uint64_t signature;      /* the same wherever it was decided alike */
    uint64_t late_signature; /* the part of that from its late steps */
    uint32_t first_from, first_to; /* its own steps, and the calls to it */
};

struct snapshot {
    unsigned users;
    struct step *steps;
    struct function *functions;
    uint32_t step_count, function_count;
    struct map by_name; /* to the index plus 1 */
    struct map rules;   /* the fewest that make every decision as it was made */
    uint64_t millis;
    /* Where the module ends with a link: how many units come before that, and its part of the time.
     */
    uint32_t early_units;
    uint64_t link_millis;
    bool has_origins;
    int64_t other_bytes; /* of the target, which no function has */

    /* The rest is only in one that was really compiled, and not pieced together from others. */
    bool is_real, is_for_size;
    bool is_refused; /* it breaks a constraint, whether or not any function is to blame */
    struct advice_mark mark;
    uint64_t call_count;
    struct object object;
    struct buf bytes;
    /* Only where the trial keeps them. */
    json_t *header;
    struct buf observations;
    uint32_t row_count;
};

/* A copy that lasts for as long as the process, and is the same for equal texts. */
const char *intern(const char *text);
bool step_allows(const struct step *step, int32_t advice);
/* A hope is the bytes that a model expects a choice to save, where it saves any, in a function of a
 * hundred instructions. It is below 0 if no model has said. */
enum { STEP_NO_HOPE_KNOWN = ' ' };
char step_hope_letter(float hope);
float step_hope(const struct step *step, int32_t advice);
/* Makes a key from an advice file that of a module's unit, and back. */
uint64_t step_key_in_unit(uint64_t key, uint32_t unit);

/* It has one user. */
struct snapshot *snapshot_new(void);
struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);
/* Holds `snapshot` in the slot, and releases what was there. */
void snapshot_replace(struct snapshot **slot, struct snapshot *snapshot);

struct step *snapshot_add_step(struct snapshot *snapshot, const struct step *step);
/* Whether those rules would give each of its answers, and so lead to the same code. */
bool snapshot_would_repeat(const struct snapshot *snapshot, const struct map *rules);
/* Adds the steps of one that the rules would repeat, and takes its mark. */
void snapshot_repeat(struct snapshot *snapshot, const struct snapshot *repeated,
                     const struct map *rules);
/* Adds a copy of another snapshot's function, with none of its steps. */
struct function *snapshot_copy_function(struct snapshot *snapshot, const struct function *function);
/* One with no functions or steps, that is to be pieced together for the same module. */
struct snapshot *snapshot_new_like(const struct snapshot *like);
/* An estimate, from its code's length. */
float function_instructions(const struct function *function);
/* Takes what was measured of another compile of it. */
void function_take_measures(struct function *function, const struct function *measured);
/* Adds it if it is new. The pointer lasts until the next is added. */
struct function *snapshot_function(struct snapshot *snapshot, const char *name);
/* NULL if it has no such function. */
const struct function *snapshot_find(const struct snapshot *snapshot, uint64_t hash);
/* `blames` goes from lasting hashes to enum blame. No function's blame is lowered. */
void snapshot_blame(struct snapshot *snapshot, const struct map *blames);
/* Whether it breaks a constraint, or brings on a warning. */
bool snapshot_is_refused(const struct snapshot *snapshot);
/* Measures `bytes`, and lists its functions. */
bool snapshot_weigh(struct snapshot *snapshot, struct err *err);
/* After the last step: links the steps to their functions, and works out the rules. */
void snapshot_settle(struct snapshot *snapshot);
