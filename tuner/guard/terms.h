/* What the guards allow, and what they know of the whole target. */
#pragma once

#include "base/map.h"
#include "tuner/binary/binary.h"

/* How much deeper than plain the stack may get: whichever of the two is more. */
struct stack_bound {
    int64_t bytes;
    double share;
};

#define STACK_BOUND_DEFAULT ((struct stack_bound){32, 0.05})

struct guard_terms {
    struct stack_bound stack;
    struct map kept;       /* the lasting hashes of functions that must stay as they are */
    bool has_loose_floats; /* the compiler may reorder floating-point arithmetic */
};

/* What the stack guard needs to know of the whole plain target, in order to judge a part of it.
 * Each map goes by a function's lasting hash. */
struct stack_outline {
    struct map depths;     /* of the deepest chain from it */
    struct map allowances; /* by how much that may grow */
    struct map cycles;     /* a number that is the same for functions that may call each other */
    uint64_t pointer_cycle;
    bool is_library;
};

extern const char guard_stack_name[];

#define GUARD_OPTIONS_USAGE                                                                        \
    "  --keep GLOB        these functions stay exactly as the plain build makes them\n"            \
    "  --max-stack-growth BYTES|PERCENT%|none\n"                                                   \
    "                     how much deeper the stack may get (32 bytes or 5%, whichever is more)\n"

/* From the value of --max-stack-growth. */
bool stack_bound_parse(struct stack_bound *bound, const char *text, struct err *err);
/* Whether a pattern of the shell's names the function. */
bool guard_pattern_names(const char *pattern, const char *symbol);
/* Adds the functions that such a pattern names. Fails if there is none. */
bool guard_terms_keep(struct guard_terms *terms, const struct binary *plain, const char *pattern,
                      struct err *err);

struct stack_outline stack_outline_of(const struct binary *plain, struct stack_bound bound);
void stack_outline_free(struct stack_outline *outline);
