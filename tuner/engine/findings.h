/* What a search has found, as a list of rules of which any part can be tried. */
#pragma once

#include "tuner/engine/tuner.h"

struct findings {
    struct finding {
        size_t module;
        const struct step *step; /* the first that the rule decides */
    } *items;                    /* lever by lever, in the order of the compiler's questions */
    size_t count;

    /* Private. */
    struct snapshot **snapshots;
    size_t module_count;
};

/* A snapshot of each module, of which some may be NULL, and what they come to together. */
struct tryout {
    size_t count; /* of the first findings, which made them */
    struct snapshot **snapshots;
    struct weight size;
};

/* Those of the tally's best. */
struct findings findings_of(const struct tuner *tuner);
/* Compiles and links for each tryout, which needs its count. Free them whether or not this
 * succeeds. */
bool findings_try(const struct findings *findings, struct tuner *tuner, struct tryout *tryouts,
                  size_t count, struct err *err);
/* Sets the tally's savings, by adding one lever's rules after another. */
bool findings_credit_levers(struct tuner *tuner, struct err *err);
void findings_free(struct findings *findings);
void tryout_free(struct tryout *tryout, size_t module_count);
