/* What a search lowers. The search knows a cost only through this. No I/O.
 *
 * An objective chooses its unit so that 1 is about the least difference that matters, and a dozen
 * is a good gain for one move in one function. */
#pragma once

#include "tuner/trial/snapshot.h"

/* Of a function, or of a whole module. */
struct cost {
    double in_target; /* what it adds, given the rest of the target. 0 if the link drops it. */
    double alone;     /* what it would add if nothing were shared or dropped */
    double own;       /* without its part in what functions share, or 0 if that is not known */
    double error;     /* by how much two measures of the same code may differ */
};

/* What to expect of a move until its sort has been tried: its gain in a function of a hundred
 * instructions, and how often it has any. */
struct prior {
    const char *name; /* the start of a pass's or an option's, or one of those below */
    double gain, odds;
};

#define PRIOR_TAKE_BACK "<take back>"
#define PRIOR_ONLY_CALL "<only call>" /* inlining it drops the callee */
#define PRIOR_ALL_CALLS "<all calls>"

struct objective {
    /* For a function that is emitted. */
    struct cost (*of_function)(const struct objective *objective, size_t module,
                               const struct function *function);
    /* For a snapshot that was really compiled. */
    struct cost (*of_module)(const struct objective *objective, size_t module,
                             const struct snapshot *snapshot);
    /* Optional: the part of any snapshot's cost that no function has. */
    double (*of_rest)(const struct snapshot *snapshot);
    /* Optional. The first row that fits is used. A table ends with an empty name, which fits all,
     * and the list with a NULL kind. */
    const struct priors {
        const char *kind;
        const struct prior *rows;
    } *priors;
};
